"""What a file's name says of it, alike for a folder that is ingested and for one that is synced."""

from pathlib import PurePosixPath

FORMATS = {
    "Text": (".txt", ".text"),
    "Markdown": (".md", ".markdown"),
    "PDF": (".pdf",),
    "DOCX": (".docx",),
    "PPTX": (".pptx",),
    "XLSX": (".xlsx", ".xlsm"),
    "HTML": (".html", ".htm", ".xhtml"),
    "e-mail": (".eml",),
    "CSV": (".csv", ".tsv"),
    "JSON Lines": (".jsonl", ".ndjson"),
    "Parquet": (".parquet",),
}
SIDECARS = (".metadata.json", ".metadata.yaml", ".metadata.yml")
"""After the whole name of the file that they describe."""
UNKNOWN_FORMAT = f"its name ends in none of {', '.join(suffixes[0] for suffixes in FORMATS.values())}"
LONE_SIDECAR = "it describes no file. The sidecar of report.pdf is report.pdf.metadata.json, and there can be only one"

_BY_SUFFIX = {suffix: name for name, suffixes in FORMATS.items() for suffix in suffixes}


def format_of(name: str) -> str | None:
    return _BY_SUFFIX.get(PurePosixPath(name).suffix.lower())


def is_hidden(part: str) -> bool:
    """Office's lock files and the folder that macOS adds to archives are no more documents than dot files are."""
    return part.startswith((".", "~$")) or part == "__MACOSX"


def pair(names: list[str]) -> tuple[dict[str, str | None], list[str]]:
    """The readable files, each with its sidecar, and the sidecars that are left over."""
    files: dict[str, str | None] = dict.fromkeys(filter(format_of, names))
    lone = []
    for name in (name for name in names if name.lower().endswith(SIDECARS)):
        described = name.rsplit(".", 2)[0]
        if described in files and files[described] is None:
            files[described] = name
        else:
            lone.append(name)
    return files, lone
