"""Syncs and training as Ray tasks. A task is given paths or names, and holds a lease of its own for what it reads."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import cache
from typing import Any

import ray
from ray.exceptions import RayError

from rescind.applications import SERVICE_PODS, SHARE_OF_A_POD
from rescind.embedding import Encoders
from rescind.errors import RescindError, Unavailable, presentable
from rescind.fence import Fence
from rescind.ingestion import Ingestor, syncing
from rescind.ledger.jobs import Kind
from rescind.platform import Platform
from rescind.settings import Settings
from rescind_serving import encoders
from rescind_serving.lora.making import maker

TASKS_PER_NODE = 2
"""One reads and stores while the other embeds."""

_trainings: list[bool] = []
"""For each that is under way, whether it has a GPU."""


async def run(shares: list[syncing.Share]) -> None:
    total, free = await asyncio.to_thread(lambda: (ray.cluster_resources(), ray.available_resources()))
    on_pods = _on_pods(total)
    places = [{"num_gpus": 1}] * int(free.get("GPU", 0)) or [on_pods] * TASKS_PER_NODE * int(total.get(SERVICE_PODS, 1))
    waiting, errors = iter(shares), list[RescindError]()

    async def work(place: dict[str, Any]) -> None:
        for share in waiting:
            # An engine may have taken the GPU since the last share, and would keep it.
            is_taken = "num_gpus" in place and (await asyncio.to_thread(ray.available_resources)).get("GPU", 0) < 1
            try:
                error = await _take.options(**on_pods if is_taken else place).remote(share)
            except RayError:
                error = Unavailable("A task of the sync was lost, perhaps for lack of memory. It goes on from there.")
            if error:
                errors.append(error)

    await asyncio.gather(*map(work, places))
    if errors:
        raise errors[0]


async def make(kind: Kind, adapters: list[str]) -> dict[str, str]:
    total, free = await asyncio.to_thread(lambda: (ray.cluster_resources(), ray.available_resources()))
    # One that is ours is worth waiting for: on another device, no checkpoint would fit.
    on_gpu = kind != Kind.IMPORT and (free.get("GPU", 0) >= 1 or any(_trainings))
    _trainings.append(on_gpu)
    try:
        task = _make.options(**{"num_gpus": 1} if on_gpu else _on_pods(total))
        result: dict[str, str] | RescindError = await task.remote(kind, adapters)
    except RayError:
        result = Unavailable("Its task was lost, perhaps for lack of memory. It goes on from its checkpoints.")
    finally:
        _trainings.remove(on_gpu)
    if isinstance(result, RescindError):
        raise result
    return result


def _on_pods(resources: dict[str, float]) -> dict[str, Any]:
    return {"resources": {SERVICE_PODS: SHARE_OF_A_POD}} if SERVICE_PODS in resources else {}


@ray.remote(num_cpus=0, max_retries=0, scheduling_strategy="SPREAD")  # type: ignore[untyped-decorator]
def _take(share: syncing.Share) -> RescindError | None:
    def work(platform: Platform, fence: Fence) -> Awaitable[None]:
        return syncing.take(platform, Ingestor(platform, fence, _encoders(bool(ray.get_gpu_ids()))), share)

    return _under_a_lease("sync", work)


# The process ends with its task, and so does whatever its memory had of the records and the weights.
@ray.remote(num_cpus=0, max_retries=0, max_calls=1)  # type: ignore[untyped-decorator]
def _make(kind: Kind, adapters: list[str]) -> dict[str, str] | RescindError:
    def work(platform: Platform, fence: Fence) -> Awaitable[dict[str, str]]:
        return maker(platform, fence, bool(ray.get_gpu_ids())).work(kind, adapters)

    return _under_a_lease("trainer", work)


def _under_a_lease[T](role: str, work: Callable[[Platform, Fence], Awaitable[T]]) -> T | RescindError:
    """An error is a value here, as Ray would log an exception."""

    async def leased() -> T:
        async with (
            aclosing(await Platform.connect(Settings.from_environment())) as platform,
            aclosing(await platform.join(role)) as fence,
        ):
            return await work(platform, fence)

    try:
        return asyncio.run(leased())
    except Exception as error:
        return presentable(error)


@cache
def _encoders(has_gpu: bool) -> Encoders:
    return encoders.encoders(has_gpu)
