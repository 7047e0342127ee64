from pathlib import Path

import click

from rescind.settings import Settings
from rescind_cli import manifests
from rescind_cli.output import json_option


@click.command()
@click.option(
    "-f", "--filename", "paths", multiple=True, type=click.Path(exists=True, path_type=Path), help="Apply these first."
)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Where the gateway listens. It speaks plain HTTP.")
@click.option("--gateways", default=1, show_default=True, type=click.IntRange(1, 64), help="Gateway replicas.")
@click.option(
    "--without-journal", is_flag=True, help="Start although the journal is lost. This is signed into the log."
)
@json_option
def up(paths: tuple[Path, ...], port: int, host: str, gateways: int, without_journal: bool, as_json: bool) -> None:
    """Run everything on this machine until Ctrl-C. All state is in RESCIND_HOME.

    GET /readyz answers 200 once every Model has started.
    """
    from rescind_cli.stack import Options, run

    run(Settings.from_environment(), Options(manifests.read(paths), host, port, gateways, without_journal, as_json))
