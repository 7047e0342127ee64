"""Arrays in memory that a replica shares with its workers, and that end with the last process to use them."""

import mmap
import os
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rescind_serving.memory import memory_file

Shape = tuple[str, Sequence[int]]
Handle = tuple[str, str, Sequence[Shape]]
"""A path, the name that the file there must have, and each array's type and shape."""

ALIGNMENT = 64


class Shared:
    def __init__(self, label: str, *shapes: Shape) -> None:
        name = f"{label}-{os.urandom(8).hex()}"
        self._descriptor = memory_file(name)
        os.ftruncate(self._descriptor, sum(map(_size, shapes)) + 1)
        self.handle: Handle = (f"/proc/{os.getpid()}/fd/{self._descriptor}", name, shapes)
        self.arrays = _mapped(self._descriptor, shapes)

    def close(self) -> None:
        """No one else can open it, and those who have it keep it."""
        os.close(self._descriptor)


def opened(handle: Handle) -> list[NDArray[Any]] | None:
    """None if it has been closed. Its number may be another file's by now."""
    path, name, shapes = handle
    try:
        descriptor = os.open(path, os.O_PATH)
    except OSError:
        return None
    try:
        if name not in os.readlink(own := f"/proc/self/fd/{descriptor}"):
            return None
        with open(own, "r+b") as file:
            return _mapped(file.fileno(), shapes)
    finally:
        os.close(descriptor)


def mapped_here(label: str) -> set[str]:
    return {
        line.partition("memfd:")[2].split()[0]
        for line in Path("/proc/self/maps").read_text().splitlines()
        if f"memfd:{label}" in line
    }


def _mapped(descriptor: int, shapes: Sequence[Shape]) -> list[NDArray[Any]]:
    memory, arrays, offset = mmap.mmap(descriptor, 0), [], 0
    for type, shape in shapes:
        arrays.append(np.frombuffer(memory, type, prod(shape), offset).reshape(shape))
        offset += _size((type, shape))
    return arrays


def _size(shape: Shape) -> int:
    return -(-np.dtype(shape[0]).itemsize * prod(shape[1]) // ALIGNMENT) * ALIGNMENT
