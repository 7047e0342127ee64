"""From a document's passages to its points, for one collection: each has its own model, and its own keyed terms."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from rescind.embedding import Encoders
from rescind.index import Point, Vector, point_ids, salted
from rescind.index.tags import TagCoder
from rescind.index.terms import TermCoder
from rescind.ledger.catalog import Details
from rescind.ledger.collections import Collection
from rescind.passages import Passage
from rescind.resources.content import Embedding


@dataclass(frozen=True)
class Indexable:
    version: int
    key: bytes
    source: int
    details: Details
    passages: Sequence[Passage]
    embedded: tuple[Embedding, Sequence[Vector]] | None = None
    """The vectors of another copy of the same passages."""


async def points(collection: Collection, documents: Sequence[Indexable], encoders: Encoders, key: bytes) -> list[Point]:
    def known(one: Indexable) -> Sequence[Vector] | None:
        return one.embedded[1] if one.embedded and one.embedded[0] == collection.embedding else None

    embedder = await encoders.embedder(collection.embedding)
    texts = [passage.headed(one.details.title) for one in documents if not known(one) for passage in one.passages]
    fresh = iter(await embedder.passages(texts))

    def made() -> list[Point]:
        terms, tagger, result = TermCoder.of(key, collection.prefix), TagCoder(key, collection.prefix), []
        for one in documents:
            ids, tags = point_ids([(one.version, len(one.passages))]).tolist(), tagger.of_metadata(one.details.fields)
            for id, passage, vector in zip(ids, one.passages, known(one) or fresh, strict=False):
                words = terms.of_passage(passage.headed(one.details.title))
                result.append(Point(id, one.source, salted(vector), words, passage.sealed(one.key, id), tags))
        return result

    return await asyncio.to_thread(made)
