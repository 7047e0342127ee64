"""The SQLite ledger as other processes reach it.

One process owns the file, so no reader can hold off the checkpoint that erases keys, and no frozen one can hold a lock.
"""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, cast

from rescind import rpc
from rescind.errors import Unavailable
from rescind.ledger.access import POLL_SECONDS, Bell, Ledger
from rescind.ledger.transaction import Topic, Transaction

LISTEN_SECONDS = 60


async def serve(ledger: Ledger, socket: Path) -> asyncio.Server:
    async def handle(subject: Any, args: Any, kwargs: Any) -> Any:
        if isinstance(subject, Topic):
            return await ledger.bell(subject).wait(*args)
        return await ledger.run(subject, *args, **kwargs)

    return await rpc.serve(socket, handle)


class RemoteLedger:
    def __init__(self, socket: Path) -> None:
        self._client = rpc.Client(socket, "ledger")
        self._bells: dict[Topic, Bell] = {}
        self._listeners: list[asyncio.Task[None]] = []

    async def run[**P, T](
        self, operation: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return cast(T, await self._client.call(operation, args, kwargs))

    def bell(self, topic: Topic) -> Bell:
        if topic not in self._bells:
            self._bells[topic] = Bell()
            self._listeners.append(asyncio.create_task(self._listen(topic)))
        return self._bells[topic]

    async def aclose(self) -> None:
        for listener in self._listeners:
            listener.cancel()
        self._client.close()

    async def _listen(self, topic: Topic) -> None:
        seen = -1
        while True:
            try:
                seen = await self._client.call(topic, (seen, LISTEN_SECONDS), {})
                self._bells[topic].ring()
            except Unavailable:
                seen = -1
                await asyncio.sleep(POLL_SECONDS)
