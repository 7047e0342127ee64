"""What every process needs of the ledger: to run an operation, and to hear that something changed."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import Concatenate, Protocol

from rescind.ledger.transaction import Topic, Transaction

POLL_SECONDS = 0.5

__all__ = ["Bell", "Ledger", "Topic", "until"]


class Bell:
    """Note `rings` before you look, and wait with that count, so that a ring in between is not lost."""

    def __init__(self) -> None:
        self.rings = 0
        self._rung = asyncio.Event()

    def ring(self) -> None:
        self.rings += 1
        self._rung.set()
        self._rung = asyncio.Event()

    async def wait(self, seen: int, seconds: float | None) -> int:
        if self.rings == seen:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._rung.wait()
        return self.rings


class Ledger(Protocol):
    async def run[**P, T](
        self, operation: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T: ...

    def bell(self, topic: Topic) -> Bell: ...

    async def aclose(self) -> None: ...


async def until[T](bell: Bell, look: Callable[[], Awaitable[T]], good: Callable[[T], object], seconds: float) -> T:
    """Look at each ring, with polling behind it. Return the first good result, or the last one when time is up."""
    end = time.monotonic() + seconds
    while True:
        seen = bell.rings
        result = await look()
        left = end - time.monotonic()
        if good(result) or left <= 0:
            return result
        await bell.wait(seen, min(left, POLL_SECONDS))
