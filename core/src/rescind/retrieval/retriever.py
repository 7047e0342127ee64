"""Hybrid search. The index is told what to leave out, and every hit is checked against the fence all the same."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence

from rescind import sealing
from rescind.embedding import MOST_TOKENS, Embedders
from rescind.fence import Fence, Hold
from rescind.index import SENTINEL, CollectionMissing, Ranking, Search, version_of
from rescind.index.terms import TermCoder
from rescind.ledger import Transaction, catalog
from rescind.ledger.catalog import Opened, State
from rescind.ledger.collections import Collection
from rescind.platform import Platform
from rescind.provenance import Selector, document_name
from rescind.resources import Source
from rescind.retrieval.fusion import fuse
from rescind.values import Value

CANDIDATES = 50
INLINE_TOKENS = 64
"""A query this short is embedded in less time than a hand-over to another thread takes on a busy machine."""

Found = tuple[tuple[str, int], float]
"""A collection's name and a point's id, with its score."""


class Hit(Value):
    source: str
    document: str
    filename: str
    license: str
    tier: str
    attribution: str | None = None
    score: float
    text: str


class Retriever:
    def __init__(self, platform: Platform, fence: Fence, embedders: Embedders) -> None:
        self._platform, self._fence, self._embedders = platform, fence, embedders
        self._coders: dict[str, TermCoder] = {}
        self._hidden: tuple[int, dict[str, list[int]]] = (0, {})

    async def search(self, hold: Hold, query: str, reader: str, datastores: Sequence[str], count: int) -> list[Hit]:
        """The hold comes to depend on every hit."""
        sources = {datastore: self._fence.view.readable(reader, datastore) for datastore in datastores}
        return await self.search_sources(hold, query, sources, count, reader)

    async def warm(self, collection: Collection) -> None:
        await self._embedders.get(collection.embedding)
        await self._platform.index.read(collection.name, [SENTINEL])

    async def search_sources(
        self, hold: Hold, query: str, sources: Mapping[str, list[int]], count: int, reader: str | None = None
    ) -> list[Hit]:
        try:
            return await self._search(hold, query, sources, count, reader)
        except CollectionMissing:
            await self._fence.current(await self._platform.ledger.run(Transaction.epoch))
            return await self._search(hold, query, sources, count, reader)

    async def _search(
        self, hold: Hold, query: str, sources: Mapping[str, list[int]], count: int, reader: str | None
    ) -> list[Hit]:
        active, hidden, limit = self._fence.view.collections, await self._hidden_versions(), max(count * 2, CANDIDATES)
        dense: list[Found] = []
        sparse: list[Found] = []
        for collection in [active[name] for name, ids in sources.items() if ids and name in active]:
            name = collection.datastore
            rankings = await self._rank(collection, query, sources[name], hidden.get(name, []), limit)
            for pooled, ranking in zip((dense, sparse), rankings, strict=True):
                pooled += [((collection.name, point), score) for point, score in ranking]

        ranked, hits = fuse([dense, sparse], limit), list[Hit]()
        while ranked and (wanted := count - len(hits)):
            hits += await self._open(hold, ranked[:wanted], reader)
            ranked = ranked[wanted:]
        return hits

    async def _rank(
        self, collection: Collection, query: str, sources: list[int], hidden: list[int], limit: int
    ) -> tuple[Ranking, Ranking]:
        embedder = await self._embedders.get(collection.embedding)
        if collection.prefix not in self._coders:
            self._coders[collection.prefix] = TermCoder.of(self._platform.digest_key, collection.prefix)
        tokens = embedder.tokenize(query).ids[-MOST_TOKENS:]
        vector = (
            embedder.embed(tokens) if len(tokens) < INLINE_TOKENS else await asyncio.to_thread(embedder.embed, tokens)
        )
        terms = self._coders[collection.prefix].of_query(query)
        return await self._platform.index.search(collection.name, Search(vector, terms, sources, hidden, limit))

    async def _open(self, hold: Hold, found: list[Found], reader: str | None) -> list[Hit]:
        """No key is kept between requests, so a destroyed key is gone from every process."""
        wanted: dict[str, list[int]] = defaultdict(list)
        for (collection, point), _ in found:
            wanted[collection].append(point)
        versions = list({version_of(point) for (_, point), _ in found})
        keys, reads = await asyncio.gather(
            self._platform.ledger.run(catalog.open_versions, versions),
            asyncio.gather(*(self._platform.index.read(collection, points) for collection, points in wanted.items())),
        )
        sealed = {point.id: point.text for points in reads for point in points}
        servable = {opened.version.id: opened for opened in keys if self.may_serve(opened, reader)}
        hits = []
        for (_, point), score in found:
            if (opened := servable.get(version_of(point))) and point in sealed:
                hold.depend([opened.provenance])
                hits.append(self._hit(opened, sealing.unseal(opened.key, sealed[point], point).decode(), score))
        return hits

    def may_serve(self, opened: Opened, reader: str | None = None) -> bool:
        view = self._fence.view
        is_served = opened.version.state == State.LIVE and view.find(Source, opened.version.source) is not None
        return is_served and not view.refusal(opened.provenance, reader)

    def _hit(self, opened: Opened, text: str, score: float) -> Hit:
        source = self._fence.view.require(Source, opened.version.source)
        tier = self._fence.view.tiers.of(source.spec.license)
        return Hit(
            source=source.name,
            document=document_name(opened.version.document),
            filename=opened.details.filename,
            license=source.spec.license,
            tier=tier.name,
            attribution=source.spec.attribution or (source.name if tier.spec.attribution else None),
            score=round(score, 4),
            text=text,
        )

    async def _hidden_versions(self) -> dict[str, list[int]]:
        """Only what is still in the index is filtered, so past revocations cost a search nothing."""
        view = self._fence.view
        if self._hidden[0] != (epoch := view.epoch):
            selectors = [tombstone.selector for tombstone in view.tombstones.open.values()]
            suspects = Selector(
                documents=tuple(document for selector in selectors for document in selector.documents),
                subjects=tuple(subject for selector in selectors for subject in selector.subjects),
            )
            hidden = defaultdict(list)
            for version, provenance in await self._platform.ledger.run(catalog.unservable, suspects):
                if view.blocking(provenance) or version.state in (State.REPLACED, State.ABANDONED):
                    hidden[version.datastore].append(version.id)
            self._hidden = (epoch, hidden)
        return self._hidden[1]
