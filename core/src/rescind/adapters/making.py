"""The worker's jobs for adapters, as they run in a process of their own."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from rescind.adapters import importing, standing, training
from rescind.adapters.workshop import Outdated, Workshop
from rescind.fence import Fence
from rescind.jobs import Handler, each
from rescind.ledger import Transaction, jobs
from rescind.ledger.jobs import Kind
from rescind.platform import Platform
from rescind.resources import Adapter

TURN_SECONDS = 600
"""After this long, a training lets others in its lane have a turn when its stage ends."""
QUIET_SECONDS = 2
QUIET_ROUNDS = 30

Runner = Callable[[Kind, list[str]], Awaitable[dict[str, str]]]
"""Runs `Maker.work` somewhere."""


@dataclass(frozen=True)
class Maker:
    platform: Platform
    fence: Fence
    learners: training.Learners
    convert: importing.Converter
    suppress: Handler
    """Unlearning layers are trained in the same kind of process."""

    async def work(self, kind: Kind, names: list[str]) -> dict[str, str]:
        """Returns an error for each that must be tried again."""
        return await (self.suppress if kind == Kind.SUPPRESS else each(lambda name: self._work(kind, name)))(names)

    async def _work(self, kind: Kind, name: str) -> None:
        until = time.monotonic() + TURN_SECONDS
        while adapter := await self._admitted(name):
            if kind == Kind.TRAIN:
                await self._wait_for_quiet(adapter)
            try:
                async with Workshop.open(self.platform, self.fence, adapter, kind == Kind.COMPARE) as shop:
                    if kind == Kind.COMPARE:
                        await training.compare_with_retrain(shop, self.learners)
                    elif adapter.spec.import_:
                        await importing.take_in(shop, self.convert)
                    else:
                        await training.train(shop, self.learners, until)
                return
            except Outdated:
                await asyncio.sleep(0.1)
            except training.TurnIsOver:
                pass
            if time.monotonic() > until:
                return await self.platform.ledger.run(jobs.add, kind, name)

    async def _admitted(self, name: str) -> Adapter | None:
        await self.fence.current(await self.platform.ledger.run(Transaction.epoch))
        adapter = self.fence.view.find(Adapter, name)
        return adapter if adapter and not standing.bar(self.fence.view, adapter) else None

    async def _wait_for_quiet(self, adapter: Adapter) -> None:
        """An ingestion comes in batches, each of which would start the training again. A replay does not wait."""
        last = None
        for _ in range(0 if standing.blocks(self.fence.view, adapter) else QUIET_ROUNDS):
            if last == (last := await standing.stamp(self.platform.ledger, self.fence.view, adapter)):
                return
            await asyncio.sleep(QUIET_SECONDS)
