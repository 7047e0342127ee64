from typing import Any

import click

from rescind_cli.client import Client
from rescind_cli.output import filter_option, json_option, show, table


@click.group()
def key() -> None:
    """Create, list, rotate and withdraw API keys, and rotate the installation's own."""


@key.command()
@click.argument("tenant", required=False)
@click.option("--admin", is_flag=True, help="An administrator's key, in place of a tenant's.")
@click.option("--name", help="What it is for.")
@click.option(
    "--scope", "scopes", multiple=True, help="Only chat, search, embeddings, files, ingest or admin. Can be repeated."
)
@click.option("--source", "sources", multiple=True, help="Only this Source or vector store. Can be repeated.")
@filter_option
@json_option
def create(tenant: str | None, admin: bool, as_json: bool, **terms: Any) -> None:
    """Print a new API key for TENANT. Only its hash is stored, so it cannot be shown again."""
    if admin == (tenant is not None):
        raise click.UsageError("Name a TENANT, or pass --admin.")
    created = Client.found().post("keys", tenant=tenant, admin=admin, **{k: v for k, v in terms.items() if v})
    show(created, as_json, created["key"])


@key.command("list")
@click.argument("tenant", required=False)
@json_option
def listed(tenant: str | None, as_json: bool) -> None:
    """Show the keys that work, or those of one TENANT."""
    keys = [one for one in Client.found().get("keys")["items"] if tenant in (None, one["tenant"])]
    rows = [
        [
            *(one["id"], one["tenant"] or "(admin)", one.get("name"), one.get("ending"), ",".join(one["scopes"])),
            ",".join([*one.get("sources", ()), *["(a filter)"] * ("filter" in one)]),
            one.get("expiresAt"),
        ]
        for one in keys
    ]
    show({"items": keys}, as_json, table(["ID", "TENANT", "NAME", "ENDING", "SCOPES", "BOUND TO", "EXPIRES"], rows))


@key.command()
@click.argument("id")
@json_option
def withdraw(id: str, as_json: bool) -> None:
    """End the key with this ID, on every gateway. Answers that are under way go on."""
    show(Client.found().delete("keys", id), as_json, f"{id} withdrawn")


@key.command()
@click.argument("which", metavar="{ID|signing|master}")
@click.option("--overlap", default=0, metavar="SECONDS", help="How long the old API key goes on working.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@json_option
def rotate(which: str, overlap: int, yes: bool, as_json: bool) -> None:
    """Replace an API key, and print the new one. Or the key that signs receipts, or the master key."""
    if which == "master" and not yes:
        question = "Earlier backups open only with the present master.key, which this destroys. Have you kept a copy?"
        click.confirm(question, abort=True, err=True)
    rotated = Client.found().post("keys", which, "rotation", overlapSeconds=overlap)
    notes = {
        "signing": "Earlier receipts still verify: `rescind receipt key` prints the earlier public keys too.",
        "master": "Store the new master.key safely. Earlier backups open only with the earlier one.",
    }
    show(rotated, as_json, rotated.get("key") or f"The {which} key was replaced. {notes[which]}")
