"""Counts findings into the ledger, once a second at most, so that no answer waits for it."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence

from rescind.errors import describe
from rescind.guards.verdicts import Finding
from rescind.ledger import Ledger, tallies

PAUSE_SECONDS = 1

logger = logging.getLogger(__name__)


class Tally:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._due = ledger, Counter[tallies.Key]()
        self._writing: set[asyncio.Task[None]] = set()

    def add(self, model: str, findings: Sequence[Finding]) -> None:
        if findings and not self._due:
            asyncio.get_running_loop().call_later(PAUSE_SECONDS, self._begin)
        self._due.update((model, one.guard, one.cause, one.action) for one in findings)

    def _begin(self) -> None:
        self._writing = {task for task in self._writing if not task.done()}
        self._writing.add(asyncio.create_task(self._write(dict(self._due))))
        self._due.clear()

    async def _write(self, due: dict[tallies.Key, int]) -> None:
        try:
            await self._ledger.run(tallies.add, due)
        except Exception as error:
            logger.warning("Some of the guards' findings were not counted: %s", describe(error))
