"""The worker's loop: claim the due jobs of a lane, run them, and record how they ended."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import NoReturn

from rescind.errors import describe
from rescind.ledger import Ledger, Topic, jobs

Handler = Callable[[list[str]], Awaitable[dict[str, str]]]
"""Takes the keys of jobs of one kind, and returns an error for each that must be tried again."""

POLL_SECONDS = 1

logger = logging.getLogger(__name__)


def each(handle: Callable[[str], Awaitable[None]]) -> Handler:
    """For jobs that have no work to share."""

    async def handler(keys: list[str]) -> dict[str, str]:
        errors = {}
        for key in keys:
            try:
                await handle(key)
            except Exception as error:
                errors[key] = describe(error)
        return errors

    return handler


async def work(ledger: Ledger, holder: str, handlers: Mapping[jobs.Kind, Handler]) -> None:
    lanes = {lane for kind in handlers for lane in kind.lanes}
    await asyncio.gather(*(_work_lane(ledger, holder, lane, handlers) for lane in lanes))


async def _work_lane(ledger: Ledger, holder: str, lane: str, handlers: Mapping[jobs.Kind, Handler]) -> NoReturn:
    bell = ledger.bell(Topic.JOB_ADDED)
    while True:
        seen = bell.rings
        try:
            if claimed := await ledger.run(jobs.claim, lane, holder):
                await ledger.run(jobs.end, claimed, holder, await _run(claimed, handlers[claimed[0].kind]))
                continue
        except Exception as error:
            logger.warning("Jobs must wait: %s", describe(error))
        await bell.wait(seen, POLL_SECONDS)


async def _run(claimed: list[jobs.Job], handler: Handler) -> dict[str, str]:
    keys = [job.key for job in claimed]
    try:
        errors = await handler(keys)
    except Exception as error:
        errors = dict.fromkeys(keys, describe(error))
    for key, message in errors.items():
        logger.warning('The job "%s %s" failed and will be tried again: %s', claimed[0].kind, key, message)
    return errors
