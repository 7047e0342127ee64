"""An engine that holds a lease: it refuses revoked context, ends work that has any, and wipes its cache."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Protocol

from rescind.adapters.router import Router
from rescind.applications import ENGINE, EngineArguments
from rescind.blocks import Block
from rescind.errors import Unavailable, describe
from rescind.fence import Fence, Hold
from rescind.generation import Basis, Completion, Mixing, Piece, Prompt, Scored, Tuning, Weights, Window
from rescind.ledger.leases import Wipe
from rescind.ledger.parts import LAYERS
from rescind.platform import Platform
from rescind.provenance import BASE, Provenance, stopping
from rescind.resources import Model
from rescind.resources.model import version_digest
from rescind_serving.engine.sidings import MOST_ON_A_CPU, MOST_ON_A_GPU, Sidings

if TYPE_CHECKING:  # it imports torch, which a process that never uses token keys need not
    from rescind_serving.knn.neighbourhood import Neighbourhood, Reading

logger = logging.getLogger(__name__)

LOOK_SECONDS = 2
MOST_ROUTERS = 256


class Backend(Protocol):
    def generate(self, prompt: Prompt, weights: Weights | None) -> AsyncGenerator[Piece]: ...

    async def complete(self, prompt: Prompt, weights: Weights | None, forced: str | None) -> Completion: ...

    async def start(self) -> list[int]:
        """Returns the ids of the other processes that will hold prompts."""

    def reading(self) -> Reading: ...

    async def wipe(self) -> Wipe: ...

    async def check_health(self) -> None: ...


class FencedEngine:
    _loading: asyncio.Task[None]

    def __init__(self, backend: Backend, platform: Platform, arguments: EngineArguments, helpers: list[int]) -> None:
        self._platform, self._model, self.arguments = platform, arguments.model, arguments
        self._sidings = Sidings(
            arguments.engine.arguments.max_num_seqs or (MOST_ON_A_GPU if arguments.gpus else MOST_ON_A_CPU)
        )
        self._starting: asyncio.Task[Neighbourhood] | None = None
        self.backend, self._vault, self._routers = backend, platform.vault, dict[int, Router]()
        self.fence = Fence(
            platform.ledger, platform.journal, ENGINE, platform.settings.lease_seconds, self._wipe, helpers
        )

    @classmethod
    async def start(cls, backend: Backend, platform: Platform, arguments: EngineArguments) -> FencedEngine:
        engine = cls(backend, platform, arguments, await backend.start())
        await engine.fence.start()
        engine._loading = asyncio.create_task(engine._keep_loaded())
        return engine

    async def aclose(self) -> None:
        self._loading.cancel()
        await self.fence.aclose()

    async def generate(self, prompt: Prompt) -> AsyncGenerator[Piece]:
        began = time.perf_counter()
        self._sidings.give_way()
        async with self._held(prompt) as (hold, weights):
            generate = partial(self.backend.generate, weights=weights)
            if prompt.mixing:
                generate = partial((await hold.during(self._neighbourhood())).mixed, hold, prompt.mixing, generate)
            async with aclosing(generate(prompt)) as pieces:
                while piece := await hold.during(anext(pieces, None)):
                    await hold.cleared()
                    yield replace(piece, engine_seconds=time.perf_counter() - began)

    async def probe(self, prompt: Prompt, version: str, forced: str | None) -> Completion:
        """During an update, a replica may still have other weights than those that are being audited."""
        if version != version_digest(self.arguments.base, self.arguments.engine):
            raise Unavailable("The engine of this version is still starting.")
        async with self._held(prompt) as (hold, weights):
            completion = await hold.during(self._sidings.run(lambda: self.backend.complete(prompt, weights, forced)))
            await hold.cleared()
            return completion

    async def basis(self) -> Basis:
        return (await self._neighbourhood()).basis

    async def encode(self, windows: Sequence[Window], weights: str, depends_on: Sequence[Provenance]) -> list[Block]:
        with self.fence.hold() as hold:
            hold.depend(depends_on)
            await hold.cleared()
            neighbourhood = await hold.during(self._neighbourhood())
            return await hold.during(neighbourhood.encode(windows, weights))

    async def score(
        self, window: Window, mixing: Mixing | None, leaves_out: bool, depends_on: Sequence[Provenance]
    ) -> Scored:
        with self.fence.hold() as hold:
            hold.depend(depends_on)
            await hold.cleared()
            neighbourhood = await hold.during(self._neighbourhood())
            scored = await hold.during(neighbourhood.score(hold, window, mixing, leaves_out))
            await hold.cleared()
            return scored

    @asynccontextmanager
    async def _held(self, prompt: Prompt) -> AsyncIterator[tuple[Hold, Weights | None]]:
        if prompt.tuning:
            await self.fence.current(prompt.tuning.epoch)
        with self.fence.hold() as hold:
            # During an update, the gateway goes by the lineage of other weights than these.
            hold.depend([*prompt.depends_on, Provenance(weights=stopping([BASE + self.arguments.base]))])
            await hold.cleared()
            yield hold, self._layered(await hold.during(self._route(prompt.tuning)) if prompt.tuning else None)

    async def _neighbourhood(self) -> Neighbourhood:
        from rescind_serving.knn.neighbourhood import Neighbourhood

        if self._starting is None or (self._starting.done() and self._starting.exception()):
            self._starting = asyncio.create_task(
                Neighbourhood.start(self.backend.reading(), self._platform, self.fence, self._model)
            )
        return await asyncio.shield(self._starting)

    async def _keep_loaded(self) -> None:
        """So that no request has to wait for keys."""
        while True:
            if (model := self.fence.view.find(Model, self._model)) and model.spec.retrieval.mode != "Context":
                try:
                    await (await self._neighbourhood()).library.current()
                except Exception as error:
                    logger.warning("The token keys could not be loaded: %s", describe(error))
            await asyncio.sleep(LOOK_SECONDS)

    async def _route(self, tuning: Tuning) -> Weights:
        build = self.fence.view.builds(tuning.adapter).get(tuning.build)
        assert build, "the hold has just been checked"
        shard = build.shards[0]
        if len(build.shards) > 1:
            router = self._routers.pop(build.id, None) or Router(await self._vault.get(tuning.adapter, build.id))
            self._routers = dict([*self._routers.items(), (build.id, router)][-MOST_ROUTERS:])
            shard = build.shards[router.shard(tuning.question, tuning.earlier)]
        return Weights(shard, build.base, lambda: self._vault.get(tuning.adapter, shard))

    def _layered(self, own: Weights | None) -> Weights | None:
        """The engine decides this, so that no request can go without its base's unlearning layer."""
        if not (layers := self.fence.view.tombstones.layers(self.arguments.base)):
            return own
        layer = Weights(layers[-1].weights, self.arguments.base, partial(self._vault.get, LAYERS, layers[-1].weights))
        return Weights(own.id ^ layer.id, own.base, partial(_joined, own, layer)) if own else layer

    async def _wipe(self) -> Wipe:
        self._routers.clear()
        return await self.backend.wipe()


async def _joined(*some: Weights) -> bytes:
    from rescind_serving.lora.joining import joined

    return await asyncio.to_thread(joined, [await one.read() for one in some])
