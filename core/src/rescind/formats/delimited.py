"""CSV, with whichever delimiter its maker's country uses."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from rescind import limits
from rescind.errors import Invalid
from rescind.formats import tables
from rescind.formats.file import File, Parsed

DELIMITERS = "\t;,|"
"""Where two fit as well, the one that is rarer in text."""
SAMPLE_ROWS = 50

csv.field_size_limit(limits.DOCUMENT_CHARACTERS)


def read(file: File) -> Iterator[Parsed]:
    delimiter, found = rows(file.text())
    file.settings.append(f"delimiter={delimiter!r}")
    yield from tables.read(file, {"": found})


def rows(text: str) -> tuple[str, Iterator[list[str]]]:
    """With the delimiter."""
    if declared := re.match(r'"?sep=(.)"?\n', text):
        delimiter, text = declared[1], text[declared.end() - 1 :]
    else:
        delimiter = max(DELIMITERS, key=lambda one: _fit(text[: limits.MIB], one))
    return delimiter, _rows(text, delimiter)


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    """A stray quotation mark would swallow the rows after it, and with them their subjects."""
    lines, began = io.StringIO(text).readlines(), 0
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        try:
            if reader.line_num - began > 1:
                list(csv.reader(lines[began : reader.line_num], reader.dialect, strict=True))
        except csv.Error:
            raise Invalid(f"a quotation mark that opens on line {began + 1} is never closed") from None
        began = reader.line_num
        yield row


def _fit(sample: str, delimiter: str) -> int:
    """How many rows it cuts into the same number of cells."""
    rows = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
    widths = Counter(len(row) for row in itertools.islice(rows, SAMPLE_ROWS) if row)
    return max((count for width, count in widths.items() if width > 1 and count >= widths[1] / 4), default=0)
