"""Changing a Datastore's embedding model: fill a spare collection while the active one serves, then swap the two.

It goes in turns, in the lane of erasures. So an erasure never waits long, and it cleans the spare collection too.
"""

import time
from collections.abc import Sequence

import numpy as np

from rescind import rebuild
from rescind.embedding import Encoders
from rescind.fence import Fence
from rescind.index import SENTINEL, point_ids, version_of
from rescind.ingestion import indexing
from rescind.ledger import Transaction, catalog, collections, jobs, resources
from rescind.ledger.catalog import Opened
from rescind.ledger.collections import Collection
from rescind.platform import Platform
from rescind.reading import passages_of
from rescind.resources import Datastore, Source
from rescind.resources.content import Embedding

TURN_SECONDS = 120
STEP_CHUNKS = 256


class Reembedder:
    def __init__(self, platform: Platform, fence: Fence, encoders: Encoders) -> None:
        self._platform, self._fence, self._encoders = platform, fence, encoders

    async def advance(self, name: str) -> None:
        """One turn, after which it queues the next."""
        platform, ledger = self._platform, self._platform.ledger
        await rebuild.reunite(platform, name)
        stored, active = await ledger.run(resources.get, Datastore, name), await ledger.run(collections.require, name)
        assert stored, "a collection is made for a Datastore, and that is never forgotten"
        if (wanted := stored.resource.spec.embedding) == active.embedding:
            return await rebuild.drop_spare(platform, name)
        spare = await self._spare(name, wanted)
        if not await self._fill(active, spare, time.monotonic() + TURN_SECONDS):
            return await ledger.run(jobs.add, jobs.Kind.REEMBED, name)
        spare = await rebuild.prune_spare(platform, spare)  # which also builds its graph, before it must serve
        await self._fill(active, spare)
        _, reserved = await ledger.run(collections.reserve, active, 0)
        async with rebuild.holding_commits(ledger, reserved):
            await self._fill(active, spare)
            await ledger.run(collections.swap, reserved, spare)
        await rebuild.drop_spare(platform, name)

    async def _spare(self, name: str, wanted: Embedding) -> Collection:
        ledger, index = self._platform.ledger, self._platform.index
        spare = await ledger.run(collections.spare, name)
        if spare and spare.embedding == wanted and spare.name in await index.collections():
            return spare
        dimensions = (await self._encoders.embedder(wanted)).dimensions
        await rebuild.drop_spare(self._platform, name)
        spare = await ledger.run(collections.new_spare, name, dimensions, wanted)
        await index.create(spare.name, await ledger.run(rebuild.layout, spare))
        return spare

    async def _fill(self, active: Collection, spare: Collection, until: float | None = None) -> bool:
        """False if its time ran out first, or an erasure is waiting."""
        ledger, index = self._platform.ledger, self._platform.index
        committed = dict(await rebuild.committed(ledger, active.datastore))
        lacking = np.setdiff1d(point_ids(list(committed.items())), np.append(await index.ids(spare.name), SENTINEL))
        versions = np.unique(version_of(lacking)).tolist()
        while versions:
            step = [versions.pop()]
            while versions and sum(committed[version] for version in step) < STEP_CHUNKS:
                step.append(versions.pop())
            await self._embed(spare, step)
            if versions and until and (time.monotonic() > until or await ledger.run(jobs.is_due, jobs.Kind.ERASE)):
                return False
        return True

    async def _embed(self, spare: Collection, versions: Sequence[int]) -> None:
        """Blocked documents too, as a block can be lifted."""
        platform = self._platform
        with self._fence.hold() as hold:
            hold.is_undecided = True
            opened, sources = await platform.ledger.run(_open, versions)
            stored = await passages_of(platform, opened)
            whole = [
                indexing.Indexable(one.version.id, one.key, sources[one.version.source], one.details, passages)
                for one in opened
                if len(passages := stored[one.version.id].passages) == one.version.chunks
            ]
            points = await indexing.points(spare, whole, self._encoders, platform.digest_key)
            await platform.index.write(spare.name, points)


def _open(tx: Transaction, versions: Sequence[int]) -> tuple[list[Opened], dict[str, int]]:
    opened = catalog.open_versions(tx, versions)
    stored = (resources.get(tx, Source, name) for name in {one.version.source for one in opened})
    return opened, {one.resource.name: one.id for one in stored if one}
