from pathlib import Path

import click

from rescind_cli import manifests
from rescind_cli.client import Client
from rescind_cli.output import json_option, show


@click.command()
@click.option(
    "-f",
    "--filename",
    "paths",
    multiple=True,
    required=True,
    type=click.Path(exists=True, allow_dash=True, path_type=Path),
    help="A manifest, a folder of them, or - for standard input.",
)
@json_option
def apply(paths: tuple[Path, ...], as_json: bool) -> None:
    """Create or update resources. If one is not valid, nothing changes."""
    declared = manifests.read(paths)
    applied = Client.found().post("resources", items=declared)["items"]
    show(applied, as_json, "\n".join(f"{one['kind'].lower()}/{one['name']} {one['result']}" for one in applied))
