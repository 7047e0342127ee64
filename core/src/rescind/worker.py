"""All that the worker does: ingestion as it is asked, and the jobs in the ledger."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Concatenate, Protocol, Self

from rescind import jobs, rebuild
from rescind.adapters import making
from rescind.audits.running import Auditor
from rescind.embedding import Encoders
from rescind.exports.desk import Desk
from rescind.exports.manifest import Order
from rescind.exports.writing import Part
from rescind.fence import Fence
from rescind.generation import Generator
from rescind.ingestion import Estimate, Ingested, Ingestor, Upload, syncing
from rescind.ingestion.copying import Copy
from rescind.knn.building import Builder
from rescind.ledger import collections, parts, remnants, resources
from rescind.ledger.jobs import FOR_ADAPTERS, Kind
from rescind.platform import Platform
from rescind.reembedding import Reembedder
from rescind.resources import Datastore, Source
from rescind.retrieval import Retriever
from rescind.revocation import lineage, suppressing
from rescind.revocation.erasure import Eraser


class Asking(Protocol):
    """Calls one of the worker's methods, in whichever process it is."""

    async def __call__[**P, T](
        self, method: Callable[Concatenate[Worker, P], Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> T: ...


class Worker:
    def __init__(
        self,
        platform: Platform,
        fence: Fence,
        encoders: Encoders,
        run: syncing.Runner,
        make: making.Runner,
        engine: Callable[[str], Generator],
    ) -> None:
        self._make, self._builder = make, Builder(platform, fence, engine)
        self._platform, self._fence, self._encoders, self._run = platform, fence, encoders, run
        self.ingestor = Ingestor(platform, fence, encoders)
        self._auditor, self._desk = Auditor(platform, fence, engine), Desk(platform, fence)
        self._eraser = Eraser(platform, fence, Retriever(platform, fence, encoders))

    def start(self) -> Self:
        handlers: dict[Kind, jobs.Handler] = {
            Kind.ERASE: self._eraser.erase,
            Kind.TIDY: jobs.each(self._tidy),
            Kind.INSPECT: jobs.each(self._inspect),
            Kind.REEMBED: jobs.each(Reembedder(self._platform, self._fence, self._encoders).advance),
            Kind.TOKENS: jobs.each(self._builder.advance),
            Kind.GUARD: jobs.each(partial(lineage.guard, self._platform, self._fence)),
            Kind.AUDIT: jobs.each(self._auditor.advance),
            Kind.PREPARE: jobs.each(self._prepare),
            Kind.SYNC: jobs.each(lambda name: syncing.sync(self._platform, name, self._run)),
            **{kind: partial(self._make, kind) for kind in (*FOR_ADAPTERS, Kind.SUPPRESS)},
        }
        self._jobs = asyncio.create_task(jobs.work(self._platform.ledger, self._fence.holder.id, handlers))
        return self

    async def aclose(self) -> None:
        self._jobs.cancel()
        await asyncio.gather(self._jobs, return_exceptions=True)
        await self._fence.aclose()

    async def ingest(self, source: str, uploads: Sequence[Upload]) -> list[Ingested]:
        return await self.ingestor.ingest(source, uploads)

    async def estimate(self, source: str, uploads: Sequence[Upload]) -> Estimate:
        return await self.ingestor.estimate(source, uploads)

    async def copy(self, source: str, copies: Sequence[Copy]) -> list[Ingested]:
        return await self.ingestor.copy(source, copies)

    async def sync_failures(self, source: Source) -> list[Ingested]:
        return await syncing.failures(self._platform, source)

    async def begin_export(self, order: Order) -> int:
        return await self._desk.begin(order)

    async def export(self, id: int) -> Part:
        return await self._desk.next(id)

    async def _tidy(self, datastore: str) -> None:
        await rebuild.rebuild(self._platform, datastore)

    async def _inspect(self, datastore: str) -> None:
        platform = self._platform
        await platform.ledger.run(remnants.sweep)
        if await platform.ledger.run(suppressing.sweep):
            await platform.vault.remove_strays(parts.LAYERS)
        await rebuild.reunite(platform, datastore)
        if await rebuild.is_due(platform, datastore):
            spare = await platform.ledger.run(collections.spare, datastore)
            if spare and spare.name in await platform.index.collections():  # if restored, it may have erased vectors
                await rebuild.prune_spare(platform, spare)
                await platform.ledger.run(collections.follow_spec, datastore)
            await self._tidy(datastore)

    async def _prepare(self, name: str) -> None:
        """Fetches the Datastore's models, in a lane where that holds up no erasure, and makes its collection."""
        ledger = self._platform.ledger
        if (datastore := await ledger.run(resources.find, Datastore, name)) is None:
            return
        embedder = await self._encoders.embedder(datastore.spec.embedding)
        if not await ledger.run(collections.get, name):
            planned = await ledger.run(collections.planned, name, embedder.dimensions, datastore.spec.embedding)
            await self._platform.index.create(planned.name, await ledger.run(rebuild.layout, planned))
            await ledger.run(collections.add, planned)
        await ledger.run(collections.follow_spec, name)
        if datastore.spec.reranker:
            await self._encoders.cross_encoder(datastore.spec.reranker)
