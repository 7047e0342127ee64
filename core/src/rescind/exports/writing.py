"""One export, a shard at a time. The ledger knows of each document before a byte of it is handed out."""

import asyncio
import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from rescind.errors import Invalid, Revoked
from rescind.exports import eligibility, files
from rescind.exports.eligibility import Cause
from rescind.exports.manifest import ATTRIBUTION, CARD, MANIFEST, TYPE, Manifest, Order, Shard, Stage
from rescind.exports.sieve import Sieve
from rescind.fence import Fence, Hold
from rescind.ledger import Transaction, catalog, exports, outbox
from rescind.ledger.catalog import Opened
from rescind.ledger.exports import Export
from rescind.ledger.transaction import new_id
from rescind.passages import joined
from rescind.platform import Platform
from rescind.provenance import Provenance, Selector
from rescind.reading import PAGE_VERSIONS, first_page, passages_of
from rescind.receipts import issuing
from rescind.resources import Datastore, LicenseTier, Source
from rescind.retrieval.hits import described
from rescind.values import now

SHARD_CHARACTERS, SHARD_DOCUMENTS = 8_000_000, 10_000


@dataclass(frozen=True)
class Part:
    files: dict[str, bytes]
    """Each is to be added to the end of the file of that name."""
    seen: int
    is_last: bool = False
    depends_on: Sequence[Provenance] = ()


@dataclass
class Batch:
    rows: list[files.Row] = field(default_factory=list)
    versions: list[int] = field(default_factory=list)
    read: int = 0


class Writer:
    def __init__(self, platform: Platform, fence: Fence, order: Order) -> None:
        self._platform, self._fence, self._order = platform, fence, order
        self._removed, self._extractors, self._drawn_on = Counter[Cause](), Counter[str](), set[str]()
        self._shards, self._digests, self._credits = list[Shard](), dict[str, str](), hashlib.sha256()
        self._after, self._characters, self._barred, self._mark = 0, 0, dict[str, set[str]](), object()
        self._waiting: list[int] = []

    async def begin(self) -> Export:
        platform, order = self._platform, self._order
        self._cut_off = self._known = await self._catch_up()
        within = await platform.ledger.run(exports.within_parents)
        view, self._tiers, sources, words = self._fence.view, self._chosen_tiers(), list[str](), 0
        for source in (
            [view.require(Source, name) for name in {*order.sources}] if order.sources else view.listed(Source)
        ):
            documents, chunks = await platform.ledger.run(catalog.totals, source.name)
            if cause := eligibility.of_source(view, source, self._tiers, within):
                self._removed[cause] += documents
            elif documents and (datastore := view.find(Datastore, source.spec.datastore, deleted_too=True)):
                sources, words = [*sources, source.name], words + chunks * datastore.spec.chunking.tokens
        if not sources:
            raise self._empty()
        self._sieve = Sieve(order, words, platform.digest_key)
        if order.quality:
            await self._sieve.learn(platform, self._fence, order.quality)
        self._export = Export(id=new_id(), name=order.name, began=now(), tiers=self._tiers, sources=sorted(sources))
        await platform.ledger.run(exports.put, self._export)
        await platform.journal.settle()
        return self._export

    async def next(self) -> Part:
        with self._fence.hold() as hold:
            known, batch = await self._check(), Batch()
            while batch.read < SHARD_CHARACTERS and len(batch.rows) < SHARD_DOCUMENTS and await self._more():
                await self._take(hold, batch)
                await hold.cleared()
            if not (batch.rows or await self._more()):
                return await self._finish()
            await self._platform.ledger.run(exports.add, self._export.id, batch.versions, self._known)
            self._known = known
            made = await asyncio.to_thread(self._shard, batch.rows) if batch.rows else {}
            await hold.cleared()
            return Part(made, self._extractors.total() + self._removed.total(), depends_on=tuple(hold.depends_on))

    async def is_overtaken(self) -> bool:
        is_learned = any(map(self._fence.view.blocking, self._sieve.learned_from))
        return is_learned or await self._platform.ledger.run(exports.is_overtaken, self._export.id, self._known)

    async def _catch_up(self) -> int:
        await self._fence.current(await self._platform.ledger.run(Transaction.epoch))
        return self._fence.view.epoch

    def _chosen_tiers(self) -> list[str]:
        view, name = self._fence.view, self._order.up_to
        tiers = view.tiers.for_weights(view.require(LicenseTier, name) if name else None)
        if name and name not in tiers:
            raise Invalid(f'Tier "{name}" may not be in weights. These may: {", ".join(view.tiers.for_weights(None))}.')
        return tiers

    async def _check(self) -> int:
        known, view = await self._catch_up(), self._fence.view
        if await self.is_overtaken():
            raise Revoked(exports.OVERTAKEN)
        sources = [view.require(Source, name) for name in self._export.sources]
        within = (
            await self._platform.ledger.run(exports.within_parents)
            if any(one.spec.derived_from for one in sources)
            else {}
        )
        if self._chosen_tiers() != self._tiers or any(
            eligibility.of_source(view, one, self._tiers, within) for one in sources
        ):
            raise Invalid("The tiers, or the rights to a Source, changed during the export. Run it again.")
        if self._mark is not (mark := view.stones_mark):
            self._barred, self._mark = await self._platform.ledger.run(exports.barred_texts), mark
        return known

    async def _more(self) -> bool:
        if not self._waiting:
            sources = Selector(sources=tuple(self._export.sources))
            self._waiting = await self._platform.ledger.run(
                catalog.live_page, self._after, PAGE_VERSIONS * 10, sources, until=self._cut_off
            )
            self._after = max(self._waiting, default=self._after)
        return bool(self._waiting)

    async def _take(self, hold: Hold, batch: Batch) -> None:
        hold.is_undecided = True
        opened, self._waiting = await first_page(self._platform, self._waiting)
        view = self._fence.view
        causes = [eligibility.of_document(view, one, self._tiers, self._barred) for one in opened]
        self._removed.update(filter(None, causes))
        opened = [one for one, cause in zip(opened, causes, strict=True) if not cause]
        hold.depend(one.provenance for one in opened)
        hold.is_undecided = False
        stored = await passages_of(self._platform, opened)
        whole = [one for one in opened if len(stored[one.version.id].passages) == one.version.chunks > 0]
        self._removed[Cause.UNREADABLE] += len(opened) - len(whole)
        rows = [self._row(one, joined(stored[one.version.id].passages)) for one in whole]
        labels = ["\n".join((row["title"], row["url"], row["attribution"])) for row in rows]
        sifted = await asyncio.to_thread(self._sieve.sift, [row["text"] for row in rows], labels)
        for one, row, left in zip(whole, rows, sifted, strict=True):
            batch.read += len(row["text"])
            if isinstance(left, Cause):
                self._removed[left] += 1
            else:
                batch.rows.append(row | {"text": left})
                batch.versions.append(one.version.id)
                self._extractors[one.details.read_by] += 1

    def _row(self, opened: Opened, text: str) -> files.Row:
        view = self._fence.view
        return files.row(described(view, view.require(Source, opened.version.source), opened), text)

    def _shard(self, rows: list[files.Row]) -> dict[str, bytes]:
        name, format = f"data/train-{len(self._shards):05}.{self._order.format}", self._order.format
        data, credits = files.shard(rows, format), files.credits(rows)
        self._shards.append(Shard(file=name, documents=[row["document"] for row in rows]))
        self._digests[name] = hashlib.sha256(data).hexdigest()
        self._credits.update(credits)
        self._drawn_on.update(row["source"] for row in rows)
        self._characters += sum(len(row["text"]) for row in rows)
        return {name: data, ATTRIBUTION: credits}

    async def _finish(self) -> Part:
        if not self._shards:
            raise self._empty()
        ledger, kept, seen = self._platform.ledger, self._extractors.total(), self._sieve.seen
        left = considered = kept + self._removed.total()
        manifest = Manifest(
            name=self._order.name,
            installation=(await ledger.run(outbox.head)).installation,
            finished=now(),
            tiers=self._tiers,
            sources={name: self._fence.view.require(Source, name).spec.license for name in sorted(self._drawn_on)},
            considered=considered,
            funnel=[
                Stage(removes=one, removed=self._removed[one], left=(left := left - self._removed[one]))
                for one in Cause
            ],
            repeated_paragraphs=seen.paragraphs_cut if seen else 0,
            characters=self._characters,
            extractors=dict(self._extractors),
            thresholds=self._sieve.thresholds,
            shards=self._shards,
        )
        card, ended = files.card(manifest), {"finished": manifest.finished, "sources": [*manifest.sources]}
        digests = self._digests | {ATTRIBUTION: self._credits.hexdigest(), CARD: hashlib.sha256(card).hexdigest()}
        await ledger.run(exports.finish, self._export.model_copy(update={**ended, "documents": kept}), self._known)
        await self._platform.journal.settle()
        envelope = await ledger.run(issuing.attest, TYPE, digests, manifest)
        return Part({CARD: card, MANIFEST: envelope.encode()}, considered, is_last=True)

    def _empty(self) -> Invalid:
        causes = "; ".join(f"{self._removed[one]:,} {one}" for one in Cause if self._removed[one])
        return Invalid(f"No document may be exported. {f'Left out: {causes}.' if causes else 'There are none.'}")
