"""The driver: it follows the ledger, and queues whatever each change may affect."""

import asyncio
import logging
from typing import NoReturn, Self

from rescind.adapters import standing
from rescind.errors import describe
from rescind.fence import View, reap
from rescind.ledger import Topic, Transaction, changes, resources
from rescind.ledger.mirrors import Key
from rescind.ledger.tombstones import Stage
from rescind.platform import Platform
from rescind.resources import Adapter, Audit, Model, Revocation, Source, Tenant, conditions
from rescind.revocation.blocking import HEAD_START_SECONDS
from rescind.values import now
from rescind_operator.queue import Again, WorkQueue
from rescind_operator.reconcilers import RECONCILERS, Context, Host, dependants, model, revocation
from rescind_operator.serve_config import Serving

POLL_SECONDS = 1.0

logger = logging.getLogger(__name__)


class Driver:
    def __init__(self, platform: Platform, serving: Serving, host: Host) -> None:
        self.context = Context(platform, View(), serving, host)
        self.queue = WorkQueue(self._reconcile)
        self.trouble: str | None = None
        """Why it is not following the ledger."""
        self._platform = platform
        self._tasks: list[asyncio.Task[NoReturn]] = []

    async def start(self) -> Self:
        await self._platform.ledger.run(_retry_engines)
        await self._start_over()
        relays = (self._relay(topic) for topic in (Topic.ACKNOWLEDGED, Topic.JOB_ENDED))
        self._tasks = [asyncio.create_task(loop) for loop in (self._follow(), *relays)]
        return self

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.queue.aclose()

    async def _reconcile(self, key: Key) -> Again | None:
        kind, name = key
        again = await RECONCILERS[kind](name, self.context)
        self.context.host.show(key)
        return again

    async def _start_over(self) -> None:
        await self._platform.journal.compare()
        everything, view = await self._platform.ledger.run(changes.since, 0), View()
        view.apply(everything)
        self.context.view = view
        for name in await self._platform.ledger.run(_unfinished):
            self.queue.add((Revocation.__name__, name))
        for stored in everything.stored:
            self.queue.add((stored.resource.kind, stored.resource.name))

    async def _follow(self) -> NoReturn:
        bell = self._platform.ledger.bell(Topic.RESOURCES)
        while True:
            seen = bell.rings
            try:
                # After an outage the ledger may be a copy that lacks commits.
                await (self._start_over() if self.trouble else self._catch_up())
                self.trouble = None
            except Exception as error:
                if not self.trouble:
                    logger.warning("The operator lost the ledger: %s", describe(error))
                self.trouble = describe(error)
            await bell.wait(seen, POLL_SECONDS)
            await asyncio.sleep(HEAD_START_SECONDS)

    async def _catch_up(self) -> None:
        view = self.context.view
        news = await self._platform.ledger.run(changes.since, view.epoch)
        if news.epoch < view.epoch:
            return await self._start_over()
        changed = {
            (stored.resource.kind, stored.resource.name)
            for stored in news.stored
            if stored.deleted or view.find(type(stored.resource), stored.resource.name) != stored.resource
        }
        view.apply(news)
        for tombstone in news.stones:
            self.queue.add((Revocation.__name__, tombstone.name))
        affected = [
            *((stored.resource.kind, stored.resource.name) for stored in news.stored),
            *dependants(changed, view),
        ]
        for selector in (tombstone.selector for tombstone in news.stones):
            owned = (
                [s.name for s in view.listed(Source) if s.spec.tenant in selector.tenants] if selector.tenants else []
            )
            affected += [(Source.__name__, name) for name in (*selector.sources, *owned)]
            affected += [(Tenant.__name__, name) for name in selector.tenants]
            affected += [(Model.__name__, one.name) for one in view.listed(Model) if selector.weights]
        sources = {name for kind, name in affected if kind == Source.__name__}  # new documents touch theirs
        affected += [(Adapter.__name__, builds.adapter) for builds in news.adapters]
        for adapter in view.listed(Adapter) if news.stones or sources else ():
            has_news = any(stone.stage == Stage.WITHDRAWN or stone.selector.tenants for stone in news.stones)
            is_bound = any(stone in news.stones for stone in standing.blocks(view, adapter))
            if has_news or is_bound or sources.intersection(adapter.spec.sources):
                affected.append((Adapter.__name__, adapter.name))
        if news.adapters or news.stones:
            affected += [(Audit.__name__, one.name) for one in view.listed(Audit)]
        for key in dict.fromkeys(affected):
            self.queue.add(key)
        return None

    async def _relay(self, topic: Topic) -> NoReturn:
        bell, seen = self._platform.ledger.bell(topic), 0
        while True:
            seen = await bell.wait(seen, None)
            self.queue.wake(topic)


class LocalDriver(Driver):
    """On one machine, where engines end with the operator, and it can see for itself that a process is gone."""

    def __init__(self, platform: Platform, serving: Serving) -> None:
        super().__init__(platform, serving, Host())

    async def start(self) -> Self:
        await reap(self._platform.ledger)
        await self._platform.ledger.run(_forget_engines)
        await super().start()
        await model.deploy(self.context)
        self._tasks.append(asyncio.create_task(self._keep_reaping()))
        return self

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


def _retry_engines(tx: Transaction) -> None:
    """Whatever made an engine fail may have been put right with this start."""
    for resource in resources.listed(tx, Model):
        if resource.status.retry_after:
            resource.status.retry_after = now()
            resources.record_status(tx, Model, resource.name, resource.status, publish=True)


def _forget_engines(tx: Transaction) -> None:
    """What the ledger says of a Model was true of engines that ended with the last run."""
    for resource in resources.listed(tx, Model):
        resource.status.record(conditions.READY, False, conditions.STARTING, "Starting the engine.")
        resource.status.retry_after = resource.status.set_aside = None
        resources.record_status(tx, Model, resource.name, resource.status, publish=True)
