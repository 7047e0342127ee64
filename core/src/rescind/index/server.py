"""A Qdrant server, through qdrant-client.

A server keeps deleted points in its log and in small segments at any setting. So a new collection starts empty, and
the rebuild copies the survivors into it.
"""

import itertools
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import Any

import numpy as np
from qdrant_client import AsyncQdrantClient, models
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from rescind.errors import Unavailable
from rescind.index.interface import (
    DENSE,
    FILTERED,
    SOURCE,
    SPARSE,
    CollectionMissing,
    Health,
    Ids,
    Layout,
    Point,
    Ranking,
    Search,
    text_in,
)

REQUEST_POINTS = 256  # well inside the server's 32 MB a request
REQUEST_IDS = 10_000


class ServerIndex:
    def __init__(self, client: AsyncQdrantClient) -> None:
        self._client = client

    @classmethod
    def at(cls, url: str, key: str | None) -> ServerIndex:
        return cls(AsyncQdrantClient(url=url, api_key=key, timeout=60, check_compatibility=False))

    async def collections(self) -> list[str]:
        async with self._reaching():
            return [collection.name for collection in (await self._client.get_collections()).collections]

    async def create(self, name: str, layout: Layout) -> None:
        async with self._reaching():
            await self._client.create_collection(
                name,
                vectors_config={DENSE: models.VectorParams(size=layout.dimensions, distance=models.Distance.DOT)},
                sparse_vectors_config={SPARSE: models.SparseVectorParams(modifier=models.Modifier.IDF)},
                shard_number=layout.shards,
                replication_factor=layout.replicas,
            )
            await self._index_payloads(name, FILTERED)
        await self.write(name, [Point.sentinel(layout.dimensions)])

    async def seed(self, name: str, layout: Layout, old: str, keep: Ids) -> None:
        await self.create(name, layout)

    async def drop(self, name: str) -> None:
        async with self._reaching():
            if await self._client.collection_exists(name):
                for snapshot in await self._client.list_snapshots(name):  # they would outlive the collection
                    await self._client.delete_snapshot(name, snapshot.name)
                await self._client.delete_collection(name)

    async def health(self, name: str) -> Health:
        async with self._reaching(name):
            return Health((await self._client.count(name)).count, wants_rebuild=False)

    async def conform(self, name: str, layout: Layout) -> bool:
        """The number of shards is fixed, and a new replication factor makes no replica."""
        async with self._reaching(name):
            found = await self._client.get_collection(name)
            await self._index_payloads(name, set(FILTERED) - found.payload_schema.keys())
        params = found.config.params
        terms = (params.sparse_vectors or {}).get(SPARSE)
        return (
            layout.shards in (None, params.shard_number)
            and layout.replicas in (None, params.replication_factor)
            and terms is not None
            and terms.modifier == models.Modifier.IDF
        )

    async def write(self, name: str, points: Sequence[Point]) -> None:
        def struct(point: Point) -> models.PointStruct:
            terms = models.SparseVector(indices=point.terms.ids, values=point.terms.weights)
            vectors = {DENSE: point.dense.tolist(), SPARSE: terms}
            return models.PointStruct(id=point.id, vector=vectors, payload=point.payload())

        async with self._reaching(name):
            for start in range(0, len(points), REQUEST_POINTS):
                await self._client.upsert(name, [struct(p) for p in points[start : start + REQUEST_POINTS]], wait=True)

    async def search(self, name: str, search: Search) -> tuple[Ranking, Ranking]:
        view = search.view(
            models.Filter, lambda key, ids: models.FieldCondition(key=key, match=models.MatchAny(any=ids))
        )
        terms = models.SparseVector(indices=search.terms.ids, values=search.terms.weights)
        scoped = models.SearchParams(idf=models.IdfCorpusParams(corpus=view))
        requests = [
            models.QueryRequest(query=search.dense.tolist(), using=DENSE, filter=view, limit=search.limit),
            models.QueryRequest(query=terms, using=SPARSE, filter=view, limit=search.limit, params=scoped),
        ]
        async with self._reaching(name):
            responses = await self._client.query_batch_points(name, requests)
        dense, sparse = ([(int(point.id), point.score) for point in response.points] for response in responses)
        return dense, sparse

    async def read(self, name: str, ids: Sequence[int]) -> list[Point]:
        return [Point.stored(one.id, one.vector, one.payload) for one in await self._records(name, ids, True)]

    async def texts(self, name: str, ids: Sequence[int]) -> dict[int, bytes]:
        return {one.id: text_in(one.payload) for one in await self._records(name, ids, False)}

    async def _records(self, name: str, ids: Sequence[int], with_vectors: bool) -> list[Any]:
        records = []
        async with self._reaching(name):
            for some in itertools.batched(ids, REQUEST_POINTS, strict=False):
                records += await self._client.retrieve(name, [*some], with_vectors=with_vectors)
        return records

    async def ids(self, name: str) -> Ids:
        found: list[Any] = []
        start: Any = 0
        async with self._reaching(name):
            while start is not None:
                records, start = await self._client.scroll(name, limit=REQUEST_IDS, offset=start, with_payload=False)
                found += [record.id for record in records]
        return np.array(found, np.int64)

    async def scan(self, key: bytes, traces: bytes) -> None:
        """A server's disk is out of reach."""

    async def aclose(self) -> None:
        await self._client.close()

    async def _index_payloads(self, name: str, fields: Iterable[str]) -> None:
        for field in sorted(fields):
            lookup = models.IntegerIndexParams(
                type=models.IntegerIndexType.INTEGER, lookup=True, range=False, enable_hnsw=field == SOURCE
            )
            await self._client.create_payload_index(name, field, lookup)

    @asynccontextmanager
    async def _reaching(self, name: str | None = None) -> AsyncIterator[None]:
        try:
            try:
                yield
            except UnexpectedResponse, ValueError:
                if name and not await self._client.collection_exists(name):
                    raise CollectionMissing from None
                raise
        except UnexpectedResponse as error:
            raise Unavailable(f"The Qdrant server answered {error.status_code} {error.reason_phrase}.") from None
        except ResponseHandlingException:
            raise Unavailable("The Qdrant server cannot be reached. Check RESCIND_QDRANT_URL.") from None
