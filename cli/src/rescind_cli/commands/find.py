import secrets
import sys
from datetime import UTC, datetime
from pathlib import Path

import click
import yaml

from rescind_cli.client import Client
from rescind_cli.commands.revoke import revocation
from rescind_cli.output import json_option, progress, say, show, table

DOCUMENTS_EACH = 10_000


@click.command()
@click.argument("phrases", nargs=-1, required=True)
@click.option("--write", "path", type=click.Path(dir_okay=False, path_type=Path), help="Where to write the Revocation.")
@json_option
def find(phrases: tuple[str, ...], path: Path | None, as_json: bool) -> None:
    """Search the text of every tenant's documents for any of PHRASES, and write a Revocation to review.

    Case, accents and spacing are ignored. Nothing is revoked until you apply the file, which holds only document ids.
    """
    name = f"found-{datetime.now(UTC):%Y%m%d}-{secrets.token_hex(3)}"
    path = path or Path(f"{name}.yaml")
    if path.exists():
        raise click.UsageError(f"{path} exists. Choose another file for --write.")
    client, found, searched, unreadable, after = Client.found(), [], 0, 0, 0
    with progress() as report:
        while after is not None:
            page = client.post("find", phrases=phrases, after=after)
            found += page["documents"]
            searched, unreadable, after = searched + page["searched"], unreadable + page["unreadable"], page.get("next")
            report(f"Searched {searched:,} documents")
    found = sorted({one["document"]: one for one in found}.values(), key=lambda one: (one["source"], one["filename"]))

    text = f"Found in none of {searched:,} documents."
    if found:
        ids = [one["document"] for one in found]
        parts = [ids[start : start + DOCUMENTS_EACH] for start in range(0, len(ids), DOCUMENTS_EACH)]
        manifests = [revocation(f"{name}-{number}", {"documents": part}) for number, part in enumerate(parts, 1)]
        path.write_text(yaml.safe_dump_all(manifests, sort_keys=False))
        rows = [[one["document"], one["source"], one.get("tenant"), one["filename"], one["excerpt"]] for one in found]
        text = (
            f"{table(['DOCUMENT', 'SOURCE', 'TENANT', 'FILENAME', 'EXCERPT'], rows)}\n\n"
            f"Found in {len(found):,} of {searched:,} documents. To revoke them: rescind apply -f {path}"
        )
    show({"documents": found, "searched": searched, "manifest": str(path) if found else None}, as_json, text)
    if unreadable:
        say(f"The index lacks the text of {unreadable:,} documents, so the search is incomplete.", aside=True)
        sys.exit(1)
