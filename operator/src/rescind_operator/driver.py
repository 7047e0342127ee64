"""The local driver: it follows the ledger, and queues whatever each change may affect."""

import asyncio
import logging
from typing import NoReturn, Self

from rescind.errors import describe
from rescind.fence import View, reap
from rescind.ledger import Topic, Transaction, changes, resources
from rescind.platform import Platform
from rescind.resources import Model, Revocation, RevocationPolicy, Source, Tenant, conditions
from rescind_operator.queue import Again, Key, WorkQueue
from rescind_operator.reconcilers import DEPENDANTS, RECONCILERS, Context, model, revocation
from rescind_operator.serve_config import Serving

POLL_SECONDS = 1.0
BLOCK_SECONDS = 0.05

logger = logging.getLogger(__name__)


class LocalDriver:
    def __init__(self, platform: Platform, serving: Serving) -> None:
        self._platform = platform
        self._context = Context(platform, View(), serving)
        self._queue = WorkQueue(self._reconcile)
        self._tasks: list[asyncio.Task[NoReturn]] = []

    async def start(self) -> Self:
        await reap(self._platform.ledger)
        await self._platform.ledger.run(_forget_engines)
        await self._start_over()
        await model.deploy(self._context)
        relays = (self._relay(topic) for topic in (Topic.ACKNOWLEDGED, Topic.JOB_ENDED))
        self._tasks = [asyncio.create_task(loop) for loop in (self._follow(), self._keep_reaping(), *relays)]
        return self

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._queue.aclose()

    async def _reconcile(self, key: Key) -> Again | None:
        kind, name = key
        return await RECONCILERS[kind](name, self._context)

    async def _start_over(self) -> None:
        await self._platform.journal.compare()
        everything, view = await self._platform.ledger.run(changes.since, 0), View()
        view.apply(everything)
        self._context.view = view
        for name in await self._platform.ledger.run(_unfinished):
            self._queue.add((Revocation.__name__, name))
        for stored in everything.stored:
            self._queue.add((stored.resource.kind, stored.resource.name))

    async def _follow(self) -> NoReturn:
        bell, in_step = self._platform.ledger.bell(Topic.RESOURCES), True
        while True:
            seen = bell.rings
            try:
                # After an outage the ledger may be a copy that lacks commits.
                await (self._catch_up() if in_step else self._start_over())
                in_step = True
            except Exception as error:
                if in_step:
                    logger.warning("The operator lost the ledger: %s", describe(error))
                in_step = False
            await bell.wait(seen, POLL_SECONDS)

    async def _catch_up(self) -> None:
        view = self._context.view
        news = await self._platform.ledger.run(changes.since, view.epoch)
        if news.epoch < view.epoch:
            return await self._start_over()
        view.apply(news)
        for tombstone in news.stones:
            self._queue.add((Revocation.__name__, tombstone.name))
        affected = [(stored.resource.kind, stored.resource.name) for stored in news.stored]
        for kind in {stored.resource.kind for stored in news.stored}:
            affected += [(r.kind, r.name) for dependant in DEPENDANTS.get(kind, ()) for r in view.listed(dependant)]
            if kind == RevocationPolicy.__name__:  # a hold may have ended
                affected += [(Revocation.__name__, name) for name in view.tombstones.open]
        for selector in (tombstone.selector for tombstone in news.stones):
            owned = (
                [s.name for s in view.listed(Source) if s.spec.tenant in selector.tenants] if selector.tenants else []
            )
            affected += [(Source.__name__, name) for name in (*selector.sources, *owned)]
            affected += [(Tenant.__name__, name) for name in selector.tenants]
            affected += [(Model.__name__, name) for name in selector.models]
        for key in dict.fromkeys(affected):  # a block goes ahead of the statuses that follow from it
            asyncio.get_running_loop().call_later(BLOCK_SECONDS if news.stones else 0, self._queue.add, key)
        return None

    async def _relay(self, topic: Topic) -> NoReturn:
        bell, seen = self._platform.ledger.bell(topic), 0
        while True:
            seen = await bell.wait(seen, None)
            self._queue.wake(topic)

    async def _keep_reaping(self) -> NoReturn:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:
                await reap(self._platform.ledger)
            except Exception as error:
                logger.debug("Leases could not be reaped: %s", describe(error))


def _unfinished(tx: Transaction) -> list[str]:
    everything = resources.listed(tx, Revocation, deleted_too=True)
    return [resource.name for resource in everything if not revocation.is_finished(resource.status)]


def _forget_engines(tx: Transaction) -> None:
    """What the ledger says of a Model was true of engines that ended with the last run."""
    for resource in resources.listed(tx, Model):
        resource.status.record(conditions.READY, False, conditions.STARTING, "Starting the engine.")
        resources.record_status(tx, Model, resource.name, resource.status, publish=True)
