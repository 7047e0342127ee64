"""Callers that arrive while some work is under way share its next run."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence


class Batches[T, R]:
    """Each item goes into a run that begins after it was given. `work` returns a result or an error for each."""

    def __init__(self, work: Callable[[list[T]], Awaitable[Sequence[R | Exception]]], most: int | None = None) -> None:
        self._work, self._most = work, most
        self._waiting: list[tuple[T, asyncio.Future[R]]] = []
        self._running: asyncio.Task[None] | None = None

    async def __call__(self, item: T) -> R:
        result: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, result))
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._run())
        return await result

    async def _run(self) -> None:
        while waiting := [(item, result) for item, result in self._waiting if not result.cancelled()]:
            taken = waiting[: self._most]
            self._waiting = waiting[len(taken) :]
            try:
                outcomes = await self._work([item for item, _ in taken])
            except Exception as error:
                outcomes = [error] * len(taken)
            for (_, result), outcome in zip(taken, outcomes, strict=True):
                if not result.cancelled():
                    result.set_exception(outcome) if isinstance(outcome, Exception) else result.set_result(outcome)
