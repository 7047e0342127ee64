"""The Edge index as other processes reach it."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

from rescind import rpc
from rescind.index.interface import Index


class _Forwarder:
    def __init__(self, socket: Path) -> None:
        self._client = rpc.Client(socket, "index")

    def __getattr__(self, method: str) -> Callable[..., Awaitable[Any]]:
        return partial(self._client.call, method)

    async def aclose(self) -> None:
        self._client.close()


def connect(socket: Path) -> Index:
    return cast(Index, _Forwarder(socket))
