"""The exports that are under way in the worker. Each lasts as long as its client keeps asking."""

import asyncio

from rescind.errors import NotFound
from rescind.exports.manifest import Order
from rescind.exports.writing import Part, Writer
from rescind.fence import Fence
from rescind.platform import Platform

IDLE_SECONDS = 300


class Desk:
    def __init__(self, platform: Platform, fence: Fence) -> None:
        self._platform, self._fence = platform, fence
        self._idle: dict[int, tuple[Writer, asyncio.TimerHandle]] = {}
        fence.before_wipe.append(self._drop_overtaken)

    async def begin(self, order: Order) -> int:
        writer = Writer(self._platform, self._fence, order)
        self._keep(id := (await writer.begin()).id, writer)
        return id

    async def next(self, id: int) -> Part:
        if (writer := self._take(id)) is None:
            raise NotFound("This export was ended by a Revocation, a restart or a long pause. Run it again.")
        part = await writer.next()
        if not part.is_last:
            self._keep(id, writer)
        return part

    def _keep(self, id: int, writer: Writer) -> None:
        self._idle[id] = writer, asyncio.get_running_loop().call_later(IDLE_SECONDS, self._take, id)

    def _take(self, id: int) -> Writer | None:
        if id not in self._idle:
            return None
        writer, timer = self._idle.pop(id)
        timer.cancel()
        return writer

    async def _drop_overtaken(self) -> None:
        """Its filter of repeats and its classifier derive from documents."""
        for id, (writer, _) in list(self._idle.items()):
            if await writer.is_overtaken():
                self._take(id)
