import base64
import json
import re
import shutil
from pathlib import Path
from typing import Any

import click

from rescind.errors import Invalid
from rescind.exports.manifest import MANIFEST, Manifest
from rescind.receipts import dsse
from rescind_cli import output
from rescind_cli.client import Client
from rescind_cli.files import read_small


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--name", help="By which Models name it. By default the folder's.")
@click.option("--format", type=click.Choice(["parquet", "jsonl"]), default="parquet", show_default=True)
@click.option("--up-to", metavar="TIER", help="This tier and all freer ones. By default, all that allow weights.")
@click.option("--source", "sources", multiple=True, help="Only this Source. Can be repeated.")
@click.option("--keep-duplicates", is_flag=True, help="Repeated text is far more likely to be memorised.")
@click.option(
    "--without",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Leave out documents that have any line of this file, in any case or spacing.",
)
@click.option("--good", multiple=True, metavar="SOURCE", help="Examples for a quality classifier. Can be repeated.")
@click.option("--poor", multiple=True, metavar="SOURCE", help="And examples of what it should leave out.")
@click.option("--least-quality", type=float, help="The classifier's threshold, between 0 and 1.  [default: 0.5]")
@output.json_option
def export(folder: Path, as_json: bool, **given: Any) -> None:
    """Write a training corpus into FOLDER, which must be new or empty. Only what may be in weights goes in."""
    if folder.exists() and any(folder.iterdir()):
        raise Invalid(f"{folder} is not empty. Give a new folder.")
    order, client = _order(folder, given), Client.found()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        _fetch(client, client.post("exports", **order)["id"], folder)
    except BaseException:  # what has been written may have been revoked since
        for path in folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        raise
    manifest = Manifest.model_validate(
        json.loads(dsse.unverified_payload((folder / MANIFEST).read_bytes()))["predicate"]
    )
    lines = [
        *manifest.funnel_lines(),
        f"Wrote {folder}. Give each Model that is trained on it `exports: [{manifest.name}]`.",
    ]
    if accuracy := manifest.thresholds.get("qualityHeldOutAccuracy"):
        lines.insert(-1, f"The classifier was right on {accuracy:.0%} of the examples that were held out.")
    output.show({**manifest.plain(), "shards": [one.file for one in manifest.shards]}, as_json, "\n".join(lines))


def _order(folder: Path, given: dict[str, Any]) -> dict[str, Any]:
    least = {} if given["least_quality"] is None else {"least": given["least_quality"]}
    if (given["good"] or given["poor"] or least) and not (given["good"] and given["poor"]):
        raise click.UsageError("The quality classifier needs both --good and --poor.")
    strings = [line for line in read_small(given["without"]).split("\n") if line.strip()] if given["without"] else []
    if given["without"] and not strings:
        raise Invalid(f"{given['without']} has no strings. Give one on each line.")
    return {
        "name": given["name"] or re.sub(r"[^a-z0-9.]+", "-", folder.resolve().name.lower())[:63].strip("-."),
        "format": given["format"],
        "upTo": given["up_to"],
        "sources": given["sources"] or None,
        "deduplicate": not given["keep_duplicates"],
        "without": strings,
        "quality": {"good": given["good"], "poor": given["poor"], **least} if given["good"] else None,
    }


def _fetch(client: Client, id: str, folder: Path) -> None:
    part = {"isLast": False}
    with output.progress() as report:
        while not part["isLast"]:
            part = client.post("exports", id, "parts")
            _write(folder, part["files"])
            report(f"{part['seen']:,} documents")


def _write(folder: Path, files: Any) -> None:
    for name, data in files.items():
        if not (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
            raise Invalid("The server named a file outside the folder.")
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.write(base64.b64decode(data))
