"""Finding vectors in files, from keyed digests alone: to keep the vectors for the search would defeat their erasure.

A trace is two keyed linear hashes of a vector's first words. The short one is tried at every aligned offset of every
file, and the long one confirms it.
"""

import errno
import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rescind.index.interface import Vector

WORDS = 32
SHORT_BITS = 26
TRACE = np.dtype([("short", "<u4"), ("long", "<u8")])
BLOCK_BYTES = 1 << 19


class Hashes:
    def __init__(self, key: bytes) -> None:
        self._factors = np.frombuffer(hashlib.shake_256(key).digest(8 * (WORDS + 2)), "<u8") | np.uint64(1)

    def short(self, first: NDArray[np.uint32], second: NDArray[np.uint32], bits: int) -> NDArray[np.uint32]:
        left, right = self._factors[WORDS:].astype(np.uint32)
        return np.asarray((first * left + second * right) >> np.uint32(32 - bits))

    def long(self, rows: NDArray[np.uint32]) -> NDArray[np.uint64]:
        return np.asarray(rows.astype(np.uint64) @ self._factors[:WORDS])


def trace(key: bytes, vectors: Sequence[Vector]) -> bytes:
    words = np.array([vector[:WORDS] for vector in vectors], np.float32).reshape(-1, WORDS).view(np.uint32)
    hashes, traces = Hashes(key), np.empty(len(words), TRACE)
    traces["short"], traces["long"] = hashes.short(words[:, 0], words[:, 1], SHORT_BITS), hashes.long(words)
    return traces.tobytes()


def scan(folder: Path, key: bytes, packed: bytes) -> NDArray[np.bool_]:
    hashes, traces = Hashes(key), np.frombuffer(packed, TRACE)
    bits = min(len(traces).bit_length() + 10, SHORT_BITS)  # a small table stays in the processor's cache
    likely = np.zeros(1 << bits, bool)
    likely[traces["short"] >> (SHORT_BITS - bits)] = True
    wanted, seen = np.sort(traces["long"]), []
    for parent, _, names in os.walk(folder, onerror=_refuse, followlinks=True):
        for words in (block for name in names for block in _blocks(Path(parent, name))):
            rows = sliding_window_view(words, WORDS)
            starts = likely.take(hashes.short(rows[:, 0], rows[:, 1], bits)).nonzero()[0]
            long = hashes.long(rows[starts])
            seen.append(long[wanted[np.searchsorted(wanted, long) % len(wanted)] == long])
    return np.isin(traces["long"], np.concatenate([np.empty(0, np.uint64), *seen]))


def _refuse(error: OSError) -> None:
    """A folder that cannot be read has not been scanned."""
    raise error


def _blocks(path: Path) -> Iterator[NDArray[np.uint32]]:
    """Overlapping runs of the file's words, less the holes that make up most of Qdrant's files."""
    with path.open("rb", buffering=0) as file:
        start = 0
        while True:
            try:
                start = file.seek(start, os.SEEK_DATA) // 4 * 4
            except OSError as error:
                if error.errno == errno.ENXIO:
                    return
                raise
            length = max(min(file.seek(start, os.SEEK_HOLE) - start, BLOCK_BYTES), 4)
            data = os.pread(file.fileno(), length + 4 * WORDS, start)
            if len(data) >= 4 * WORDS:
                yield np.frombuffer(data, np.uint32, len(data) // 4)
            start += length + 3 & ~3
