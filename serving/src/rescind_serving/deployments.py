"""The three Serve deployments: thin shells around the gateway, the worker and the engine.

Errors cross between them as values. Ray would log an exception, and with it perhaps the prompt.
"""

import asyncio
import logging
import os
import pkgutil
from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing
from functools import cache
from typing import Any

import ray
from ray import serve
from ray.exceptions import RayError
from ray.serve._private import replica
from ray.serve.exceptions import RayServeException
from starlette.types import ASGIApp

from rescind.applications import (
    ENGINE,
    GATEWAY,
    LOGGING,
    SHARE_OF_A_POD,
    WORKER,
    Arguments,
    EngineArguments,
    GatewayArguments,
    engine_application,
)
from rescind.errors import RescindError, Unavailable, describe, presentable
from rescind.generation import Piece, Prompt
from rescind.platform import Platform
from rescind.retrieval import Retriever
from rescind.settings import Settings
from rescind.worker import Worker
from rescind_serving import listening, reaping, tasks
from rescind_serving.encoders import encoders
from rescind_serving.engine.fenced import FencedEngine
from rescind_serving.gateway import Gateway, Services

BACKEND = "rescind_serving.engine.backend:VllmBackend"
MOST_REQUESTS = 1024
RETRY_SECONDS = 1

logger = logging.getLogger(__name__)


def gateway(args: dict[str, Any]) -> Any:
    arguments = GatewayArguments.model_validate(args)
    return deployment(serve.ingress()(GatewayReplica), GATEWAY, arguments).bind(arguments)


def worker(args: dict[str, Any]) -> Any:
    return deployment(WorkerReplica, WORKER, Arguments.model_validate(args)).bind()


def engine(args: dict[str, Any]) -> Any:
    arguments = EngineArguments.model_validate(args)
    return deployment(EngineReplica, ENGINE, arguments, arguments.gpus).bind(arguments)


class GatewayReplica:
    def __init__(self, arguments: GatewayArguments) -> None:
        self._listener = arguments.listener

    async def __serve_build_asgi_app__(self) -> ASGIApp:
        app = await self.application()
        if self._listener:
            self._serving = asyncio.create_task(listening.server(app).serve([listening.borrow(self._listener)]))
        return app

    async def application(self) -> ASGIApp:
        platform = await _connect()
        fence = await platform.join(GATEWAY)
        return Gateway(Services(platform, fence, Retriever(platform, fence, encoders()), RemoteEngine, _ask_worker))


class WorkerReplica:
    async def __init__(self) -> None:  # type: ignore[misc]
        platform = await _connect()
        self._worker = Worker(
            platform, await platform.join(WORKER), encoders(), tasks.run, tasks.make, RemoteEngine
        ).start()
        if platform.settings.namespace:
            self._reaping = asyncio.create_task(reaping.keep_reaping(platform.ledger))

    async def ask(self, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return await _answer(getattr(self._worker, method)(*args, **kwargs))


class EngineReplica:
    async def __init__(self, arguments: EngineArguments) -> None:  # type: ignore[misc]
        backend = pkgutil.resolve_name(os.environ.get("RESCIND_ENGINE", BACKEND))(arguments)
        self._engine = await FencedEngine.start(backend, await _connect(), arguments)

    async def generate(self, prompt: Prompt) -> AsyncGenerator[Piece | RescindError]:
        try:
            async with aclosing(self._engine.generate(prompt)) as pieces:
                async for piece in pieces:
                    yield piece
        except Exception as error:
            yield _as_value(error)

    async def ask(self, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return await _answer(getattr(self._engine, method)(*args, **kwargs))

    async def check_health(self) -> None:
        await self._engine.backend.check_health()


class RemoteEngine:
    def __init__(self, slot: str) -> None:
        self._slot, self._lost = slot, f'The engine of Model "{slot.partition("_")[0]}" was lost. Ask again shortly.'

    async def generate(self, prompt: Prompt) -> AsyncGenerator[Piece]:
        response: Any = _method(engine_application(self._slot), ENGINE, "generate", stream=True).remote(prompt)
        is_finished = False
        try:
            async for item in response:
                if isinstance(item, RescindError):
                    raise item
                is_finished = item.finish is not None
                yield item
        except RayError, RayServeException:
            if not is_finished:
                raise Unavailable(self._lost) from None
        finally:
            if not is_finished:
                response.cancel()

    async def probe(self, *args: Any) -> Any:
        return await self._ask("probe", *args)

    async def basis(self) -> Any:
        return await self._ask("basis")

    async def encode(self, *args: Any) -> Any:
        return await self._ask("encode", *args)

    async def score(self, *args: Any) -> Any:
        return await self._ask("score", *args)

    async def _ask(self, method: str, *args: Any) -> Any:
        return await _ask(engine_application(self._slot), ENGINE, self._lost, method, args, {})


async def _ask_worker(method: Any, /, *args: Any, **kwargs: Any) -> Any:
    lost = "The worker was lost. Ingest the same files again: any that went in stay as they are."
    return await _ask(WORKER, WORKER, lost, method.__name__, args, kwargs)


async def _ask(application: str, name: str, lost: str, *call: Any) -> Any:
    try:
        result = await _method(application, name, "ask").remote(*call)
    except RayError, RayServeException:
        raise Unavailable(lost) from None
    if isinstance(result, RescindError):
        raise result
    return result


@cache
def _method(application: str, name: str, method: str, stream: bool = False) -> Any:
    handle = serve.get_deployment_handle(name, application, _check_exists=False)
    return handle.options(method_name=method, stream=stream)


def deployment(shell: Any, name: str, arguments: Arguments, gpus: int = 0) -> Any:
    resources = {arguments.pods: SHARE_OF_A_POD} if arguments.pods else {}
    return serve.deployment(
        shell,
        name=name,
        ray_actor_options={"num_cpus": 0, "num_gpus": gpus, "resources": resources},
        max_replicas_per_node=1 if arguments.pods and not gpus else None,
        max_ongoing_requests=MOST_REQUESTS,
        max_constructor_retry_count=2,
        health_check_period_s=2,
        graceful_shutdown_wait_loop_s=0.2,
        logging_config=LOGGING,
        **arguments.scale,
    )


async def _connect() -> Platform:
    """Waits for the ledger: Serve gives up for good on a new application whose replicas fail to start."""
    _listen_on_node_address()
    while True:
        try:
            return await Platform.connect(Settings.from_environment())
        except Unavailable as error:
            logger.warning("Waiting to start: %s", error)
            await asyncio.sleep(RETRY_SECONDS)


def _listen_on_node_address() -> None:
    """Each replica opens a gRPC port on every interface, with no setting to say otherwise."""
    bind, address = replica.add_port_to_grpc_server, ray.util.get_node_ip_address()
    host = f"[{address}]" if ":" in address else address
    replica.add_port_to_grpc_server = lambda server, _: bind(server, f"{host}:0")


async def _answer(work: Awaitable[Any]) -> Any:
    try:
        return await work
    except Exception as error:
        return _as_value(error)


def _as_value(error: Exception) -> RescindError:
    if not isinstance(error, RescindError):
        logger.error("A request failed: %s", describe(error))
    return presentable(error)
