"""Files that must survive a power cut whole, and folders that one process may own."""

import fcntl
import os
import tempfile
from pathlib import Path
from typing import IO

from rescind.errors import Unavailable


def write_durably(path: Path, data: bytes) -> None:
    """Replace the file in one step. Only its owner may read it."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)
    sync(path.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def own(folder: Path) -> IO[bytes]:
    """Lock the folder until the returned file is closed, or this process ends."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = (folder / "lock").open("ab")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise Unavailable(f"Another Rescind process is using {folder}. Stop it, or set another RESCIND_HOME.") from None
    return lock


def sync_all(folder: Path) -> None:
    for path in (*folder.rglob("*"), folder):
        sync(path)
