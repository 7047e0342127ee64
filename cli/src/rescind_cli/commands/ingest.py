import base64
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from rescind import limits
from rescind.errors import Invalid
from rescind.text import SUFFIXES, UNKNOWN_ENCODING
from rescind_cli.client import Client
from rescind_cli.output import json_option, progress, say, show

BATCH_BYTES = 256 * 1024
BATCHES_AT_ONCE = 2


@dataclass(frozen=True)
class File:
    path: Path
    name: str


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--source", required=True, help="The Source that holds the rights to these files.")
@click.option("--subject", "subjects", multiple=True, help="A person whom the files are about. Can be repeated.")
@click.option("--encoding", help="The encoding of all these files, such as cp1252. UTF-8 and UTF-16 need none.")
@json_option
def ingest(
    paths: tuple[Path, ...], source: str, subjects: tuple[str, ...], encoding: str | None, as_json: bool
) -> None:
    """Add text and Markdown files, or folders of them. Returns when they are searchable.

    A file that was ingested from the same path before becomes a new version of that document.
    """
    try:
        with progress() as report:
            results = send(Client.found(), paths, source, subjects, report, encoding)
    except KeyboardInterrupt:
        say("Interrupted. Files that were already sent still go in; run it again for the rest.", aside=True)
        os._exit(130)  # an ordinary exit would wait for the requests under way
    for result in results:
        if result["result"] == "failed":
            hint = ", or ingest it with --encoding (Windows writes cp1252)" * (result.get("code") == UNKNOWN_ENCODING)
            say(f"{result['filename']}: not ingested, because {result['error']}{hint}.", aside=True)
    counts = Counter(result["result"] for result in results)
    summary = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(counts.items()))
    show(
        results, as_json, f"source/{source}: {summary} ({sum(result.get('chunks', 0) for result in results):,} chunks)"
    )
    sys.exit(1 if counts["failed"] else 0)


def send(
    client: Client,
    paths: Sequence[Path],
    source: str,
    subjects: Sequence[str],
    report: Callable[[str], None],
    encoding: str | None = None,
) -> list[dict[str, Any]]:
    files = list({file.path.resolve(): file for path in paths for file in _files(path)}.values())
    if not files:
        raise Invalid(f"There are no {', '.join(SUFFIXES)} files in {', '.join(map(str, paths))}.")

    def upload(batch: list[File]) -> list[dict[str, Any]]:
        prepared = [_upload(file, subjects, encoding) for file in batch]
        readable = [one for one in prepared if "content" in one]
        answers = iter(client.post("sources", source, "documents", files=readable)["files"] if readable else ())
        return [next(answers) if "content" in one else one for one in prepared]

    results: list[dict[str, Any]] = []
    report(f"Ingesting {len(files):,} files")
    threads = ThreadPoolExecutor(BATCHES_AT_ONCE)
    try:
        for done in threads.map(upload, _batches(files)):
            results += done
            report(f"Ingested {len(results):,} of {len(files):,} files")
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
    return results


def _files(path: Path) -> Iterator[File]:
    if not path.is_dir():
        yield File(path, path.name)
        return
    skipped, unreadable = 0, list[OSError]()
    for parent, folders, names in os.walk(path, onerror=unreadable.append):
        folders[:] = sorted(folder for folder in folders if not folder.startswith("."))
        for file in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if file.suffix.lower() in SUFFIXES:
                yield File(file, file.relative_to(path).as_posix())
            else:
                skipped += 1
    yield from (File(Path(error.filename), os.path.relpath(error.filename, path)) for error in unreadable)
    if skipped:
        say(f"{path}: left out {skipped:,} of its files, which are not text or Markdown.", aside=True)


def _batches(files: list[File]) -> Iterator[list[File]]:
    batch: list[File] = []
    total = 0
    for file in files:
        size = os.path.getsize(file.path) if os.path.isfile(file.path) else 0
        if batch and (total + size > BATCH_BYTES or len(batch) == limits.UPLOAD_FILES):
            yield batch
            batch, total = [], 0
        batch.append(file)
        total += size
    yield batch


def _upload(file: File, subjects: Sequence[str], encoding: str | None) -> dict[str, Any]:
    """What to send, or the result if there is nothing to send."""
    name, origin = (os.fsencode(text).decode(errors="backslashreplace") for text in (file.name, file.path.resolve()))
    try:
        if not file.path.is_file():
            error = "it is a folder that cannot be read" if file.path.is_dir() else "it is not a regular file"
        elif file.path.stat().st_size > limits.FILE_BYTES:
            error = limits.FILE_TOO_LARGE
        else:
            data = file.path.read_text(encoding).encode() if encoding else file.path.read_bytes()
            content = base64.b64encode(data).decode()
            return {"filename": name, "origin": origin, "content": content, "subjects": subjects}
    except (UnicodeError, LookupError):
        error = f'it cannot be read as "{encoding}"'
    except OSError as failure:
        error = f"it cannot be read ({failure.strerror})"
    return {"filename": name, "result": "failed", "chunks": 0, "error": error}
