"""Syncs as Ray tasks, spread over the nodes. A task is given paths, and holds a lease of its own for what it reads."""

import asyncio
from contextlib import aclosing
from functools import cache
from typing import Any

import ray
from ray.exceptions import RayError

from rescind.applications import SERVICE_PODS, SHARE_OF_A_POD
from rescind.embedding import Encoders
from rescind.errors import RescindError, Unavailable, presentable
from rescind.ingestion import Ingestor, syncing
from rescind.platform import Platform
from rescind.settings import Settings
from rescind_serving import encoders

ROLE = "sync"
TASKS_PER_NODE = 2
"""One reads and stores while the other embeds."""


async def run(shares: list[syncing.Share]) -> None:
    total, free = await asyncio.to_thread(lambda: (ray.cluster_resources(), ray.available_resources()))
    on_pods = {"resources": {SERVICE_PODS: SHARE_OF_A_POD}} if SERVICE_PODS in total else {}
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


@ray.remote(num_cpus=0, max_retries=0, scheduling_strategy="SPREAD")  # type: ignore[untyped-decorator]
def _take(share: syncing.Share) -> RescindError | None:
    """An error is a value here, as Ray would log an exception."""
    try:
        asyncio.run(_take_under_a_lease(share))
    except Exception as error:
        return presentable(error)
    return None


async def _take_under_a_lease(share: syncing.Share) -> None:
    async with (
        aclosing(await Platform.connect(Settings.from_environment())) as platform,
        aclosing(await platform.join(ROLE)) as fence,
    ):
        await syncing.take(platform, Ingestor(platform, fence, _encoders(bool(ray.get_gpu_ids()))), share)


@cache
def _encoders(has_gpu: bool) -> Encoders:
    return encoders.encoders(has_gpu)
