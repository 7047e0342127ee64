"""Qdrant Edge, one shard for each collection.

Edge holds the GIL while it works. So this runs in a process of its own, long reads go in small steps between which
searches get their turn, and a child process does the optimising, on a copy.
"""

import asyncio
import os
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import qdrant_edge as edge
from numpy.typing import NDArray

from rescind import files
from rescind.index import residue
from rescind.index.helper import Helper
from rescind.index.interface import (
    DENSE,
    SOURCE,
    SPARSE,
    VERSION,
    CollectionMissing,
    Health,
    Ids,
    Point,
    Ranking,
    Search,
)

T = TypeVar("T")

UNFLUSHED = "unflushed"
"""A file that is there during a write. If it outlasts the process, the shard may hold vectors that it does not list."""
OPTIMISED = "optimised"
"""A file with the number of points at the last optimisation."""

MOST_UNOPTIMISED = 50_000
GRAPH_FROM_KB = 60_000
SEGMENT_KB = 200_000
STEP_POINTS = 32
STEP_IDS = 500
STEP_PAUSE = 0.0002


class EdgeIndex:
    def __init__(self, folder: Path) -> None:
        self._lock = files.own(folder)  # without its log, Edge takes no lock of its own
        self._folder, self._scratch = folder, folder / "scratch"
        self._active = folder / "collections"
        if self._scratch.exists():
            shutil.rmtree(self._scratch)
        self._scratch.mkdir()
        self._active.mkdir(exist_ok=True)
        self._shards: dict[str, edge.EdgeShard] = {}
        self._writing: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._unclean = {path.parent.name for path in self._active.glob(f"*/{UNFLUSHED}")}
        self._helper = Helper(_warm_up)

    async def collections(self) -> list[str]:
        return os.listdir(self._active)

    async def create(self, name: str, dimensions: int) -> None:
        await self._build(name, _create, dimensions)

    async def seed(self, name: str, dimensions: int, old: str, keep: Ids) -> None:
        async with self._writing[old]:
            self._shard(old)
            if clean := old not in self._unclean:
                copy = ["cp", "-r", "--reflink=auto", str(self._active / old), str(self._scratch / name)]
                await asyncio.to_thread(subprocess.run, copy, check=True)
        await (self._build(name, _prune, keep) if clean else self.create(name, dimensions))

    async def drop(self, name: str) -> None:
        async with self._writing[name]:
            if (self._active / name).exists():
                (self._active / name).rename(self._scratch / name)
            shard = self._shards.pop(name, None)
            if shard:
                shard.close()
            if (self._scratch / name).exists():
                await self._helper.run(shutil.rmtree, self._scratch / name)
            for folder in (self._active, self._scratch):
                await asyncio.to_thread(files.sync, folder)
        self._writing.pop(name, None)

    async def health(self, name: str) -> Health:
        points = self._shard(name).info().points_count
        fresh = points - int((self._active / name / OPTIMISED).read_text())
        return Health(points, name in self._unclean or fresh > MOST_UNOPTIMISED)

    async def write(self, name: str, points: Sequence[Point]) -> None:
        async with self._writing[name]:
            shard, marker = self._shard(name), self._active / name / UNFLUSHED
            marker.touch()
            await asyncio.to_thread(files.sync, marker.parent)
            try:
                for start in range(0, len(points), STEP_POINTS):
                    _upsert(shard, points[start : start + STEP_POINTS])
                    await asyncio.sleep(0)
                shard.flush()
            except BaseException:
                self._unclean.add(name)
                raise
            if name not in self._unclean:
                marker.unlink()

    async def search(self, name: str, search: Search) -> tuple[Ranking, Ranking]:
        hidden = [edge.FieldCondition(VERSION, edge.MatchAny(search.hidden_versions))] if search.hidden_versions else []
        view = edge.Filter(must=[edge.FieldCondition(SOURCE, edge.MatchAny(search.sources))], must_not=[*hidden])
        shard = self._shard(name)

        def ranking(vector: Any, using: str, params: edge.SearchParams) -> Ranking:
            query = edge.Query.Nearest(vector, using)
            found: Any = shard.query(edge.QueryRequest(search.limit, query=query, filter=view, params=params))
            return [(point.id, point.score) for point in found]

        terms = edge.SparseVector(search.terms.ids, search.terms.weights)
        return (
            ranking(search.dense.tolist(), DENSE, edge.SearchParams()),
            ranking(terms, SPARSE, edge.SearchParams(idf=edge.IdfParams(view))),
        )

    async def read(self, name: str, ids: Sequence[int]) -> list[Point]:
        points = []
        for start in range(0, len(ids), STEP_POINTS):
            if start:
                await asyncio.sleep(STEP_PAUSE)
            records = self._shard(name).retrieve([*ids[start : start + STEP_POINTS]], True, True)
            points += [Point.stored(record.id, record.vector, record.payload) for record in records]
        return points

    async def ids(self, name: str) -> Ids:
        found: list[Ids] = []
        start: Any = 0
        while start is not None:
            page, start = _scroll(self._shard(name), start, STEP_IDS)
            found.append(page)
            await asyncio.sleep(STEP_PAUSE)
        return np.concatenate(found)

    async def scan(self, key: bytes, traces: bytes) -> NDArray[np.bool_]:
        return await self._helper.run(residue.scan, self._folder, key, traces)

    async def aclose(self) -> None:
        self._helper.close()
        for shard in self._shards.values():
            shard.close()
        self._shards.clear()
        self._lock.close()

    def _shard(self, name: str) -> edge.EdgeShard:
        if name not in self._shards:
            if not (self._active / name).exists():
                raise CollectionMissing
            self._shards[name] = edge.EdgeShard.load(str(self._active / name))
        return self._shards[name]

    async def _build(self, name: str, make: Callable[[Path, T], None], argument: T) -> None:
        """A collection appears whole or not at all."""
        try:
            await self._helper.run(make, self._scratch / name, argument)
            (self._scratch / name).rename(self._active / name)
        except BaseException:
            shutil.rmtree(self._scratch / name, ignore_errors=True)
            raise
        await asyncio.to_thread(files.sync, self._active)


def _warm_up() -> None:
    """Has the helper import this module at its start, and not at the first erasure."""


def _create(path: Path, dimensions: int) -> None:
    path.mkdir()
    config = edge.EdgeConfig(
        vectors={DENSE: edge.EdgeVectorParams(dimensions, edge.Distance.Dot)},
        sparse_vectors={SPARSE: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
        # The log would be a second copy of every vector, and the default thresholds leave deleted ones on disk.
        wal_enabled=False,
        optimizers=edge.EdgeOptimizersConfig(
            deleted_threshold=0.0,
            vacuum_min_vector_number=1,
            indexing_threshold=GRAPH_FROM_KB,
            max_segment_size=SEGMENT_KB,
        ),
    )
    shard = edge.EdgeShard.create(str(path), config)
    for field in (SOURCE, VERSION):
        lookup = edge.IntegerIndexParams(lookup=True, range=False, enable_hnsw=field == SOURCE)
        shard.update(edge.UpdateOperation.create_field_index(field, lookup))
    _upsert(shard, [Point.sentinel(dimensions)])
    _finish(shard, path)


def _prune(path: Path, keep: Ids) -> None:
    shard = edge.EdgeShard.load(str(path))
    try:
        present, _ = _scroll(shard, 0, shard.info().points_count + 1)
        shard.update(edge.UpdateOperation.delete_points(np.setdiff1d(present, keep).tolist()))
        shard.flush()
        shard.optimize()
    finally:
        _finish(shard, path)


def _finish(shard: edge.EdgeShard, path: Path) -> None:
    points = shard.info().points_count
    shard.flush()
    shard.close()
    (path / OPTIMISED).write_text(str(points))
    files.sync_all(path)


def _upsert(shard: edge.EdgeShard, points: Sequence[Point]) -> None:
    def vectors(point: Point) -> Any:
        return {DENSE: point.dense.tolist(), SPARSE: edge.SparseVector(point.terms.ids, point.terms.weights)}

    shard.update(edge.UpdateOperation.upsert_points([edge.Point(p.id, vectors(p), p.payload()) for p in points]))


def _scroll(shard: edge.EdgeShard, start: int, limit: int) -> tuple[Ids, Any]:
    records, following = shard.scroll(edge.ScrollRequest(start, limit, with_payload=False, with_vector=False))
    return np.array([record.id for record in records], np.int64), following
