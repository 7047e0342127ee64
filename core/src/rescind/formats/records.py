"""Records: rows that are documents of their own, and say who they are about and under which licence they stand."""

import io
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rescind import limits, text
from rescind.errors import TooLarge
from rescind.formats import conversations
from rescind.formats.file import File, Parsed

TEXT = ("text", "content", "body")
OWN = {"id": "id", "_id": "id", "title": "title", "url": "url", "license": "license", "licence": "license"}
SUBJECTS = "subjects"
LIKE_SUBJECTS = ("subject", "subjectid", "subjectids", "datasubject", "datasubjects")
PARQUET_ROWS = 256
SHORTEST_BODY = 100
NOT_IDS = f'its "{SUBJECTS}" are not plain ids. Give a list of them'


def are_named_by(header: Sequence[str]) -> bool:
    return any(name.strip().casefold() in (*TEXT, SUBJECTS) for name in header)


def from_row(file: File, header: Sequence[str], row: Sequence[str], place: str, id_prefix: str) -> Parsed:
    if any(value.strip() for value in row[len(header) :]):
        return Parsed([], place=place, error="it has more cells than the header. Put text with a delimiter in quotes")
    names = [name or f"column {number}" for number, name in enumerate(header, 1)]
    if len({name.casefold() for name in names}) < len(names):
        return Parsed([], place=place, error="two columns have the same name")
    cells = {name: value.strip() for name, value in zip(names, row, strict=False)}
    # pandas writes 17.0 in a column of whole numbers that has a gap.
    ids = {name: re.sub(r"^(\d+)\.0$", r"\1", cells[name]) for name in cells if name.casefold() in ("id", SUBJECTS)}
    parsed = _record(file, cells | ids, place)
    if id_prefix and "id" in parsed.about:
        parsed.about["id"] = id_prefix + parsed.about["id"]
    return parsed


def json_lines(file: File) -> Iterator[Parsed]:
    return (_line(file, line, f"line {number}") for number, line in enumerate(_lines(file), 1) if line.strip())


def parquet(file: File) -> Iterator[Parsed]:
    import pyarrow.parquet

    batches = pyarrow.parquet.ParquetFile(file.stream).iter_batches(PARQUET_ROWS, use_threads=False)
    rows = (row for batch in batches for row in batch.to_pylist())
    return (_record(file, row, f"row {number}") for number, row in enumerate(rows, 1))


def spelled_out(parsed: Parsed) -> str:
    """A record as a part of a longer text."""
    fields = {name: parsed.about.get(name) for name in ("id", "title", "url")} | parsed.about.get("metadata", {})
    text = "\n".join(parsed.pages)
    return "\n".join([*(line for n, value in fields.items() if value and (line := f"{n}: {value}") not in text), text])


def terms_of(parts: Sequence[Parsed]) -> dict[str, Any]:
    licenses = dict.fromkeys(part.about["license"] for part in parts if "license" in part.about)
    everyone = dict.fromkeys(subject for part in parts for subject in part.about.get(SUBJECTS, ()))
    return dict(present({"license": " AND ".join(licenses), SUBJECTS: list(everyone)}))


def present(value: Any) -> Any:
    """Without what is blank or binary, and with text that can be stored."""
    if isinstance(value, dict):
        return {text.clean(str(name)): part for name, one in value.items() if (part := present(one)) is not None}
    if isinstance(value, list):
        return [part for one in value if (part := present(one)) is not None] or None
    if value is None or value != value or isinstance(value, bytes):
        return None
    if isinstance(value, float):
        return int(value) if value.is_integer() else value if math.isfinite(value) else None
    return value if isinstance(value, int) else text.clean(str(value)) or None


def _lines(file: File) -> Iterator[str | bytes]:
    """JSON's own encoding is read a line at a time, so such a file can be of any size."""
    start = file.stream.read(limits.MIB)
    file.stream.seek(0)
    if file.encoding or b"\0" in start[:4] or (b"\r" in start and b"\n" not in start):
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
    except ValueError, RecursionError:
        fields = None
    if not isinstance(fields, dict):
        return Parsed([], place=place, error="it is not a JSON object. Each line must be a whole one")
    return _record(file, fields, place)


def _record(file: File, fields: Mapping[str, Any], place: str) -> Parsed:
    """A field that is neither the text nor one of ours is metadata, or part of the text if it is too long for that."""
    flat = list(_flat(present(dict(fields))))
    names = {name.casefold(): value for name, value in flat}
    if any(name.startswith(f"{SUBJECTS}.") for name in names):
        return Parsed([], place=place, error=NOT_IDS)
    body = next((name for name in TEXT if name in names), None)
    # A column of that name with a word or two in it is more likely a car's body than a letter's.
    is_all_text = body is None or (body != TEXT[0] and len(str(names[body])) < SHORTEST_BODY)
    is_blank = body is None and any(name.strip().casefold() == TEXT[0] for name in fields)
    about: dict[str, Any] = {"metadata": {}}
    lines: list[str] = []
    for name, value in flat:
        key = name.casefold()
        if key == body:
            lines.insert(0, "\n\n".join(map(str, value)) if isinstance(value, list) else str(value))
        elif key in conversations.LISTS and (turns := conversations.listed(value)):
            lines += [f"{role}: {content}" for role, content in turns]
        elif key == SUBJECTS:
            if not all(isinstance(one, str) for one in subjects(value)):
                return Parsed([], place=place, error=NOT_IDS)
            about[SUBJECTS] = [*about.get(SUBJECTS, ()), *subjects(value)]
        elif key in OWN and about.setdefault(OWN[key], spelled := _joined(value, key)) == spelled:
            continue
        elif OWN.get(key) == "license":
            about["license"] = f"{about['license']} AND {_joined(value, key)}"
        else:
            fits = len(str(value)) <= limits.METADATA_CHARACTERS and len(name) <= limits.METADATA_NAME
            if fits := fits and len(about["metadata"]) < limits.METADATA_FIELDS:
                about["metadata"][name] = [*map(str, value)] if isinstance(value, list) else value
            if not fits or is_all_text:
                lines.append(f"{name}: {value}")
            note = f'"{name}" tags nobody. To tag the people whom a record is about, call it "{SUBJECTS}"'
            if re.sub(r"[\W_]", "", key) in LIKE_SUBJECTS and note not in file.notes:
                file.notes.append(note)
    return Parsed([] if is_blank else ["\n".join(lines)], place=place, about=about, turns=conversations.of(names))


def subjects(value: Any) -> list[Any]:
    """From a list, or from one cell. A comma parts addresses and numbers, but not a surname from a given name."""
    if not isinstance(value, str):
        listed = value if isinstance(value, list) else [value]
        return [str(one) if isinstance(one, int | float) else one for one in listed]
    if (cell := value.strip()).startswith("[") and cell.endswith("]"):
        cell = ";".join(one.strip(" \"'") for one in re.split(r"""["'], ?["']""", cell[1:-1]))
    found = list[str]()
    for part in re.split(r"[;\n]", cell):
        pieces = [piece for one in part.split(",") if (piece := one.strip())]
        found += pieces if all(" " not in one and re.search(r"[@\d]", one) for one in pieces) else [part.strip()]
    return found


def _joined(value: Any, key: str) -> str:
    return (" AND " if OWN[key] == "license" else ", ").join(map(str, value)) if isinstance(value, list) else str(value)


def _flat(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The fields of `metadata` count as the record's own."""
    for name, value in fields.items():
        name = prefix + name.strip()
        if isinstance(value, dict):
            yield from _flat(value, "" if name.casefold() == "metadata" else f"{name}.")
        else:
            yield name, value
