"""The files at a Source's address, through fsspec. Only an administrator can give that address."""

import io
import mimetypes
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import unquote, urlsplit

from fsspec.core import url_to_fs

from rescind import filenames, limits
from rescind.errors import Invalid, TooLarge, Unavailable

MARKS_OF_CHANGE = ("ETag", "etag", "generation", "Digest", "Content-MD5", "mtime", "LastModified", "last_modified")


@dataclass(frozen=True)
class Entry:
    name: str
    path: str
    size: int
    stamp: str | None
    """Changes with the file or its sidecar. Not every server gives one."""
    sidecar: str | None = None


class Origin:
    def __init__(self, uri: str) -> None:
        self._uri, self._is_web = uri, uri.startswith(("http://", "https://"))
        with _reaching():
            self._store, self._root = url_to_fs(uri, use_listings_cache=False, skip_instance_cache=True)

    def listing(self) -> tuple[list[Entry], list[str]]:
        """Also the sidecars that describe no file. A web address is one file: its links are not followed."""
        with _reaching():
            found = {self._uri: self._store.info(self._uri)} if self._is_web else self._find()
        named = {self._name(path, info): (path, info) for path, info in found.items()}
        files, lone = filenames.pair(
            sorted(name for name in named if not any(map(filenames.is_hidden, name.split("/"))))
        )
        if not files:  # more likely a volume that is not mounted than a wish to serve nothing
            raise Invalid("spec.sync.uri has no file that can be read. What was synced before is still served.")
        entries = []
        for name, sidecar in files.items():
            (path, info), beside = named[name], named[sidecar] if sidecar else None
            stamps = [_stamp(info), *([_stamp(beside[1])] if beside else [])]
            stamp = None if None in stamps else str(stamps)
            entries.append(Entry(name, path, info.get("size") or 0, stamp, beside[0] if beside else None))
        return entries, lone

    def open(self, path: str) -> IO[bytes]:
        if not self._is_web:
            return self._store.open(path, "rb")  # type: ignore[no-any-return]
        with self._store.open(path, "rb", block_size=0) as stream:  # not every server can skip about in a file
            data = io.BytesIO()
            while part := stream.read(limits.MIB):
                if data.write(part) and data.tell() > limits.FILE_BYTES:
                    raise TooLarge(limits.FILE_TOO_LARGE)
        data.seek(0)
        return data

    def _find(self) -> dict[str, Any]:
        self._store.info(self._root)
        options = {"on_error": "raise"} if "file" in self._store.protocol else {}  # or its files would seem gone
        return dict(self._store.find(self._root, detail=True, **options))

    def _name(self, path: str, info: Any) -> str:
        if not self._is_web:
            relative = path.removeprefix(self._root.rstrip("/")).lstrip("/") or path.rpartition("/")[2]
            return relative.encode(errors="backslashreplace").decode()
        name = unquote(urlsplit(path).path).rpartition("/")[2] or "index"
        return name if filenames.format_of(name) else name + (mimetypes.guess_extension(info.get("mimetype", "")) or "")


def _stamp(info: Any) -> str | None:
    marks = [str(info[mark]) for mark in MARKS_OF_CHANGE if info.get(mark)]
    return str([info.get("size"), info.get("created"), *marks]) if marks and not info.get("islink") else None


@contextmanager
def _reaching() -> Iterator[None]:
    """The library's messages quote the address, which can hold a password."""
    try:
        yield
    except FileNotFoundError:
        raise Unavailable("There is nothing at spec.sync.uri, or it cannot be reached.") from None
    except PermissionError:
        raise Unavailable("Rescind may not read all that is at spec.sync.uri.") from None
    except ImportError, ValueError:
        raise Invalid(
            "fsspec has no driver for spec.sync.uri. Install one, such as s3fs, or check the address."
        ) from None
