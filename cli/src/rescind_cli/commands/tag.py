import click

from rescind_cli.client import Client
from rescind_cli.output import json_option, show


@click.command()
@click.argument("documents", nargs=-1, required=True)
@click.option("--subject", "subjects", multiple=True, required=True, help="A person's id. Can be repeated.")
@json_option
def tag(documents: tuple[str, ...], subjects: tuple[str, ...], as_json: bool) -> None:
    """Say whom DOCUMENTS are about, by their ids, so that a request about that person finds them."""
    result = Client.found().post("tags", documents=documents, subjects=subjects)
    show(result, as_json, f"{result['tagged']:,} tagged.")
