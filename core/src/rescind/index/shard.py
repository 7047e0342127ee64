"""One Qdrant Edge shard: how it is built, and the process that serves it.

Edge holds the GIL while it works, so long reads and writes go in small steps between which searches get their turn.
"""

import asyncio
import sys
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import qdrant_edge as edge

from rescind import files, processes, rpc
from rescind.index.interface import DENSE, FILTERED, SOURCE, SPARSE, Health, Ids, Point, Ranking, Search, text_in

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


class Shard:
    def __init__(self, path: Path) -> None:
        self._path, self._marker = path, path / UNFLUSHED
        self._is_unclean = self._marker.exists()
        self._shard = edge.EdgeShard.load(str(path))

    async def health(self) -> Health:
        points = self._shard.info().points_count
        fresh = points - int((self._path / OPTIMISED).read_text())
        return Health(points, self._is_unclean or fresh > MOST_UNOPTIMISED)

    async def write(self, points: Sequence[Point]) -> None:
        """One at a time."""
        self._marker.touch()
        await asyncio.to_thread(files.sync, self._path)
        try:
            for start in range(0, len(points), STEP_POINTS):
                _upsert(self._shard, points[start : start + STEP_POINTS])
                await asyncio.sleep(0)
            self._shard.flush()
        except BaseException:
            self._is_unclean = True
            raise
        if not self._is_unclean:
            self._marker.unlink()

    async def search(self, search: Search) -> tuple[Ranking, Ranking]:
        view = search.view(edge.Filter, lambda field, ids: edge.FieldCondition(field, edge.MatchAny(ids)))

        def ranking(vector: Any, using: str, params: edge.SearchParams) -> Ranking:
            query = edge.Query.Nearest(vector, using)
            found: Any = self._shard.query(edge.QueryRequest(search.limit, query=query, filter=view, params=params))
            return [(point.id, point.score) for point in found]

        terms = edge.SparseVector(search.terms.ids, search.terms.weights)
        return (
            ranking(search.dense.tolist(), DENSE, edge.SearchParams()),
            ranking(terms, SPARSE, edge.SearchParams(idf=edge.IdfParams(view))),
        )

    async def read(self, ids: Sequence[int]) -> list[Point]:
        return [Point.stored(one.id, one.vector, one.payload) async for one in self._records(ids, True)]

    async def texts(self, ids: Sequence[int]) -> dict[int, bytes]:
        return {one.id: text_in(one.payload) async for one in self._records(ids, False)}

    async def _records(self, ids: Sequence[int], with_vectors: bool) -> AsyncIterator[Any]:
        for start in range(0, len(ids), STEP_POINTS):
            if start:
                await asyncio.sleep(STEP_PAUSE)
            for record in self._shard.retrieve([*ids[start : start + STEP_POINTS]], True, with_vectors):
                yield record

    async def ids(self) -> Ids:
        found: list[Ids] = []
        start: Any = 0
        while start is not None:
            page, start = _scroll(self._shard, start, STEP_IDS)
            found.append(page)
            await asyncio.sleep(STEP_PAUSE)
        return np.concatenate(found)


def warm_up() -> None:
    """Has the helper import this module at its start, and not at the first erasure."""


def create(path: Path, dimensions: int) -> None:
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
    for field in FILTERED:
        lookup = edge.IntegerIndexParams(lookup=True, range=False, enable_hnsw=field == SOURCE)
        shard.update(edge.UpdateOperation.create_field_index(field, lookup))
    _upsert(shard, [Point.sentinel(dimensions)])
    _finish(shard, path)


def prune(path: Path, keep: Ids) -> None:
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


async def _serve(path: Path, socket: Path) -> None:
    server = await rpc.serve_methods(socket, Shard(path))
    print(flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    processes.end_with_parent()
    asyncio.run(_serve(*map(Path, sys.argv[1:])))
