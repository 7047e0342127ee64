"""Adapters' weights as vLLM reads them: from a folder.

The folder has only a link, to a file in this process's memory. So the weights end with the process, however that ends.
"""

import asyncio
import itertools
import json
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import safe_open

from rescind.adapters.importing import CONFIG, WEIGHTS
from rescind.errors import Unavailable
from rescind.generation import Weights
from rescind_serving.memory import memory_file

LABEL = "rescind-adapter"


@dataclass
class Entry:
    request: Any
    """vLLM's. Its number and path are never used again, and its name stands for these weights alone."""
    descriptor: int | None = None
    is_loaded: bool = False
    users: int = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Unsealed:
    def __init__(self, llm: Any, most_idle: int) -> None:
        self._llm, self._most_idle = llm, most_idle
        self._folder, self._numbers = Path(tempfile.mkdtemp(prefix="rescind-")), itertools.count(1)
        self._entries: dict[int, Entry] = {}
        """The one that was used longest ago comes first."""

    @asynccontextmanager
    async def using(self, weights: Weights) -> AsyncIterator[Any]:
        """The file stays until the end, since vLLM may read it again at any step, and would not survive its loss."""
        from vllm.lora.request import LoRARequest

        if (entry := self._entries.pop(weights.id, None)) is None:
            number = next(self._numbers)
            entry = Entry(LoRARequest(str(weights.id), number, str(self._folder / str(number))))
        self._entries[weights.id] = entry
        entry.users += 1
        try:
            async with entry.turn:
                if not entry.is_loaded:
                    await self._load(entry, weights)
            yield entry.request
        finally:
            entry.users -= 1

    def drop_idle(self) -> bool:
        """For a wipe, which has taken them all out of vLLM. Says whether this process has no other such file open."""
        for id in self._idle():
            self._close(self._entries.pop(id))
        in_use = {entry.descriptor for entry in self._entries.values()}
        links = (link for link in Path("/proc/self/fd").iterdir() if int(link.name) not in in_use)
        return not any(LABEL in os.path.realpath(link) for link in links)

    async def _load(self, entry: Entry, weights: Weights) -> None:
        for id in self._idle()[: -self._most_idle]:
            if id in self._idle():
                await self._evict(id)
        if entry.descriptor is None:
            self._write(entry, await weights.read())
        try:
            await self._llm.add_lora(entry.request)  # a failure here is an error; in a step, it would end the engine
        except Exception:
            raise Unavailable(
                "The engine could not load this adapter. Its log says why.", "adapter_not_loaded"
            ) from None
        entry.is_loaded = True

    def _write(self, entry: Entry, data: bytes) -> None:
        folder, descriptor = Path(entry.request.lora_path), memory_file(LABEL)
        try:
            with open(descriptor, "wb", closefd=False) as file:
                file.write(data)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            (folder / WEIGHTS).symlink_to(f"/proc/{os.getpid()}/fd/{descriptor}")
            with safe_open(folder / WEIGHTS, "numpy") as tensors:
                names = sorted(tensors.keys())
                rank = tensors.get_slice(names[0]).get_shape()[0]
            modules = sorted({name.split(".")[-3] for name in names})
            (folder / CONFIG).write_text(json.dumps({"r": rank, "lora_alpha": rank, "target_modules": modules}))
        except BaseException:
            os.close(descriptor)
            raise
        entry.descriptor = descriptor

    def _idle(self) -> list[int]:
        return [id for id, entry in self._entries.items() if not entry.users]

    async def _evict(self, id: int) -> None:
        """The file goes last: until vLLM has answered, it may not have heard that the last request was aborted."""
        entry = self._entries.pop(id)
        self._entries[leaving := -entry.request.lora_int_id] = entry  # out of reach of new requests, but not of a wipe
        await self._llm.remove_lora(entry.request.lora_int_id)
        if self._entries.pop(leaving, None):
            self._close(entry)

    def _close(self, entry: Entry) -> None:
        shutil.rmtree(entry.request.lora_path, ignore_errors=True)  # first, as the descriptor's number will come again
        if entry.descriptor is not None:
            os.close(entry.descriptor)
