import click

from rescind_cli.client import Client
from rescind_cli.output import json_option, show
from rescind_cli.waiting import wait


@click.command()
@click.argument("name")
@json_option
def withdraw(name: str, as_json: bool) -> None:
    """Lift the block of a Revocation whose erasure has not begun. The withdrawal is signed into the log."""
    client = Client.found()
    client.post("revocations", name, "withdrawal")
    show(wait(client, "revocation", name, "Stalled"), as_json, f"revocation/{name} withdrawn")
