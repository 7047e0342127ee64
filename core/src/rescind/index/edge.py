"""Qdrant Edge, one shard for each collection, each in a process of its own.

Optimising, loading and closing a shard all hold the GIL. This way a rebuild stalls no search, and dropping a
collection ends the process that had its vectors in memory.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from rescind import files, rpc
from rescind.errors import RescindError, Unavailable
from rescind.index import residue, shard
from rescind.index.helper import Helper
from rescind.index.interface import CollectionMissing, Health, Ids, Layout, Point, Ranking, Search


@dataclass(frozen=True)
class Served:
    process: subprocess.Popen[bytes]
    client: rpc.Client


class EdgeIndex:
    def __init__(self, folder: Path) -> None:
        self._lock = files.own(folder)  # without its log, Edge takes no lock of its own
        self._folder, self._scratch, self._active = folder, folder / "scratch", folder / "collections"
        if self._scratch.exists():
            shutil.rmtree(self._scratch)
        self._scratch.mkdir()
        self._active.mkdir(exist_ok=True)
        self._sockets = tempfile.TemporaryDirectory(prefix="shards-")
        self._served: dict[str, Served] = {}
        self._starting: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._writing: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._helper = Helper(shard.warm_up)

    async def collections(self) -> list[str]:
        return os.listdir(self._active)

    async def create(self, name: str, layout: Layout) -> None:
        await self._build(name, shard.create, layout.dimensions)

    async def seed(self, name: str, layout: Layout, old: str, keep: Ids) -> None:
        async with self._writing[old]:
            if not (self._active / old).exists():
                raise CollectionMissing
            if is_clean := not (self._active / old / shard.UNFLUSHED).exists():
                copy = ["cp", "-r", "--reflink=auto", str(self._active / old), str(self._scratch / name)]
                if (await asyncio.to_thread(subprocess.run, copy, stderr=subprocess.DEVNULL)).returncode:
                    shutil.rmtree(self._scratch / name, ignore_errors=True)
                    raise Unavailable(
                        "The collection could not be copied. A rebuild needs twice its size in free space."
                    )
        await (self._build(name, shard.prune, keep) if is_clean else self.create(name, layout))

    async def drop(self, name: str) -> None:
        async with self._writing[name], self._starting[name]:
            if (self._active / name).exists():
                (self._active / name).rename(self._scratch / name)
            await self._stop(name)
            if (self._scratch / name).exists():
                await self._helper.run(shutil.rmtree, self._scratch / name)
            for folder in (self._active, self._scratch):
                await asyncio.to_thread(files.sync, folder)

    async def health(self, name: str) -> Health:
        return cast(Health, await self._call(name, "health"))

    async def conform(self, name: str, layout: Layout) -> bool:
        """Nobody else can change a shard."""
        return True

    async def write(self, name: str, points: Sequence[Point]) -> None:
        async with self._writing[name]:
            await self._call(name, "write", points)

    async def search(self, name: str, search: Search) -> tuple[Ranking, Ranking]:
        return cast(tuple[Ranking, Ranking], await self._call(name, "search", search))

    async def read(self, name: str, ids: Sequence[int]) -> list[Point]:
        return cast(list[Point], await self._call(name, "read", ids))

    async def texts(self, name: str, ids: Sequence[int]) -> dict[int, bytes]:
        return cast(dict[int, bytes], await self._call(name, "texts", ids))

    async def ids(self, name: str) -> Ids:
        return cast(Ids, await self._call(name, "ids"))

    async def scan(self, key: bytes, traces: bytes) -> NDArray[np.bool_]:
        return await self._helper.run(residue.scan, self._folder, key, traces)

    async def aclose(self) -> None:
        self._helper.close()
        for name in list(self._served):
            await self._stop(name)
        self._sockets.cleanup()
        self._lock.close()

    async def _call(self, name: str, *call: Any) -> Any:
        served = self._served.get(name)
        try:
            if served is None or served.process.poll() is not None:
                served = await self._start(name)
            return await served.client.call(*call)
        except Unavailable:
            if not (self._active / name).exists():
                raise CollectionMissing from None
            raise

    async def _start(self, name: str) -> Served:
        async with self._starting[name]:
            if (served := self._served.get(name)) and served.process.poll() is None:
                return served
            if not (self._active / name).exists():
                raise CollectionMissing
            socket = Path(self._sockets.name, os.urandom(4).hex())
            command = [sys.executable, "-P", "-m", shard.__name__, str(self._active / name), str(socket)]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, process_group=0)
            assert process.stdout
            try:
                if not await asyncio.to_thread(process.stdout.readline) and await asyncio.to_thread(process.wait) > 0:
                    raise RescindError(f"The collection in {self._active / name} cannot be opened. Restore a backup.")
            except BaseException:
                process.kill()
                raise
            finally:
                process.stdout.close()
            self._served[name] = Served(process, rpc.Client(socket, "index"))
            return self._served[name]

    async def _stop(self, name: str) -> None:
        """Every write was flushed before it was acknowledged, so there is nothing to wait for."""
        if served := self._served.pop(name, None):
            served.process.kill()
            await asyncio.to_thread(served.process.wait)
            served.client.close()

    async def _build[T](self, name: str, make: Callable[[Path, T], None], argument: T) -> None:
        """A collection appears whole or not at all."""
        try:
            await self._helper.run(make, self._scratch / name, argument)
            (self._scratch / name).rename(self._active / name)
        except BaseException:
            shutil.rmtree(self._scratch / name, ignore_errors=True)
            raise
        await asyncio.to_thread(files.sync, self._active)
