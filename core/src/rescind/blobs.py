"""Files that are written once, in a folder or any store that fsspec reaches."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from rescind import files


class Blobs:
    def __init__(self, url: str) -> None:
        self.url = url
        self._store, self._root = url_to_fs(url, use_listings_cache=False)

    def read(self, name: str) -> bytes | None:
        try:
            return bytes(self._store.cat_file(f"{self._root}/{name}"))
        except FileNotFoundError:
            return None

    def create(self, name: str, data: bytes) -> bool:
        """Durable and whole once it returns. False, with nothing changed, if the name is taken."""
        try:
            if isinstance(self._store, LocalFileSystem):
                _create_locally(Path(self._root, name), data)
            else:
                self._store.pipe_file(f"{self._root}/{name}", data, mode="create")
        except FileExistsError:
            return False
        except OSError:  # S3's other makers refuse in words that s3fs does not know
            if isinstance(self._store, LocalFileSystem) or self.read(name) is None:
                raise
            return False
        return True

    def free_bytes(self) -> int | None:
        """An object store has no end."""
        if not isinstance(self._store, LocalFileSystem):
            return None
        return shutil.disk_usage(next(one for one in Path(self._root, "x").parents if one.exists())).free

    def listed(self, folder: str) -> list[str]:
        def unless_gone(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):  # a folder that cannot be read is not an empty one
                raise error

        options = {"on_error": unless_gone} if isinstance(self._store, LocalFileSystem) else {}
        found = self._store.find(f"{self._root}/{folder}".rstrip("/"), **options)
        return [path.removeprefix(self._root).lstrip("/") for path in found]

    def remove(self, names: Sequence[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                self._store.rm_file(f"{self._root}/{name}")


def _create_locally(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
        os.link(file.name, path)
    files.sync(path.parent)
