import os
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from rescind import limits
from rescind.text import UNKNOWN_ENCODING
from rescind_cli.client import Client
from rescind_cli.output import json_option, pairs, progress, say, show
from rescind_cli.uploading import Uploader


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--source", required=True, help="The Source that holds the rights to these files.")
@click.option("--subject", "subjects", multiple=True, help="A person whom the files are about. Can be repeated.")
@click.option("--metadata", multiple=True, metavar="NAME=VALUE", callback=pairs, help="To filter by. Can be repeated.")
@click.option("--encoding", help="The encoding of all text files, such as cp1251. By default it is found for each.")
@click.option("--dry-run", is_flag=True, help="Estimate the time and space from a sample, and store nothing.")
@json_option
def ingest(paths: tuple[Path, ...], source: str, dry_run: bool, as_json: bool, **fields: Any) -> None:
    """Add files, or folders of them. Returns when they are searchable.

    It reads text, Markdown, PDF, DOCX, PPTX, XLSX, HTML, e-mail, CSV, JSON Lines and Parquet. A file that was
    ingested from the same path before becomes a new version of that document.
    """
    uploader = Uploader(Client.found(), source, fields)
    if dry_run:
        return _estimate(uploader.estimate(paths), as_json)
    try:
        with progress() as report:
            results = uploader.send(paths, report)
    except KeyboardInterrupt:
        say("Interrupted. Files that were already sent still go in; run it again for the rest.", aside=True)
        os._exit(130)  # an ordinary exit would wait for the requests under way
    for note in dict.fromkeys(f"{one['filename']}: {note}." for one in results for note in one.get("notes", ())):
        say(note, aside=True)
    name_failures(results)
    counts = Counter(result["result"] for result in results)
    summary = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(counts.items()))
    show(results, as_json, f"source/{source}: {summary} ({sum(one.get('chunks', 0) for one in results):,} chunks)")
    sys.exit(1 if counts["failed"] else 0)


def name_failures(results: list[dict[str, Any]]) -> None:
    for result in (result for result in results if result["result"] == "failed"):
        hint = ", or ingest it with --encoding" * (result.get("code") == UNKNOWN_ENCODING)
        name = ", ".join(filter(None, [result["filename"], result.get("record")]))
        say(f"{name}: not ingested, because {result['error']}{hint}.", aside=True)


def _estimate(found: dict[str, Any], as_json: bool) -> None:
    name_failures(found["failed"])
    text = (
        f"{found['files']:,} files would make about {found['documents']:,} documents and {found['chunks']:,} chunks, "
        f"in about {timedelta(seconds=max(found['seconds'], 1))}, and take about "
        f"{found['indexBytes'] / limits.MIB:,.1f} MiB of the index. An erasure needs as much again for a while.\n"
        f"This is from reading {found['sampled']:,} of them, and counts all as new. Nothing was stored."
    )
    show(found, as_json, text)
