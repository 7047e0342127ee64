"""An engine that holds a lease: it refuses revoked context, ends work that has any, and wipes its cache."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Protocol

from rescind.applications import ENGINE
from rescind.fence import Fence
from rescind.generation import Generator, Piece, Prompt
from rescind.ledger.leases import Wipe
from rescind.platform import Platform


class Backend(Generator, Protocol):
    async def start(self) -> list[int]:
        """Returns the ids of the other processes that will hold prompts."""

    async def wipe(self) -> Wipe: ...

    async def check_health(self) -> None: ...


class FencedEngine:
    def __init__(self, backend: Backend, fence: Fence) -> None:
        self.backend, self.fence = backend, fence

    @classmethod
    async def start(cls, backend: Backend, platform: Platform) -> "FencedEngine":
        helpers = await backend.start()
        fence = Fence(platform.ledger, platform.journal, ENGINE, platform.settings.lease_seconds, backend.wipe, helpers)
        return cls(backend, await fence.start())

    async def generate(self, prompt: Prompt) -> AsyncGenerator[Piece, None]:
        began = time.perf_counter()
        with self.fence.hold() as hold:
            hold.depend(prompt.depends_on)
            await hold.cleared()
            async with aclosing(self.backend.generate(prompt)) as pieces:
                while piece := await hold.during(anext(pieces, None)):
                    await hold.cleared()
                    yield replace(piece, engine_seconds=time.perf_counter() - began)
