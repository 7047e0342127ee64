import click

from rescind_cli.client import Client
from rescind_cli.output import json_option, show


@click.command()
@click.argument("kind")
@click.argument("name")
@json_option
def delete(kind: str, name: str, as_json: bool) -> None:
    """Stop serving a resource. Nothing is erased, and applying it again brings its content back.

    To erase, use `rescind revoke`. Deleting a Revocation restores nothing.
    """
    deleted = Client.found().delete("resources", kind, name)
    show(deleted, as_json, f"{deleted['kind'].lower()}/{name} deleted")
