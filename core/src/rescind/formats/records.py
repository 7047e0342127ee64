"""Records: rows that are documents of their own, and say who they are about and under which licence they stand."""

import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rescind import limits, text
from rescind.errors import TooLarge
from rescind.formats.file import File, Parsed

TEXT = ("text", "content", "body")
OWN = {"id": "id", "_id": "id", "title": "title", "url": "url", "license": "license", "licence": "license"}
SUBJECTS = "subjects"
LIKE_SUBJECTS = ("subject", "subjectid", "subjectids", "datasubject", "datasubjects")
PARQUET_ROWS = 256


def are_named_by(header: Sequence[str]) -> bool:
    return any(name.strip().casefold() in (*TEXT, SUBJECTS) for name in header)


def from_row(file: File, header: Sequence[str], row: Sequence[str], place: str, id_prefix: str) -> Parsed:
    if any(value.strip() for value in row[len(header) :]):
        return Parsed([], place=place, error="it has more cells than the header. Put text with a delimiter in quotes")
    names = [name or f"column {number}" for number, name in enumerate(header, 1)]
    if len({name.casefold() for name in names}) < len(names):
        return Parsed([], place=place, error="two columns have the same name")
    parsed = _record(file, dict(zip(names, map(str.strip, row), strict=False)), place)
    if id_prefix and "id" in parsed.about:
        parsed.about["id"] = id_prefix + parsed.about["id"]
    return parsed


def json_lines(file: File) -> Iterator[Parsed]:
    yield from _together(
        file, (_line(file, line, f"line {n}") for n, line in enumerate(_lines(file), 1) if line.strip())
    )


def parquet(file: File) -> Iterator[Parsed]:
    import pyarrow.parquet

    batches = pyarrow.parquet.ParquetFile(file.stream).iter_batches(PARQUET_ROWS, use_threads=False)
    rows = (row for batch in batches for row in batch.to_pylist())
    yield from _together(file, (_record(file, row, f"row {number}") for number, row in enumerate(rows, 1)))


def _lines(file: File) -> Iterator[str | bytes]:
    """JSON's own encoding is read a line at a time, so such a file can be of any size."""
    start = file.stream.read(4)
    file.stream.seek(0)
    if file.encoding or b"\0" in start:
        yield from io.StringIO(file.text())
        return
    for line in file.stream:
        if len(line) > limits.FILE_BYTES:
            raise TooLarge(limits.FILE_TOO_LARGE)
        yield line


def _line(file: File, line: str | bytes, place: str) -> Parsed:
    try:
        fields = json.loads(line, strict=False)
    except UnicodeError:
        return Parsed([], place=place, error="it is not UTF-8. Name the file's encoding")
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        return Parsed([], place=place, error="it is not a JSON object. Each line must be a whole one")
    return _record(file, fields, place)


def _together(file: File, records: Iterator[Parsed]) -> Iterator[Parsed]:
    if not file.is_whole:
        yield from records
        return
    texts, length = [], 0
    for record in records:
        if record.error:
            yield Parsed([], error=f"{record.place}: {record.error}")
            return
        texts += record.pages
        if (length := length + len(texts[-1])) > limits.DOCUMENT_CHARACTERS:
            raise TooLarge(limits.TOO_MUCH_TEXT)
    yield Parsed(["\n\n".join(texts)])


def _record(file: File, fields: Mapping[str, Any], place: str) -> Parsed:
    """A field that is neither the text nor one of ours is metadata, or part of the text if it is too long for that."""
    if file.is_whole:
        return Parsed(["\n".join(f"{name}: {value}" for name, value in _flat(fields))], place=place)
    names = {name.strip().casefold() for name in fields}
    body = next((name for name in TEXT if name in names), None)
    about: dict[str, Any] = {"metadata": {}}
    lines: list[str] = []
    for name, value in _flat(fields):
        key = name.casefold()
        if key == body:
            lines.insert(0, "\n\n".join(value) if isinstance(value, list) else str(value))
        elif key == SUBJECTS:
            about[SUBJECTS] = [*about.get(SUBJECTS, ()), *subjects(value)]
        elif key in OWN and about.setdefault(OWN[key], spelled := _joined(value, key)) == spelled:
            continue
        elif OWN.get(key) == "license":
            about["license"] = f"{about['license']} AND {_joined(value, key)}"
        else:
            fits = len(str(value)) <= limits.METADATA_CHARACTERS and len(name) <= limits.METADATA_NAME
            if fits := fits and len(about["metadata"]) < limits.METADATA_FIELDS:
                about["metadata"][name] = value
            if not fits or body is None:
                lines.append(f"{name}: {value}")
            note = f'"{name}" tags nobody. To tag the people whom a record is about, call it "{SUBJECTS}"'
            if re.sub(r"[\W_]", "", key) in LIKE_SUBJECTS and note not in file.notes:
                file.notes.append(note)
    return Parsed([text.clean("\n".join(lines))], place=place, about=about)


def subjects(value: Any) -> list[str]:
    """From a list, or from one cell. A comma parts addresses and numbers, but not a surname from a given name."""
    if isinstance(value, list):
        return [str(one) for one in value]
    if re.fullmatch(r"\[.*\]", spelled := str(value).strip(), re.DOTALL):
        spelled = re.sub(r"""^\[\s*["']?|["']?\s*\]$""", "", re.sub(r"""["']\s*,\s*["']""", ";", spelled))
    found = list[str]()
    for part in re.split(r"[;\n]", spelled):
        is_a_list = all(re.fullmatch(r"\S*[@\d]\S*", one.strip()) for one in part.split(","))
        found += part.split(",") if is_a_list else [part]
    return [one.strip() for one in found if one.strip()]


def _joined(value: Any, key: str) -> str:
    if isinstance(value, list):
        return (" AND " if OWN[key] == "license" else ", ").join(value)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _flat(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Without what is blank or binary. The fields of `metadata` count as the record's own."""
    for name, value in fields.items():
        name = prefix + str(name).strip()
        if isinstance(value, dict):
            yield from _flat(value, "" if name.casefold() == "metadata" else f"{name}.")
        elif isinstance(value, list):
            if listed := [str(one) for one in value if one is not None and not isinstance(one, bytes)]:
                yield name, listed
        elif value is not None and value == value and value != "" and not isinstance(value, bytes):
            yield name, value if isinstance(value, int | float) else str(value)
