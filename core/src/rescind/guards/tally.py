"""Counts findings and retrieved context into the ledger, once a second at most, so that no answer waits for it."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence

from rescind.errors import describe
from rescind.guards.verdicts import Finding
from rescind.ledger import Ledger, tallies
from rescind.retrieval import Hit

PAUSE_SECONDS = 1

logger = logging.getLogger(__name__)


class Tally:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._due = ledger, Counter[tallies.Key]()
        self._writing: set[asyncio.Task[None]] = set()

    def add(self, model: str, findings: Sequence[Finding]) -> None:
        for one in findings:
            self._count((tallies.FINDINGS, model, one.guard, one.cause, one.action), 1)

    def supplied(self, model: str, hits: Sequence[Hit]) -> None:
        for hit in hits:
            self._count((tallies.SUPPLIES, model, hit.source), len(hit.text))

    def _count(self, key: tallies.Key, count: int) -> None:
        if not self._due:
            asyncio.get_running_loop().call_later(PAUSE_SECONDS, self._begin)
        self._due[key] += count

    def _begin(self) -> None:
        self._writing = {task for task in self._writing if not task.done()}
        self._writing.add(asyncio.create_task(self._write(dict(self._due))))
        self._due.clear()

    async def _write(self, due: dict[tallies.Key, int]) -> None:
        try:
            await self._ledger.run(tallies.add, due)
        except Exception as error:
            logger.warning("Some counts were lost: %s", describe(error))
