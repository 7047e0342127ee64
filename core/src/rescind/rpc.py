"""Calls between the processes of one machine, over a Unix socket in a folder that only their user can enter.

Values are pickled, so both ends trust each other as they would inside one process.
"""

import asyncio
import itertools
import pickle
import struct
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, cast

from rescind.errors import Unavailable, presentable

LENGTH = struct.Struct("<I")


class Connection(asyncio.Protocol):
    def __init__(self, received: Callable[[Connection, Any], None], lost: Callable[[], None] | None = None) -> None:
        self._received, self._lost = received, lost
        self._buffer = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        if self._lost:
            self._lost()

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        while len(self._buffer) >= LENGTH.size:
            end = LENGTH.size + LENGTH.unpack_from(self._buffer)[0]
            if len(self._buffer) < end:
                return
            message = pickle.loads(self._buffer[LENGTH.size : end])
            del self._buffer[:end]
            self._received(self, message)

    def send(self, message: Any) -> None:
        if not self.transport.is_closing():
            data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
            self.transport.write(LENGTH.pack(len(data)) + data)


async def serve(path: Path, handle: Callable[..., Awaitable[Any]]) -> asyncio.Server:
    running: set[asyncio.Task[None]] = set()

    async def answer(connection: Connection, call: int, arguments: tuple[Any, ...]) -> None:
        try:
            connection.send((call, None, await handle(*arguments)))
        except Exception as error:
            connection.send((call, presentable(error), None))

    def received(connection: Connection, message: Any) -> None:
        task = asyncio.create_task(answer(connection, *message))
        running.add(task)
        task.add_done_callback(running.discard)

    return await asyncio.get_running_loop().create_unix_server(lambda: Connection(received), path)


async def serve_methods(path: Path, target: object) -> asyncio.Server:
    """Each call names one of the target's async methods."""
    return await serve(path, lambda method, *args: getattr(target, method)(*args))


class Client:
    """Connects when first used, and again after the other process has restarted."""

    def __init__(self, path: Path, peer: str) -> None:
        self._path, self._peer = path, peer
        self._connection: Connection | None = None
        self._connecting = asyncio.Lock()
        self._calls: dict[int, asyncio.Future[Any]] = {}
        self._numbers = itertools.count()

    async def call(self, *arguments: Any) -> Any:
        connection = self._connection or await self._connect()
        number = next(self._numbers)
        self._calls[number] = reply = asyncio.get_running_loop().create_future()
        try:
            connection.send((number, arguments))
            return await reply
        finally:
            del self._calls[number]

    def close(self) -> None:
        if self._connection:
            self._connection.transport.close()

    async def _connect(self) -> Connection:
        async with self._connecting:
            if not self._connection:
                try:
                    _, connection = await asyncio.get_running_loop().create_unix_connection(
                        lambda: Connection(self._received, self._lost), str(self._path)
                    )
                except OSError:
                    raise self._unreachable() from None
                if connection.transport.is_closing():
                    raise self._unreachable()
                self._connection = connection
            return self._connection

    def _received(self, _: Connection, message: Any) -> None:
        number, error, value = message
        if (reply := self._calls.get(number)) and not reply.done():
            reply.set_exception(error) if error else reply.set_result(value)

    def _lost(self) -> None:
        self._connection = None
        for reply in self._calls.values():
            if not reply.done():
                reply.set_exception(self._unreachable())

    def _unreachable(self) -> Unavailable:
        return Unavailable(f"The {self._peer} cannot be reached. Try again shortly.")
