"""From files to live documents, a batch at a time. Plain text is never anywhere but in this process's memory."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from rescind import sealing
from rescind.embedding import Encoders
from rescind.errors import Invalid, Revoked, Unavailable
from rescind.fence import Fence, Hold
from rescind.index import Point
from rescind.ingestion import copying, indexing
from rescind.ingestion.documents import Document, Incoming, Reader, failed
from rescind.ingestion.storing import store
from rescind.ingestion.uploads import Estimate, Ingested, Upload
from rescind.ledger import Topic, collections, fingerprints, jobs, retiring, until, writing
from rescind.ledger.collections import Collection
from rescind.platform import Platform
from rescind.provenance import Provenance, document_name
from rescind.resources import Datastore, Source

PREPARE_SECONDS = 120
AT_ONCE, AT_ONCE_FOR_ONE_OWNER = 4, 2
BATCH_CHUNKS = 512
CHUNK_FINGERPRINT_BYTES = 1000
SAMPLE_CHUNKS = 48
POINT_OVERHEAD_BYTES, TERM_BYTES = 300, 16


class Ingestor:
    def __init__(self, platform: Platform, fence: Fence, encoders: Encoders) -> None:
        self._platform, self._fence, self._encoders = platform, fence, encoders
        self._turns = asyncio.Semaphore(AT_ONCE)
        self._own_turns = defaultdict[str | None, asyncio.Semaphore](lambda: asyncio.Semaphore(AT_ONCE_FOR_ONE_OWNER))
        self._running: set[asyncio.Future[Any]] = set()

    async def ingest(self, source: str, uploads: Sequence[Upload]) -> list[Ingested]:
        """Returns when the documents are searchable. A caller that goes away does not leave them half written."""
        for known_by in ([one.origin or one.filename for one in uploads], [one.id for one in uploads if one.id]):
            if len(set(known_by)) < len(known_by):
                raise Invalid("Two files in this request have the same origin or id. Give each its own.")
        results: list[Ingested] = []
        await self._to_the_end(self.take(source, map(Incoming.of, uploads), results.append, is_in_memory=True))
        return results

    async def take(
        self, name: str, files: Iterable[Incoming], report: Callable[[Ingested], None], is_in_memory: bool = False
    ) -> None:
        """Files that are read as they go leave an erasure its turn between any two batches."""
        async with self._turn(name) as (reader, _):
            with self._fence.hold() as rest:
                rest.is_undecided = is_in_memory
                stream = (one for file in files for one in reader.read(file))
                is_last = False
                while not is_last:
                    with self._fence.hold() as hold:
                        # Until the ledger has said which documents these are, they may be any: every erasure waits.
                        hold.is_undecided = True
                        batch, is_last = await asyncio.to_thread(_next_batch, stream)
                        rest.is_undecided &= not is_last
                        for result in await self._write(hold, reader.source, batch):
                            report(result)
                        del batch
            if reader.contents:
                await self._platform.ledger.run(retiring.all_but, name, reader.contents)

    async def copy(self, name: str, copies: Sequence[copying.Copy]) -> list[Ingested]:
        """Put documents that another Source has into this one too. Each stays one document, to be revoked as one."""

        async def work() -> list[Ingested]:
            results = []
            async with self._turn(name) as (reader, _):
                for one in copies:
                    with self._fence.hold() as hold:
                        document = await copying.document(self._platform, hold, reader.source, one)
                        results += await self._write(hold, reader.source, [document])
            return results

        return await self._to_the_end(work())

    async def estimate(self, name: str, uploads: Sequence[Upload]) -> Estimate:
        """Reads everything, embeds a sample, and stores nothing."""
        async with self._turn(name) as (reader, collection):
            with self._fence.hold() as hold:
                hold.is_undecided, began = True, time.perf_counter()
                read = await asyncio.to_thread(lambda: [one for u in uploads for one in reader.read(Incoming.of(u))])
                documents, reading = [one for one in read if isinstance(one, Document)], time.perf_counter() - began
                passages = [(one.draft.details, passage) for one in documents for passage in one.passages]
                sample = random.Random(0).sample(passages, min(len(passages), SAMPLE_CHUNKS))
                trial = [indexing.Indexable(1, bytes(32), 0, details, [passage]) for details, passage in sample]
                points = await indexing.points(collection, trial, self._encoders, bytes(32))
        scale = len(passages) / max(len(sample), 1)
        return Estimate(
            documents=len(documents),
            chunks=len(passages),
            seconds=reading + (time.perf_counter() - began - reading) * scale,
            index_bytes=int(sum(map(_stored_bytes, points)) * scale)
            + sum(len(one.fingerprints or b"") for one in documents),
            failed=[one for one in read if isinstance(one, Ingested) and one.error],
        )

    async def _to_the_end[T](self, work: Awaitable[T]) -> T:
        task = asyncio.ensure_future(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return await asyncio.shield(task)

    @asynccontextmanager
    async def _turn(self, name: str) -> AsyncIterator[tuple[Reader, Collection]]:
        """No owner can take all the turns."""
        source, _ = await self._admit(name)
        async with self._own_turns[source.spec.tenant], self._turns:
            source, datastore = await self._admit(name)
            collection = await self._collection(datastore)
            tokenize = (await self._encoders.embedder(collection.embedding)).tokenize
            view, key = self._fence.view, self._platform.digest_key
            yield (
                Reader(source, view.licenses(source), view.tiers, key, datastore.spec.chunking.tokens, tokenize),
                collection,
            )

    async def _admit(self, name: str) -> tuple[Source, Datastore]:
        await self._fence.current()
        view = self._fence.view
        source = view.require(Source, name)
        if tombstone := view.blocking(Provenance(source.name, source.spec.tenant)):
            raise Revoked(
                f'{source} was revoked by Revocation "{tombstone.name}", and takes no more documents. '
                "For a new grant of rights, apply a new Source that lists that Revocation under spec.supersedes."
            )
        if missing := view.missing_parents(source):
            raise Invalid(f'{source} derives from Source "{missing[0]}", which does not exist. Apply that first.')
        tier = view.tiers.of(*view.licenses(source))
        if "datastore" not in tier.spec.allows and not source.spec.protected:
            raise Invalid(f'{source}: licence "{source.spec.license}" is {tier.name}, which may not enter a datastore.')
        return source, view.require(Datastore, source.spec.datastore)

    async def _collection(self, datastore: Datastore) -> Collection:
        """A Datastore that was applied a moment ago may still be fetching its embedding model."""
        ledger = self._platform.ledger

        async def look() -> Collection | str | None:
            if collection := await ledger.run(collections.get, datastore.name):
                return collection
            job = await ledger.run(jobs.get, jobs.Kind.PREPARE, datastore.name)
            return job.error if job else None

        found = await until(ledger.bell(Topic.JOB_ENDED), look, bool, PREPARE_SECONDS)
        if isinstance(found, Collection):
            return found
        raise Unavailable(f"{datastore} is not ready. {found or 'Its embedding model is still being fetched.'}")

    async def _write(self, hold: Hold, source: Source, batch: Sequence[Document | Ingested]) -> list[Ingested]:
        documents = [one for one in batch if isinstance(one, Document)]
        drafts, source_id = [document.draft for document in documents], self._fence.view.id_of(source)
        begun = await self._platform.ledger.run(writing.begin, source, self._fence.holder.id, drafts) if drafts else []
        pending = [(d, p) for d, p in zip(documents, begun, strict=True) if isinstance(p, writing.Pending)]
        hold.depend(start.provenance for _, start in pending)
        hold.is_undecided = False
        ours = [
            indexing.Indexable(p.version, p.key, source_id, d.draft.details, d.passages, d.embedded) for d, p in pending
        ]

        async def points(collection: Collection) -> list[Point]:
            return await indexing.points(collection, ours, self._encoders, self._platform.digest_key)

        try:
            if source.spec.protected:
                sealed = {p.version: sealing.seal(p.key, d.fingerprints or b"", fingerprints.PLACE) for d, p in pending}
                await self._platform.ledger.run(fingerprints.add, sealed)
            counts = {one.version: len(one.passages) for one in ours}
            refused = await store(self._platform, source, counts, points) if ours else {}
        except BaseException:
            await self._abandon([one.version for one in ours])
            raise
        outcomes = (_outcome(document, start, refused) for document, start in zip(documents, begun, strict=True))
        return [next(outcomes) if isinstance(one, Document) else one for one in batch]

    async def _abandon(self, versions: list[int]) -> None:
        while True:
            try:
                return await self._platform.ledger.run(writing.abandon, versions)
            except Unavailable:
                await asyncio.sleep(1)


def _next_batch(stream: Iterator[Document | Ingested]) -> tuple[list[Document | Ingested], bool]:
    batch, chunks, origins = list[Document | Ingested](), 0, set[str]()
    for one in stream:
        if isinstance(one, Document) and one.draft.origin in origins:
            one = failed(one.label, Invalid("another file has the same id"))
        origins.update([one.draft.origin] if isinstance(one, Document) else ())
        batch.append(one)
        size = (
            len(one.passages) + len(one.fingerprints or b"") // CHUNK_FINGERPRINT_BYTES
            if isinstance(one, Document)
            else 0
        )
        if (chunks := chunks + max(size, 1)) >= BATCH_CHUNKS:
            return batch, False
    return batch, True


def _stored_bytes(point: Point) -> int:
    terms = len(point.terms.ids) + len(point.tags)
    return point.dense.nbytes + len(point.text) * 4 // 3 + terms * TERM_BYTES + POINT_OVERHEAD_BYTES


def _outcome(
    document: Document,
    start: writing.Refused | writing.Unchanged | writing.Pending,
    refused: dict[int, writing.Refused],
) -> Ingested:
    match refused.get(start.version, start) if isinstance(start, writing.Pending) else start:
        case writing.Refused(revocation, still_served):
            cause = f'Revocation "{revocation}" covers it'
            if still_served:
                cause += f", but not the copy that is already served. Revoke that too: {document_name(still_served)}"
            return failed(document.label, Revoked(cause))
        case writing.Unchanged(version):
            result, id, chunks = "unchanged", version.document, version.chunks
        case writing.Pending(provenance=provenance, replaces=replaces):
            result, id, chunks = "replaced" if replaces else "added", provenance.document or 0, len(document.passages)
    return document.label.model_copy(update={"result": result, "document": document_name(id), "chunks": chunks})
