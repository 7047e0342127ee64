"""Hybrid search. The index is told what to leave out, and every hit is checked against the fence all the same."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean

from rescind.embedding import Encoders
from rescind.errors import RescindError
from rescind.fence import Fence, Hold
from rescind.filters import Filter
from rescind.index import SENTINEL, CollectionMissing, Search, version_of
from rescind.index.interface import Clause
from rescind.index.tags import TagCoder
from rescind.index.terms import TermCoder
from rescind.ledger import Transaction, catalog
from rescind.ledger.catalog import Opened, State
from rescind.ledger.collections import Collection
from rescind.passages import Passage
from rescind.platform import Platform
from rescind.provenance import Selector
from rescind.resources import Datastore, Source
from rescind.resources.content import Embedding, Reranker
from rescind.retrieval import fusion
from rescind.retrieval.duplicates import Shown
from rescind.retrieval.hits import Hit, hit

CANDIDATES = 50
MOST_CANDIDATES = 1000
"""How far a search looks when copies of the same passages fill its first ranks."""

Sources = Mapping[str, Sequence[int]]
"""For each Datastore, the ids of the Sources to search."""
Found = tuple[tuple[str, int], float]
"""A collection's name and a point's id, with its score."""


@dataclass(frozen=True)
class Query:
    text: str
    count: int
    earlier: str = ""
    """What was said before, on which a follow-up question may lean."""
    filters: Sequence[Filter] = ()
    reranks: bool = True


@dataclass(frozen=True)
class Candidate:
    opened: Opened
    point: int
    passage: Passage
    score: float


class Retriever:
    def __init__(self, platform: Platform, fence: Fence, encoders: Encoders) -> None:
        self._platform, self._fence, self.encoders = platform, fence, encoders
        self._coders: dict[str, tuple[TermCoder, TagCoder]] = {}
        self._hidden: tuple[int, dict[str, list[int]]] = (0, {})
        self._coming: dict[str, asyncio.Task[None]] = {}

    async def search(self, hold: Hold, query: Query, sources: Sources, reader: str | None = None) -> list[Hit]:
        """The hold comes to depend on every hit."""
        view = self._fence.view
        datastores = [found for name, ids in sources.items() if ids and (found := view.find(Datastore, name))]
        reranker = next((one.spec.reranker for one in datastores if one.spec.reranker and query.reranks), None)
        with self._fence.hold() as weighing:
            wanted = max(query.count, reranker.candidates if reranker else 0)
            try:
                candidates = await self._candidates(weighing, query, wanted, sources, reader)
            except CollectionMissing:
                await self._fence.current(await self._platform.ledger.run(Transaction.epoch))
                candidates = await self._candidates(weighing, query, wanted, sources, reader)
            if reranker and len(candidates) > 1:
                candidates = await self._reranked(query, candidates, reranker)
            chosen = [one for one in candidates if self.may_serve(one.opened, reader)][: query.count]
            hold.depend(one.opened.provenance for one in chosen)
            return [hit(self._fence.view, one.opened, one.point, one.passage, one.score) for one in chosen]

    async def warm(self, collection: Collection) -> None:
        await self.encoders.embedder(collection.embedding)
        await self._platform.index.read(collection.name, [SENTINEL])
        if reranker := self._fence.view.require(Datastore, collection.datastore).spec.reranker:
            with suppress(RescindError):  # the Datastore's status has it, and other Datastores can serve
                await self.encoders.cross_encoder(reranker)

    def may_serve(self, opened: Opened, reader: str | None = None) -> bool:
        view = self._fence.view
        is_served = opened.version.state == State.LIVE and view.find(Source, opened.version.source) is not None
        return is_served and not view.refusal(opened.provenance, reader)

    async def _candidates(
        self, hold: Hold, query: Query, count: int, sources: Sources, reader: str | None
    ) -> list[Candidate]:
        limit = max(count * 4, CANDIDATES)
        while True:
            ranked, shown, distinct = await self._rank(query, sources, limit), Shown(query.text), list[Candidate]()
            has_more, step = len(ranked) >= limit and limit < MOST_CANDIDATES, count
            while ranked and len(distinct) < count:
                opened = await self._open(hold, ranked[:step], reader)
                distinct += [one for one in opened if shown.admits(one.passage.headed(one.opened.details.title))]
                ranked, step = ranked[step:], step * 2
            if len(distinct) >= count or not has_more:
                return distinct[:count]
            limit = min(limit * 5, MOST_CANDIDATES)

    async def _rank(self, query: Query, sources: Sources, limit: int) -> list[Found]:
        """A follow-up is searched both alone and after what came before, as it may have changed the subject."""
        active, hidden = self._fence.view.collections, await self._hidden_versions()
        texts = [query.text, *([f"{query.earlier}\n{query.text}"] if query.earlier else [])]
        pooled: dict[tuple[str, bool, str], list[Found]] = defaultdict(list)
        for collection in [active[name] for name, ids in sources.items() if ids and name in active]:
            name, embedder = collection.datastore, await self.encoders.embedder(collection.embedding)
            self._prepare_for_change(collection)
            terms, tags = self._coders_of(collection)
            tagged = Clause("must", [*map(tags.of_filter, query.filters)]) if query.filters else None
            for text in texts:
                vector, scope = await embedder.query(text), (list(sources[name]), hidden.get(name, []))
                search = Search(vector, terms.of_query(text), *scope, limit, tagged)
                dense, sparse = await self._platform.index.search(collection.name, search)
                # Two models' scores are not on one scale.
                for key, ranking in (((text, True, collection.embedding.model), dense), ((text, False, ""), sparse)):
                    pooled[key] += [((collection.name, point), score) for point, score in ranking]
        stores = [self._fence.view.find(Datastore, name) for name, ids in sources.items() if ids]
        share = fmean([one.spec.dense_share for one in stores if one] or [0.5])
        weighted = [
            (found, (share if is_dense else 1 - share) / len(texts)) for (_, is_dense, _), found in pooled.items()
        ]
        return fusion.fuse(weighted, limit)

    async def _open(self, hold: Hold, found: list[Found], reader: str | None) -> list[Candidate]:
        """No key is kept between requests, so a destroyed key is gone from every process."""
        wanted: dict[str, list[int]] = defaultdict(list)
        for (collection, point), _ in found:
            wanted[collection].append(point)
        versions = list({version_of(point) for (_, point), _ in found})
        keys, reads = await asyncio.gather(
            self._platform.ledger.run(catalog.open_versions, versions),
            asyncio.gather(*(self._platform.index.texts(collection, points) for collection, points in wanted.items())),
        )
        sealed = {point: text for texts in reads for point, text in texts.items()}
        servable = {opened.version.id: opened for opened in keys if self.may_serve(opened, reader)}
        hold.depend(opened.provenance for opened in servable.values())
        return [
            Candidate(opened, point, Passage.unsealed(opened.key, sealed[point], point), score)
            for (_, point), score in found
            if (opened := servable.get(version_of(point))) and point in sealed
        ]

    async def _reranked(self, query: Query, candidates: list[Candidate], reranker: Reranker) -> list[Candidate]:
        read = candidates[: reranker.candidates]
        texts = [one.passage.headed(one.opened.details.title) for one in read]
        question = " ".join([query.earlier, query.text]).strip()
        judged = await (await self.encoders.cross_encoder(reranker)).scores(question, texts)
        scores = fusion.blend([one.score for one in candidates], judged)
        scored = [replace(one, score=score) for one, score in zip(candidates, scores, strict=True)]
        return sorted(scored, key=lambda one: -one.score)

    def _coders_of(self, collection: Collection) -> tuple[TermCoder, TagCoder]:
        key, prefix = self._platform.digest_key, collection.prefix
        if prefix not in self._coders:
            self._coders[prefix] = TermCoder.of(key, prefix), TagCoder(key, prefix)
        return self._coders[prefix]

    def _prepare_for_change(self, collection: Collection) -> None:
        """Load the model that the Datastore is changing to, so that no search waits for it after the change."""

        async def load(embedding: Embedding) -> None:
            with suppress(RescindError):
                await self.encoders.embedder(embedding)

        datastore = self._fence.view.find(Datastore, collection.datastore)
        if (
            datastore
            and (wanted := datastore.spec.embedding) != collection.embedding
            and str(wanted) not in self._coming
        ):
            self._coming[str(wanted)] = asyncio.create_task(load(wanted))

    async def _hidden_versions(self) -> dict[str, list[int]]:
        """Only what is still in the index is filtered, so past revocations cost a search nothing."""
        view = self._fence.view
        if self._hidden[0] != (epoch := view.epoch):
            selectors = [tombstone.selector for tombstone in view.tombstones.open.values()]
            suspects = Selector(
                documents=tuple(document for selector in selectors for document in selector.documents),
                subjects=tuple(subject for selector in selectors for subject in selector.subjects),
                licenses=tuple(license for selector in selectors for license in selector.licenses),
            )
            hidden = defaultdict(list)
            for version, provenance in await self._platform.ledger.run(catalog.unservable, suspects):
                if view.blocking(provenance) or version.state in (State.REPLACED, State.ABANDONED):
                    hidden[version.datastore].append(version.id)
            self._hidden = (epoch, hidden)
        return self._hidden[1]
