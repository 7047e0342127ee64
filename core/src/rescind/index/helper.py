"""A child process for work that holds the GIL. It yields the processor to searches, and ends with its parent."""

import asyncio
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, cast

from rescind import processes
from rescind.errors import Unavailable, presentable

NICENESS = 10


class Helper:
    """One piece of work at a time, in order. A process pool would leave semaphores behind each time it was killed."""

    def __init__(self, first: Callable[[], None]) -> None:
        self._thread = ThreadPoolExecutor(1, "helper")
        self._thread.submit(self._start)
        self._thread.submit(self._call, first, ())

    async def run[T](self, work: Callable[..., T], *args: Any) -> T:
        return cast(T, await asyncio.get_running_loop().run_in_executor(self._thread, self._call, work, args))

    def close(self) -> None:
        self._thread.submit(self._stop)
        self._thread.shutdown()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            self._process.start()

    def _stop(self) -> None:
        self._process.kill()
        self._process.join()

    def _call(self, work: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        try:
            self._pipe.send((work, args))
            error, result = self._pipe.recv()
        except EOFError, OSError:
            self._stop()
            self._start()
            raise Unavailable("The index's helper process was lost, perhaps for lack of memory.") from None
        if error:
            raise error
        return result


def _serve(pipe: Connection) -> None:
    processes.end_with_parent()
    os.nice(NICENESS)
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            work, args = pipe.recv()
            try:
                pipe.send((None, work(*args)))
            except Exception as error:
                pipe.send((presentable(error), None))
