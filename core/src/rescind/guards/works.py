"""The fingerprints of many works, in one sorted table."""

import sys
from bisect import bisect_left
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rescind import letters

MOST_OWNERS = 8


@dataclass(frozen=True)
class Table:
    versions: list[int] = field(default_factory=list)
    prints: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    owners: NDArray[np.uint32] = field(default_factory=lambda: np.empty(0, np.uint32))
    """For each fingerprint, its work's place among the versions."""

    def revised(self, wanted: Mapping[int, object], new: Mapping[int, bytes]) -> Table:
        stays = np.array([version in wanted for version in self.versions], bool)
        if stays.all() and not new:
            return self
        versions, is_kept = [version for version in self.versions if version in wanted], stays[self.owners]
        sizes = [len(data) // letters.PRINT_BYTES for data in new.values()]
        prints = np.concatenate([self.prints[is_kept], np.frombuffer(b"".join(new.values()), np.uint64)])
        kept = (np.cumsum(stays, dtype=np.uint32) - 1)[self.owners[is_kept]]
        added = np.arange(len(versions), len(versions) + len(new), dtype=np.uint32).repeat(sizes)
        order = prints.argsort(kind="stable")  # which is quick on what is sorted already
        return Table([*versions, *new], prints[order], np.concatenate([kept, added])[order])


class Works:
    """Changed in place, so that no running answer keeps a work that has been dropped."""

    def __init__(self, key: bytes) -> None:
        self._fingerprint = letters.printer(key)
        self.use(Table(), {})

    def use(self, table: Table, limits: Mapping[int, int], sources: Mapping[int, str | None] | None = None) -> None:
        self.table, self.limits, self._sources, self._prints = table, limits, sources or {}, table.prints.data
        self._least = {(self._sources.get(version), limit) for version, limit in limits.items()}

    def least_limit(self, within: Container[str | None] | None) -> int:
        return min(limit for source, limit in self._least if within is None or source in within)

    def having(self, gram: str, within: Container[str | None] | None = None) -> list[int]:
        """The works that have it, as far as MOST_OWNERS; with `within`, only those of these Sources."""
        prints, sought, found = self._prints, int.from_bytes(self._fingerprint(gram), sys.byteorder), list[int]()
        at = bisect_left(prints, sought)
        while at < len(prints) and prints[at] == sought and len(found) < MOST_OWNERS:
            version, at = self.table.versions[self.table.owners[at]], at + 1
            if within is None or self._sources[version] in within:
                found.append(version)
        return found


class Reach(NamedTuple):
    """Works that one answer is compared with."""

    works: Works
    sources: Container[str | None] | None = None
    """Those whose token keys it can draw on. Without any, these are the protected works."""
