"""The one retrying work queue. A key is reconciled by one task at a time, and again if it changed meanwhile."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, field

from rescind.errors import describe
from rescind.ledger import Bell, Topic
from rescind.ledger.mirrors import Key
from rescind.resources import Revocation

FIRST_PAUSE = 0.1
LONGEST_PAUSE = 10.0
MOST_AT_ONCE = 2
"""Of keys other than Revocations, so that those never queue for the ledger or the API server behind thousands."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Again:
    """When a reconciler wants to run next, if its resource does not change first."""

    seconds: float
    wake_on: Topic | None = None


@dataclass
class Item:
    bell: Bell = field(default_factory=Bell)
    wake_on: Topic | None = None
    task: asyncio.Task[None] | None = None


class WorkQueue:
    def __init__(self, reconcile: Callable[[Key], Awaitable[Again | None]], logs_names: bool = True) -> None:
        """A name that has not passed admission may hold a subject's id."""
        self._reconcile, self._logs_names = reconcile, logs_names
        self._items: dict[Key, Item] = {}
        self._is_closed = False
        self._turns = asyncio.Semaphore(MOST_AT_ONCE)
        self._wakes = dict.fromkeys(Topic, 0)

    def add(self, key: Key) -> None:
        if item := self._items.get(key):
            item.bell.ring()
        elif not self._is_closed:
            item = self._items[key] = Item()
            item.task = asyncio.create_task(self._drive(key, item))

    def wake(self, topic: Topic) -> None:
        self._wakes[topic] += 1
        for item in self._items.values():
            if item.wake_on == topic:
                item.bell.ring()

    async def aclose(self) -> None:
        self._is_closed = True
        tasks = [item.task for item in self._items.values() if item.task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _drive(self, key: Key, item: Item) -> None:
        pause = FIRST_PAUSE
        while True:
            try:
                async with nullcontext() if key[0] == Revocation.__name__ else self._turns:
                    seen, wakes, item.wake_on = item.bell.rings, dict(self._wakes), None
                    again, pause = await self._reconcile(key), FIRST_PAUSE
            except Exception as error:
                label = f'{key[0]} "{key[1]}"' if self._logs_names else f"A {key[0]}"
                logger.warning("%s will be tried again: %s", label, describe(error))
                again, pause = Again(pause), min(pause * 2, LONGEST_PAUSE)
            if again is None and item.bell.rings == seen:
                del self._items[key]
                return
            if again and not (again.wake_on and self._wakes[again.wake_on] != wakes[again.wake_on]):
                item.wake_on = again.wake_on
                await item.bell.wait(seen, again.seconds)
