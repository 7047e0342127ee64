"""What the routes work with."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from rescind.fence import Fence, acknowledged
from rescind.generation import Generator
from rescind.guards.registry import Copyable, Registries
from rescind.guards.tally import Tally
from rescind.platform import Platform
from rescind.resources import Datastore
from rescind.resources.content import UNKNOWN_EMBEDDING
from rescind.retrieval import Retriever
from rescind.worker import Asking
from rescind_serving.gateway.throttle import Throttle


@dataclass(frozen=True)
class Services:
    platform: Platform
    fence: Fence
    retriever: Retriever
    engine: Callable[[str], Generator]
    worker: Asking
    throttle: Throttle = field(default_factory=Throttle)

    @cached_property
    def registries(self) -> Registries:
        return Registries(self.platform, self.fence)

    @cached_property
    def copyable(self) -> Copyable:
        return Copyable(self.platform, self.fence)

    @cached_property
    def tally(self) -> Tally:
        return Tally(self.platform.ledger)

    async def in_force(self, epoch: int) -> None:
        """Return when every process that still serves knows of a change."""
        await acknowledged(self.platform.ledger, epoch, self.platform.settings.lease_seconds * 2)

    async def settle(self, epoch: int) -> None:
        """The same for a change that, once the caller was told of it, must also survive a restore of the ledger."""
        await asyncio.gather(self.in_force(epoch), self.platform.journal.settle())

    async def warm(self) -> None:
        """Return when a search or a question would be answered at once."""
        await self.registries.protected.current()
        for collection in list(self.fence.view.collections.values()):
            if self.fence.view.find(Datastore, collection.datastore) and collection.embedding != UNKNOWN_EMBEDDING:
                await self.retriever.warm(collection)
