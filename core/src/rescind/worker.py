"""All that the worker does: ingestion as it is asked, and the jobs in the ledger."""

import asyncio
from typing import Self

from rescind import jobs, rebuild
from rescind.embedding import Embedders
from rescind.fence import Fence
from rescind.ingestion import Ingestor
from rescind.ledger import collections, resources
from rescind.ledger.jobs import Kind
from rescind.platform import Platform
from rescind.resources import Datastore
from rescind.retrieval import Retriever
from rescind.revocation.erasure import Eraser


class Worker:
    def __init__(self, platform: Platform, fence: Fence, embedders: Embedders) -> None:
        self._platform, self._fence, self._embedders = platform, fence, embedders
        self.ingest = Ingestor(platform, fence, embedders).ingest
        self._eraser = Eraser(platform, fence, Retriever(platform, fence, embedders))

    def start(self) -> Self:
        handlers = {
            Kind.ERASE: self._eraser.erase,
            Kind.TIDY: jobs.each(self._tidy),
            Kind.INSPECT: jobs.each(self._inspect),
            Kind.PREPARE: jobs.each(self._prepare),
        }
        self._jobs = asyncio.create_task(jobs.work(self._platform.ledger, self._fence.holder.id, handlers))
        return self

    async def aclose(self) -> None:
        self._jobs.cancel()
        await asyncio.gather(self._jobs, return_exceptions=True)
        await self._fence.aclose()

    async def _tidy(self, datastore: str) -> None:
        await rebuild.rebuild(self._platform, datastore)

    async def _inspect(self, datastore: str) -> None:
        if await rebuild.is_due(self._platform, datastore):
            await self._tidy(datastore)

    async def _prepare(self, name: str) -> None:
        ledger = self._platform.ledger
        datastore = await ledger.run(resources.find, Datastore, name)
        if datastore and not await ledger.run(collections.get, name):
            embedder = await self._embedders.get(datastore.spec.embedding)
            planned = await ledger.run(collections.planned, name, embedder.dimensions, datastore.spec.embedding)
            await self._platform.index.create(planned.name, await ledger.run(rebuild.layout, planned))
            await ledger.run(collections.add, planned)
