"""What both back ends provide, and the values that cross to them."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from rescind.errors import Unavailable

Vector = NDArray[np.float32]
Ids = NDArray[np.int64]
Ranking = list[tuple[int, float]]

DENSE, SPARSE = "dense", "terms"
SOURCE, VERSION, TAGS, TEXT = "source", "version", "tags", "text"
FILTERED = (SOURCE, VERSION, TAGS)

CHUNK_BITS = 16
MOST_CHUNKS = 1 << CHUNK_BITS

SENTINEL = 0
"""A random point in every collection, which no reader may see. A probe that cannot find it proves nothing."""


class CollectionMissing(Unavailable):
    """Usually a rebuild has just replaced it."""

    def __init__(self, message: str = "The index lacks this Datastore's collection. Try again shortly.") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class Terms:
    ids: list[int]
    weights: list[float]


@dataclass(frozen=True)
class Point:
    id: int
    source: int
    dense: Vector
    terms: Terms
    text: bytes
    tags: Sequence[int] = ()

    def payload(self) -> dict[str, Any]:
        text = base64.b64encode(self.text).decode()
        return {SOURCE: self.source, VERSION: version_of(self.id), TAGS: [*self.tags], TEXT: text}

    @classmethod
    def stored(cls, id: Any, vectors: Any, payload: Any) -> Point:
        terms = Terms(vectors[SPARSE].indices, vectors[SPARSE].values) if SPARSE in vectors else Terms([], [])
        dense, text = np.array(vectors[DENSE], np.float32), text_in(payload)
        return cls(id, payload[SOURCE], dense, terms, text, tuple(payload[TAGS]))

    @classmethod
    def sentinel(cls, dimensions: int) -> Point:
        dense = np.random.default_rng().random(dimensions) / dimensions
        return cls(SENTINEL, 0, dense.astype(np.float32), Terms([], []), b"")


@dataclass(frozen=True)
class Clause:
    kind: Literal["must", "should", "must_not"]
    parts: list[Clause | list[int]]
    """A list holds for a point that has any of its tags."""


@dataclass(frozen=True)
class Search:
    """Term statistics come from the same points that may be found, so that nothing else moves a score."""

    dense: Vector
    terms: Terms
    sources: list[int]
    hidden_versions: list[int]
    limit: int
    tagged: Clause | None = None

    def view[F](self, filter: Callable[..., F], any_of: Callable[[str, list[int]], Any]) -> F:
        """The points that may be found, in either client's classes."""

        def built(part: Clause | list[int]) -> Any:
            return any_of(TAGS, part) if isinstance(part, list) else filter(**{part.kind: [*map(built, part.parts)]})

        must = [any_of(SOURCE, self.sources), *([built(self.tagged)] if self.tagged else [])]
        return filter(must=must, must_not=[any_of(VERSION, self.hidden_versions)] if self.hidden_versions else None)


@dataclass(frozen=True)
class Layout:
    """A server chooses what is None. Edge has one shard, whatever is asked."""

    dimensions: int
    shards: int | None = None
    replicas: int | None = None


@dataclass(frozen=True)
class Health:
    points: int
    wants_rebuild: bool


class Index(Protocol):
    async def collections(self) -> list[str]: ...

    async def create(self, name: str, layout: Layout) -> None: ...

    async def seed(self, name: str, layout: Layout, old: str, keep: Ids) -> None:
        """Create a collection with no byte of `old` outside `keep`, and as much inside it as is cheap to bring."""

    async def drop(self, name: str) -> None: ...

    async def health(self, name: str) -> Health: ...

    async def conform(self, name: str, layout: Layout) -> bool:
        """Put right what has drifted and can be changed in place. False if that is not enough, and a rebuild is due."""

    async def write(self, name: str, points: Sequence[Point]) -> None:
        """Durable once it returns."""

    async def search(self, name: str, search: Search) -> tuple[Ranking, Ranking]:
        """By vector, and by BM25."""

    async def read(self, name: str, ids: Sequence[int]) -> list[Point]: ...

    async def texts(self, name: str, ids: Sequence[int]) -> dict[int, bytes]:
        """Their sealed text alone, which leaves the vectors on the disk."""

    async def ids(self, name: str) -> Ids: ...

    async def scan(self, key: bytes, traces: bytes) -> NDArray[np.bool_] | None:
        """For each trace, whether its vector is in any of the index's files. None where they are out of reach."""

    async def aclose(self) -> None: ...


def text_in(payload: Any) -> bytes:
    return base64.b64decode(payload[TEXT])


def version_of[IdOrIds: (int, Ids)](point: IdOrIds) -> IdOrIds:
    return point >> CHUNK_BITS


def point_ids(versions: Sequence[tuple[int, int]]) -> Ids:
    """The ids of all chunks of these versions, each given with its number of chunks."""
    ids, counts = np.array(versions, np.int64).reshape(-1, 2).T
    return np.asarray(np.repeat((ids << CHUNK_BITS) - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum()))


def salted(vector: Vector) -> Vector:
    """Randomise the last bits, so that a scan can tell this copy of a passage from another Source's."""
    noise = np.random.default_rng().integers(4, size=vector.shape, dtype=np.uint32)
    return (vector.view(np.uint32) ^ noise).view(np.float32)
