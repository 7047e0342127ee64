"""A corpus audit's sample as a spreadsheet, and the labels that come back in it."""

import csv
from pathlib import Path

from rescind import limits, text
from rescind.errors import Invalid, TooLarge
from rescind.formats import delimited
from rescind_cli.client import Client

CELL = 30_000
"""Characters. Excel's cells hold few more."""
LARGEST = 1024 * limits.MIB
WORDS = {
    **dict.fromkeys(("yes", "y", "1", "true", "ja", "wahr", "oui", "vrai"), True),
    **dict.fromkeys(("no", "n", "0", "false", "nein", "falsch", "non", "faux"), False),
}


def write_sample(client: Client, audit: str, path: Path) -> int:
    """Each text begins with a mark that keeps a spreadsheet from taking it for a formula."""
    page, count = client.get("audits", audit, "sample"), 0
    with path.open("x", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(["document", "flagged", "text"])
        while True:
            for document, whole in page["texts"].items():
                writer.writerow([document, "", f"» {whole[:CELL]}{' [the rest is cut]' * (len(whole) > CELL)}"])
            count += len(page["texts"])
            if page["next"] is None:
                return count
            page = client.get("audits", audit, "sample", after=page["next"])


def read_labels(path: Path) -> dict[str, bool]:
    if path.stat().st_size > LARGEST:
        raise TooLarge(f"{path} is larger than {LARGEST // limits.MIB:,} MiB. Delete its column of text.")
    try:
        labels = _labels(
            [[cell.strip().casefold() for cell in row] for row in delimited.rows(text.decode(path.read_bytes())[0])[1]]
        )
    except Invalid as error:
        raise Invalid(f"{path}: {error}.") from None
    return labels


def _labels(rows: list[list[str]]) -> dict[str, bool]:
    top = next((number for number, row in enumerate(rows, 1) if {"document", "flagged"} <= {*row}), None)
    if top is None:
        raise Invalid('no row has the headings "document" and "flagged". Save the sample as CSV')
    labels: dict[str, bool] = {}
    for number, row in enumerate(rows[top:], top + 1):
        cells = dict(zip(rows[top - 1], row, strict=False))
        if word := cells.get("flagged"):
            if word not in WORDS:
                raise Invalid(f'row {number} has "{word[:20]}" under "flagged". Write yes or no')
            if labels.setdefault(cells.get("document", ""), WORDS[word]) != WORDS[word]:
                raise Invalid(f"row {number} gives its document another label than an earlier row does")
    if not labels:
        raise Invalid('no row has yes or no under "flagged"')
    return labels
