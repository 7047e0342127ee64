"""From paths on this machine to requests that carry their files."""

import base64
import os
import random
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rescind import filenames, limits
from rescind.errors import Invalid
from rescind_cli.client import Client
from rescind_cli.output import say

BATCH_BYTES = 256 * 1024
BATCHES_AT_ONCE = 2
SAMPLE_FILES, SAMPLE_BYTES = 100, 8 * limits.MIB

Result = dict[str, Any]


@dataclass(frozen=True, slots=True)
class File:
    path: Path
    name: str
    sidecar: str | None = None
    error: str | None = None

    @property
    def size(self) -> int:
        return os.path.getsize(self.path) if os.path.isfile(self.path) else 0


@dataclass(frozen=True)
class Uploader:
    client: Client
    source: str
    fields: dict[str, Any] = field(default_factory=dict)
    """What is said of every file."""

    def send(self, paths: Sequence[Path], report: Callable[[str], None]) -> list[Result]:
        files, results, done = found(paths), list[Result](), 0
        report(f"Ingesting {len(files):,} files")
        threads, batches = ThreadPoolExecutor(BATCHES_AT_ONCE), list(_batches(files))
        try:
            for batch, (answer, failed) in zip(batches, threads.map(self._ingest, batches), strict=True):
                results += [*answer.get("files", ()), *failed]
                report(f"Ingested {(done := done + len(batch)):,} of {len(files):,} files")
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return results

    def estimate(self, paths: Sequence[Path]) -> Result:
        """From a sample of each format, scaled by size."""
        files, failed = found(paths), list[Result]()
        totals, read = dict.fromkeys(("documents", "chunks", "seconds", "indexBytes"), 0.0), 0
        for format in {filenames.format_of(file.name) for file in files}:
            alike = [file for file in files if filenames.format_of(file.name) == format]
            sample, size = list[File](), 0
            for file in random.Random(0).sample(alike, min(len(alike), SAMPLE_FILES)):
                if size < SAMPLE_BYTES:
                    sample, size = [*sample, file], size + file.size
            scale, read = sum(file.size for file in alike) / max(size, 1), read + len(sample)
            for batch in _batches(sample):
                answer, unread = self._post("estimate", batch)
                failed += [*answer.get("failed", ()), *unread]
                has_records = answer.get("documents", 0) > len(batch)
                for name in totals:
                    by_count = name == "documents" and not has_records
                    totals[name] += answer.get(name, 0) * (len(alike) / len(sample) if by_count else scale)
        return {
            "files": len(files),
            "sampled": read,
            **{name: round(total) for name, total in totals.items()},
            "failed": failed,
        }

    def _ingest(self, batch: list[File]) -> tuple[Result, list[Result]]:
        return self._post("documents", batch)

    def _post(self, route: str, batch: list[File]) -> tuple[Result, list[Result]]:
        prepared = [self._prepared(file) for file in batch]
        readable = [one for one in prepared if "content" in one]
        answer = self.client.post("sources", self.source, route, files=readable) if readable else {}
        return answer, [one for one in prepared if "content" not in one]

    def _prepared(self, file: File) -> Result:
        """What to send, or the result if there is nothing to send."""
        name, origin = (
            os.fsencode(text).decode(errors="backslashreplace") for text in (file.name, file.path.resolve())
        )
        try:
            error = file.error or (None if file.path.is_file() else "it is not a regular file")
            error = error or (limits.FILE_TOO_LARGE if file.size > limits.FILE_BYTES else None)
            if not error:
                parts = {"content": file.path.read_bytes()}
                if file.sidecar:
                    with file.path.with_name(file.sidecar).open("rb") as sidecar:
                        parts["sidecar"] = sidecar.read(limits.SIDECAR_BYTES + 1)
                encoded = {part: base64.b64encode(data).decode() for part, data in parts.items()}
                return {"filename": name, "origin": origin, **encoded, **self.fields}
        except OSError as failure:
            error = f"it cannot be read ({failure.strerror})"
        return {"filename": name, "result": "failed", "chunks": 0, "error": error}


def found(paths: Sequence[Path]) -> list[File]:
    files = {file.path.resolve(): file for path in paths for file in (_walked(path) if path.is_dir() else _named(path))}
    if not files:
        raise Invalid(
            f"There is nothing to ingest in {', '.join(map(str, paths))}: of each file, {filenames.UNKNOWN_FORMAT}."
        )
    return list(files.values())


def _named(path: Path) -> Iterator[File]:
    """A sidecar that a shell's pattern took in goes with its file."""
    if path.name.lower().endswith(filenames.SIDECARS):
        if not path.with_name(path.name.rsplit(".", 2)[0]).exists():
            yield File(path, path.name, error=filenames.LONE_SIDECAR)
        return
    sidecars = [path.name + ending for ending in filenames.SIDECARS if path.with_name(path.name + ending).exists()]
    yield File(path, path.name, next(iter(sidecars), None), "it has several sidecars" if sidecars[1:] else None)


def _walked(path: Path) -> Iterator[File]:
    skipped, unreadable = 0, list[OSError]()
    for parent, folders, names in os.walk(path, onerror=unreadable.append):
        folders[:] = sorted(folder for folder in folders if not filenames.is_hidden(folder))
        files, lone = filenames.pair(shown := sorted(name for name in names if not filenames.is_hidden(name)))
        for name in (*files, *lone):
            file = Path(parent, name)
            yield File(
                file,
                file.relative_to(path).as_posix(),
                files.get(name),
                None if name in files else filenames.LONE_SIDECAR,
            )
        skipped += len(shown) - len(files) - len(lone) - sum(map(bool, files.values()))
    for error in unreadable:
        yield File(
            Path(error.filename), os.path.relpath(error.filename, path), error="it is a folder that cannot be read"
        )
    if skipped:
        say(f"{path}: left out {skipped:,} of its files, whose formats cannot be read.", aside=True)


def _batches(files: list[File]) -> Iterator[list[File]]:
    batch, total = list[File](), 0
    for file in files:
        size = file.size + limits.SIDECAR_BYTES // 64 * bool(file.sidecar)
        if batch and (total + size > BATCH_BYTES or len(batch) == limits.UPLOAD_FILES):
            yield batch
            batch, total = [], 0
        batch.append(file)
        total += size
    yield batch
