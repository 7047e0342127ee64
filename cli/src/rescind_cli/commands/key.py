import click

from rescind_cli.client import Client
from rescind_cli.output import json_option, show


@click.group()
def key() -> None:
    """Create API keys, and rotate the installation's own."""


@key.command()
@click.argument("tenant", required=False)
@click.option("--admin", is_flag=True, help="An administrator's key, in place of a tenant's.")
@json_option
def create(tenant: str | None, admin: bool, as_json: bool) -> None:
    """Print a new API key for TENANT. Only its hash is stored, so it cannot be shown again."""
    if admin == (tenant is not None):
        raise click.UsageError("Name a TENANT, or pass --admin.")
    created = Client.found().post("keys", tenant=tenant, admin=admin)
    show(created, as_json, created["key"])


@key.command()
@click.argument("which", type=click.Choice(["signing", "master"]))
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@json_option
def rotate(which: str, yes: bool, as_json: bool) -> None:
    """Replace the key that signs receipts, or the master key that wraps all others."""
    if which == "master" and not yes:
        question = "Earlier backups open only with the present master.key, which this destroys. Have you kept a copy?"
        click.confirm(question, abort=True, err=True)
    rotated = Client.found().post("keys", which, "rotation")
    notes = {
        "signing": "Earlier receipts still verify: `rescind receipt key` prints the earlier public keys too.",
        "master": "Store the new master.key safely. Earlier backups open only with the earlier one.",
    }
    show(rotated, as_json, f"The {which} key was replaced. {notes[which]}")
