"""An engine that holds a lease: it refuses revoked context, ends work that has any, and wipes its cache."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Protocol

from rescind.adapters.router import Router
from rescind.applications import ENGINE
from rescind.fence import Fence
from rescind.generation import Piece, Prompt, Tuning, Weights
from rescind.ledger.leases import Wipe
from rescind.platform import Platform

MOST_ROUTERS = 256


class Backend(Protocol):
    def generate(self, prompt: Prompt, weights: Weights | None) -> AsyncGenerator[Piece, None]: ...

    async def start(self) -> list[int]:
        """Returns the ids of the other processes that will hold prompts."""

    async def wipe(self) -> Wipe: ...

    async def check_health(self) -> None: ...


class FencedEngine:
    def __init__(self, backend: Backend, platform: Platform, helpers: list[int]) -> None:
        self.backend, self._vault, self._routers = backend, platform.vault, dict[int, Router]()
        self.fence = Fence(
            platform.ledger, platform.journal, ENGINE, platform.settings.lease_seconds, self._wipe, helpers
        )

    @classmethod
    async def start(cls, backend: Backend, platform: Platform) -> "FencedEngine":
        engine = cls(backend, platform, await backend.start())
        await engine.fence.start()
        return engine

    async def generate(self, prompt: Prompt) -> AsyncGenerator[Piece, None]:
        began = time.perf_counter()
        if prompt.tuning:
            await self.fence.current(prompt.tuning.epoch)
        with self.fence.hold() as hold:
            hold.depend(prompt.depends_on)
            await hold.cleared()
            weights = await hold.during(self._route(prompt.tuning)) if prompt.tuning else None
            async with aclosing(self.backend.generate(prompt, weights)) as pieces:
                while piece := await hold.during(anext(pieces, None)):
                    await hold.cleared()
                    yield replace(piece, engine_seconds=time.perf_counter() - began)

    async def _route(self, tuning: Tuning) -> Weights:
        build = self.fence.view.builds(tuning.adapter).get(tuning.build)
        assert build, "the hold has just been checked"
        shard = build.shards[0]
        if len(build.shards) > 1:
            router = self._routers.pop(build.id, None) or Router(await self._vault.get(tuning.adapter, build.id))
            self._routers = dict([*self._routers.items(), (build.id, router)][-MOST_ROUTERS:])
            shard = build.shards[router.shard(tuning.question, tuning.earlier)]
        return Weights(shard, build.base, lambda: self._vault.get(tuning.adapter, shard))

    async def _wipe(self) -> Wipe:
        self._routers.clear()
        return await self.backend.wipe()
