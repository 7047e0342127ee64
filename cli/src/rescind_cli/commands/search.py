import textwrap
from typing import Any

import click

from rescind_cli.client import Client
from rescind_cli.output import filter_option, json_option, page, show, tenant_option

SHOWN_CHARACTERS = 400


@click.command()
@click.argument("query")
@tenant_option
@click.option("-k", "count", default=5, show_default=True, help="How many hits.")
@filter_option
@json_option
def search(query: str, tenant: str | None, count: int, filter: dict[str, Any] | None, as_json: bool) -> None:
    """Find the passages that best match QUERY, among those that the tenant may read."""
    hits = Client.found(tenant).post("search", query=query, k=count, filter=filter)["hits"]
    lines = [
        f"{hit['score']:.2f}  {hit['source']}  {hit['filename']}{page(hit)}  {hit['document']}\n"
        + textwrap.indent(
            textwrap.fill(hit["text"][:SHOWN_CHARACTERS] + "…" * (len(hit["text"]) > SHOWN_CHARACTERS), 100), " " * 6
        )
        for hit in hits
    ]
    show(hits, as_json, "\n\n".join(lines) or "Nothing that this tenant may read matches.")
