"""Rows of cells, from wherever they come. Each line names its columns, so that it can be read in any chunk."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, time

from rescind import limits
from rescind.errors import TooLarge
from rescind.formats import records
from rescind.formats.file import File, Parsed

HEADER_WITHIN = 20
"""Rows, among which a title or a note may come before the header."""
LONGEST_LABEL = 60
UNTAGGED = "some of its rows have no subjects. A merged cell counts only for its first row"


def cell(value: object) -> str:
    return " ".join(_spelled(value).split())


def lines(rows: Iterable[Sequence[str]], has_header: bool) -> Iterator[str]:
    labels: Sequence[str] = ()
    for number, row in enumerate(rows):
        labelled = zip(itertools.chain(labels, itertools.repeat("")), row, strict=False)
        if line := " | ".join(f"{label}: {value}" if label else value for label, value in labelled if value):
            yield line
        if has_header and number == 0 and max(map(len, row), default=0) <= LONGEST_LABEL:
            labels = row


def read(file: File, sheets: Mapping[str, Iterable[Iterable[object]]]) -> Iterator[Parsed]:
    """A sheet whose header names a text or subjects gives a document for each row. The others give one together."""
    text, length, has_records = list[str](), 0, False
    for name, sheet in sheets.items():
        spelled = ((number, [*map(_spelled, row)]) for number, row in enumerate(sheet, 1))
        above, header, rows = _split((number, row) for number, row in spelled if any(map(str.strip, row)))
        prefix = f"{name}, " * (len(sheets) > 1)
        if records.are_named_by(header):
            has_records, is_tagged = True, records.SUBJECTS in map(str.casefold, header)
            for number, row in rows:
                parsed = records.from_row(file, header, row, f"{prefix}row {number}", prefix)
                if is_tagged and records.SUBJECTS not in parsed.about and UNTAGGED not in file.notes:
                    file.notes.append(UNTAGGED)
                yield parsed
        elif header:
            text += [f"\n## {name}\n"] if prefix else []
            body = ([*map(cell, row)] for row in itertools.chain([header], (row for _, row in rows)))
            for line in itertools.chain(lines(above, False), lines(body, sum(map(bool, header)) > 1)):
                text.append(line)
                if (length := length + len(line)) > limits.DOCUMENT_CHARACTERS:
                    raise TooLarge(limits.TOO_MUCH_TEXT)
    if text or not has_records:
        yield Parsed(["\n".join(text)])


def _split(
    rows: Iterator[tuple[int, list[str]]],
) -> tuple[list[list[str]], list[str], Iterator[tuple[int, list[str]]]]:
    """The header is the first row that is filled over half as far as the fullest, unless another names records."""
    first = list(itertools.islice(rows, HEADER_WITHIN))
    filled = [sum(bool(value.strip()) for value in row) for _, row in first]
    at = next((at for at, count in enumerate(filled) if count * 2 > max(filled)), 0)
    for number, (_, row) in enumerate(first):
        # Further down, only a row that is fuller than all above it, or has the one word that no value is likely to be.
        is_sure = records.SUBJECTS in (value.strip().casefold() for value in row)
        if records.are_named_by(row) and (number <= at or is_sure or filled[number] > max(filled[:number])):
            at = number
            break
    above = [[*map(cell, row)] for _, row in first[:at]]
    return above, [*map(cell, first[at][1])] if first else [], itertools.chain(first[at + 1 :], rows)


def _spelled(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)
