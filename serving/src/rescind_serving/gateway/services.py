"""What the routes work with."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from rescind.fence import Fence, acknowledged
from rescind.generation import Generator
from rescind.ingestion import Ingested, Upload
from rescind.platform import Platform
from rescind.resources import Datastore
from rescind.retrieval import Retriever


@dataclass(frozen=True)
class Services:
    platform: Platform
    fence: Fence
    retriever: Retriever
    engine: Callable[[str], Generator]
    ingest: Callable[[str, Sequence[Upload]], Awaitable[list[Ingested]]]

    async def in_force(self, epoch: int) -> None:
        """Return when every process that still serves knows of a change."""
        await acknowledged(self.platform.ledger, epoch, self.platform.settings.lease_seconds * 2)

    async def warm(self) -> None:
        """Return when a search would be answered at once."""
        for collection in list(self.fence.view.collections.values()):
            if self.fence.view.find(Datastore, collection.datastore):
                await self.retriever.warm(collection)
