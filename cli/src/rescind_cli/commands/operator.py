import click

from rescind.errors import Invalid
from rescind.settings import Settings


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Where /healthz and /readyz are served.")
@click.option("--port", default=8081, show_default=True, type=click.IntRange(1, 65535))
@click.option(
    "--without-journal", is_flag=True, help="Only write a lost journal anew, and end. This is signed into the log."
)
def operator(host: str, port: int, without_journal: bool) -> None:
    """Run the Kubernetes operator for the namespace in RESCIND_NAMESPACE. The Helm chart starts this."""
    namespace = Settings.from_environment().namespace
    if namespace is None:
        raise Invalid("RESCIND_NAMESPACE is not set. Install the chart, or use `rescind up` on one machine.")
    import uvloop

    from rescind_operator.cluster.main import run, start_journal_again

    uvloop.run(start_journal_again(namespace) if without_journal else run(namespace, host, port))
