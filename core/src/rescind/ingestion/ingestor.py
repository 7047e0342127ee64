"""One batch of uploads, from bytes to live documents. Plain text is never anywhere but in this process's memory."""

import asyncio
import os
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import PurePath
from typing import TypeVar

from rescind import anonymity, limits, sealing, text
from rescind.embedding import Embedder, Embedders
from rescind.errors import Invalid, RescindError, Revoked, TooLarge, Unavailable
from rescind.fence import Fence
from rescind.index import MOST_CHUNKS, Point, point_ids, salted
from rescind.index.terms import TermCoder
from rescind.ingestion.chunking import Chunk, chunks
from rescind.ingestion.storing import store
from rescind.ingestion.uploads import Ingested, Upload
from rescind.ledger import Topic, collections, jobs, until, writing
from rescind.ledger.catalog import Details
from rescind.ledger.collections import Collection
from rescind.platform import Platform
from rescind.provenance import Provenance, document_name, normal_subject
from rescind.resources import Datastore, Source

T = TypeVar("T")
U = TypeVar("U")

PREPARE_SECONDS = 120
BATCHES_AT_ONCE = 3


@dataclass
class Document:
    upload: Upload
    draft: writing.Draft
    chunks: list[Chunk]


class Ingestor:
    def __init__(self, platform: Platform, fence: Fence, embedders: Embedders) -> None:
        self._platform, self._fence, self._embedders = platform, fence, embedders
        self._threads = ThreadPoolExecutor(len(os.sched_getaffinity(0)), "embed", os.nice, (10,))
        self._batches = asyncio.Semaphore(BATCHES_AT_ONCE)
        self._running: set[asyncio.Task[list[Ingested]]] = set()

    async def ingest(self, source: str, uploads: Sequence[Upload]) -> list[Ingested]:
        """Returns when the documents are searchable. A caller that goes away does not leave them half written."""
        async with self._batches:
            task = asyncio.create_task(self._ingest(source, uploads))
            self._running.add(task)
            task.add_done_callback(self._running.discard)
            return await asyncio.shield(task)

    async def _ingest(self, name: str, uploads: Sequence[Upload]) -> list[Ingested]:
        if len({upload.origin or upload.filename for upload in uploads}) < len(uploads):
            raise Invalid("Two files in this request have the same origin. Give each its own filename or origin.")
        source, datastore = await self._admit(name)
        collection = await self._collection(datastore)
        embedder = await self._embedders.get(collection.embedding)
        tier = self._fence.view.tiers.of(source.spec.license).name

        def read(upload: Upload) -> Document | Ingested:
            try:
                return self._read(upload, source, tier, datastore.spec.chunking.tokens, embedder)
            except (Invalid, TooLarge) as error:
                return _failed(upload, error)

        with self._fence.hold() as hold:
            # Until the ledger has said which documents these are, they may be any: every erasure waits.
            hold.is_undecided = True
            results = await self._map(read, uploads)
            documents = [result for result in results if isinstance(result, Document)]
            drafts = [document.draft for document in documents]
            begun = await self._platform.ledger.run(writing.begin, source, self._fence.holder.id, drafts)
            pending = [(d, p) for d, p in zip(documents, begun, strict=True) if isinstance(p, writing.Pending)]
            hold.depend(start.provenance for _, start in pending)
            hold.is_undecided = False
            try:
                refused = await self._store(source, collection, embedder, pending) if pending else {}
            except BaseException:
                await self._abandon([p.version for _, p in pending])
                raise
        outcomes = (_outcome(document, start, refused) for document, start in zip(documents, begun, strict=True))
        return [next(outcomes) if isinstance(result, Document) else result for result in results]

    async def _admit(self, name: str) -> tuple[Source, Datastore]:
        await self._fence.current()
        view = self._fence.view
        source = view.require(Source, name)
        if tombstone := view.blocking(Provenance(source.name, source.spec.tenant)):
            raise Revoked(
                f'{source} was revoked by Revocation "{tombstone.name}", and takes no more documents. '
                "For a new grant of rights, apply a new Source that lists that Revocation under spec.supersedes."
            )
        tier = view.tiers.of(source.spec.license)
        if "datastore" not in tier.spec.allows:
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

    def _read(self, upload: Upload, source: Source, tier: str, budget: int, embedder: Embedder) -> Document:
        if PurePath(upload.filename).suffix.lower() not in text.SUFFIXES:
            raise Invalid(f"only text and Markdown can be read ({', '.join(text.SUFFIXES)})")
        if len(upload.content) > limits.FILE_BYTES:
            raise TooLarge(limits.FILE_TOO_LARGE)
        body, key = text.decode(upload.content), self._platform.digest_key
        pieces = list(chunks(body, budget, embedder.tokenize))
        if not pieces:
            raise Invalid("it has no text")
        if len(pieces) > MOST_CHUNKS:
            raise TooLarge(f"it makes more than {MOST_CHUNKS:,} chunks. Split it")
        subjects = sorted({normal_subject(subject) for subject in upload.subjects})
        draft = writing.Draft(
            digest=sealing.digest(key, "text", " ".join(unicodedata.normalize("NFKC", body).split())),
            origin=sealing.digest(key, "origin", f"{source.name}/{upload.origin or upload.filename}"),
            name=sealing.digest(key, "filename", upload.filename),
            subjects=tuple(anonymity.subject_digest(key, subject) for subject in subjects),
            details=Details(filename=upload.filename, subjects=subjects, license=source.spec.license, tier=tier),
        )
        return Document(upload, draft, pieces)

    async def _store(
        self,
        source: Source,
        collection: Collection,
        embedder: Embedder,
        pending: list[tuple[Document, writing.Pending]],
    ) -> dict[int, writing.Refused]:
        view = self._fence.view
        coder, source_id = TermCoder.of(self._platform.digest_key, collection.prefix), view.id_of(source)
        counts = {start.version: len(document.chunks) for document, start in pending}
        work = [(start, chunk) for document, start in pending for chunk in document.chunks]

        def point(item: tuple[int, tuple[writing.Pending, Chunk]]) -> Point:
            id, (start, chunk) = item
            dense, sealed = salted(embedder.embed(chunk.tokens)), sealing.seal(start.key, chunk.text.encode(), id)
            return Point(id, source_id, dense, coder.of_passage(chunk.text), sealed)

        points = await self._map(point, zip(point_ids(list(counts.items())).tolist(), work, strict=True))
        return await store(self._platform, source, counts, points)

    async def _abandon(self, versions: list[int]) -> None:
        while True:
            try:
                return await self._platform.ledger.run(writing.abandon, versions)
            except Unavailable:
                await asyncio.sleep(1)

    async def _map(self, function: Callable[[T], U], items: Iterable[T]) -> list[U]:
        return await asyncio.to_thread(lambda: list(self._threads.map(function, items)))


def _failed(upload: Upload, cause: RescindError) -> Ingested:
    return Ingested(filename=upload.filename, result="failed", error=str(cause), code=cause.code)


def _outcome(
    document: Document,
    start: writing.Refused | writing.Unchanged | writing.Pending,
    refused: dict[int, writing.Refused],
) -> Ingested:
    filename = document.upload.filename
    match refused.get(start.version, start) if isinstance(start, writing.Pending) else start:
        case writing.Refused(revocation, still_served):
            cause = f'Revocation "{revocation}" covers it'
            if still_served:
                cause += f", but not the copy that is already served. Revoke that too: {document_name(still_served)}"
            return _failed(document.upload, Revoked(cause))
        case writing.Unchanged(version):
            name = document_name(version.document)
            return Ingested(filename=filename, result="unchanged", document=name, chunks=version.chunks)
        case writing.Pending(provenance=provenance, replaces=replaces):
            name, count = document_name(provenance.document or 0), len(document.chunks)
            return Ingested(filename=filename, result="replaced" if replaces else "added", document=name, chunks=count)
