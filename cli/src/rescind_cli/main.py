"""The entry point. A command's module is imported only when it runs, so that every command starts quickly."""

import pkgutil
import sys

import click

from rescind.errors import RescindError

COMMANDS = {
    "demo": "Tell the whole story on this machine.",
    "up": "Run everything on this machine, in the foreground.",
    "operator": "Run the Kubernetes operator. The Helm chart starts this.",
    "apply": "Create or update resources from manifests.",
    "get": "Show resources, or documents.",
    "delete": "Stop serving a resource. Nothing is erased.",
    "key": "Create, list, rotate and withdraw keys.",
    "ingest": "Add files to a Source.",
    "sync": "Sync a Source with its address now.",
    "tag": "Say whom documents are about.",
    "search": "Find passages as a tenant.",
    "ask": "Get an answer with citations.",
    "tune": "Choose kNN-LM's settings on held-out text.",
    "eval": "Compare the kinds of retrieval on your own text.",
    "guard": "Try the guards on your own texts.",
    "export": "Write a training corpus of what may be in weights.",
    "audit": "Read an Audit's report and findings, and label its sample.",
    "verify": "Check an export or an Audit's report, with no server.",
    "plan": "Estimate what content costs in each place.",
    "find": "Search every tenant's text for a name or phrase.",
    "digest": "Turn subject ids into digests for a manifest.",
    "revoke": "Block and erase content.",
    "withdraw": "Lift a Revocation whose erasure has not begun.",
    "receipt": "Show, export and verify receipts.",
    "backup": "Copy the ledger and the index to a folder.",
    "restore": "Fill an empty installation from a backup.",
}
SERVER_ONLY = "This command runs Rescind's own parts, which are not installed. In a clone: pip install '.[local]'"


class Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return pkgutil.resolve_name(f"rescind_cli.commands.{name}:{name}") if name in COMMANDS else None

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, context: click.Context) -> object:
        try:
            return super().invoke(context)
        except RescindError as error:
            raise click.ClickException(str(error)) from None
        except ModuleNotFoundError as error:
            raise click.ClickException(f'{SERVER_ONLY} ("{error.name}" is missing.)') from None
        except BrokenPipeError:
            sys.exit(1)
        except OSError as error:
            raise click.ClickException(
                f"{error.filename or 'The system refused'}: {error.strerror or error}."
            ) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="rescind")
def main() -> None:
    """Serve language models from content that can be revoked, with a signed receipt.

    Commands find a local server through RESCIND_HOME (~/.rescind by default), or any server through RESCIND_URL and
    RESCIND_API_KEY.
    """
