"""Proof that a process has ended while its pod lives on. Only a process in that pod can give it."""

import asyncio
import logging
from typing import NoReturn

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rescind.errors import describe
from rescind.ledger import Ledger, leases
from rescind.processes import Processes

LOOK_SECONDS = 2
ANSWER_SECONDS = 30

logger = logging.getLogger(__name__)


async def keep_reaping(ledger: Ledger) -> NoReturn:
    while True:
        await asyncio.sleep(LOOK_SECONDS)
        try:
            if silent := [lease.holder for lease in await ledger.run(leases.listed) if lease.expired]:
                nodes = [node["NodeID"] for node in await asyncio.to_thread(ray.nodes) if node["Alive"]]
                await asyncio.gather(*(_reap_on(node, silent, ledger) for node in nodes))
        except Exception as error:
            logger.warning("Leases could not be reaped: %s", describe(error))


async def _reap_on(node: str, holders: list[leases.Holder], ledger: Ledger) -> None:
    there = NodeAffinitySchedulingStrategy(node, soft=False)
    looking = _are_gone.options(scheduling_strategy=there).remote([holder.processes for holder in holders])
    for holder, is_gone in zip(holders, await asyncio.wait_for(looking, ANSWER_SECONDS), strict=True):
        if is_gone:
            await ledger.run(leases.end, holder.id)


@ray.remote(num_cpus=0, max_retries=0)  # type: ignore[untyped-decorator]
def _are_gone(some: list[Processes]) -> list[bool]:
    return [processes.are_gone() for processes in some]
