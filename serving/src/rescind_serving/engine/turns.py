"""Fairness among adapters. With its slots full, vLLM passes over a request for another adapter, whatever its priority,
for as long as requests keep coming for those that it has.
"""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

PATIENCE_SECONDS = 5.0


class Turns:
    def __init__(self, slots: int) -> None:
        self._slots, self._users = slots, Counter[int]()
        self._waiting: dict[asyncio.Event, float] = {}
        """Those that vLLM has not begun, oldest first."""

    @asynccontextmanager
    async def taken(self, weights: int) -> AsyncIterator[Callable[[], None]]:
        """Holds a new request back while an earlier one is overdue. Call what it yields at the first output."""
        for earlier, since in [*self._waiting.items()]:
            if len(self._users) > self._slots and time.monotonic() - since > PATIENCE_SECONDS:
                await earlier.wait()
        begun = asyncio.Event()

        def begin() -> None:
            self._waiting.pop(begun, None)
            begun.set()

        self._waiting[begun] = time.monotonic()
        self._users[weights] += 1
        try:
            yield begin
        finally:
            begin()
            self._users -= Counter([weights])
