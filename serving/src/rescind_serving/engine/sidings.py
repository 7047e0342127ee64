"""Probes fill an idle engine, and clear out of it when answers come.

vLLM's priority only orders its queue. A probe that is running would keep its place, and slow every step.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

AFTER_ALL_ANSWERS = 1 << 20
MOST_ON_A_CPU, MOST_ON_A_GPU = 64, 256
"""Requests in one step."""
BESIDE_ANSWERS = 1
QUIET_SECONDS = 30


class Sidings:
    def __init__(self, width: int) -> None:
        self._width, self._busy_until = width, 0.0
        self._running: list[asyncio.Timeout] = []
        self._entering, self._freed = asyncio.Lock(), asyncio.Event()

    def give_way(self) -> None:
        """Those that are ended start again later, from the same seed."""
        self._busy_until = time.monotonic() + QUIET_SECONDS
        for probe in self._running[BESIDE_ANSWERS:]:
            if not probe.expired():
                probe.reschedule(0)

    async def run[T](self, work: Callable[[], Awaitable[T]]) -> T:
        while True:
            await self._room()
            try:
                async with asyncio.timeout(None) as probe:
                    self._running.append(probe)
                    try:
                        return await work()
                    finally:
                        self._running.remove(probe)
                        self._freed.set()
            except TimeoutError:
                if not probe.expired():
                    raise

    async def _room(self) -> None:
        async with self._entering:
            while len(self._running) >= (BESIDE_ANSWERS if time.monotonic() < self._busy_until else self._width):
                self._freed.clear()
                await self._freed.wait()
