"""On one machine, gateways accept connections from one shared socket, with no proxy in front.

That saves each request and each token a hop, and a frozen gateway takes no new connections.
"""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import uvicorn
from starlette.types import ASGIApp

from rescind.applications import KEEP_ALIVE_SECONDS


class Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the process's signals are its host's


def server(app: ASGIApp) -> Server:
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=0,
    )
    return Server(config)


def listen(host: str, port: int) -> socket.socket:
    listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def share(listener: socket.socket, path: Path) -> NoReturn:
    """Give the listening socket to each process that connects at this path."""
    with socket.create_server(str(path), family=socket.AF_UNIX) as door:
        door.setblocking(False)
        while True:
            caller, _ = await asyncio.get_running_loop().sock_accept(door)
            with caller, suppress(OSError):
                socket.send_fds(caller, [b"\0"], [listener.fileno()])


def borrow(path: str) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as door:
        door.connect(path)
        _, (descriptor,), *_ = socket.recv_fds(door, 1, 1)
    return socket.socket(fileno=descriptor)
