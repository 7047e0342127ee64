"""Making pending versions live: written to the active collection, and committed while it still is the active one."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from rescind.errors import Unavailable
from rescind.index import CollectionMissing, Point
from rescind.ledger import collections, jobs, writing
from rescind.ledger.collections import Collection
from rescind.platform import Platform
from rescind.resources import Source

PATIENCE_SECONDS = 120
RETRY_SECONDS = 0.05


async def store(
    platform: Platform,
    source: Source,
    chunks: dict[int, int],
    points_for: Callable[[Collection], Awaitable[Sequence[Point]]],
) -> dict[int, writing.Refused]:
    """`chunks` has the number of points of each version. Returns the versions that were revoked meanwhile."""
    ledger, index = platform.ledger, platform.index
    collection, written = await ledger.run(writing.plan_chunks, source.spec.datastore, chunks), None
    points, made_for = await points_for(collection), collection.prefix
    for _ in range(int(PATIENCE_SECONDS / RETRY_SECONDS)):
        if collection.prefix != made_for:  # the Datastore's embedding model has changed meanwhile
            points, made_for = await points_for(collection), collection.prefix
        try:
            if collection.name != written:
                await index.write(collection.name, points)
                written = collection.name
        except CollectionMissing:
            collection = await ledger.run(collections.require, collection.datastore)
        else:
            result = await ledger.run(writing.commit, source, list(chunks), collection)
            if not isinstance(result, Collection):
                with suppress(Unavailable):  # the documents are in, and the Datastore's reconciler asks again
                    if (await index.health(collection.name)).wants_rebuild:
                        await ledger.run(jobs.add_once, jobs.Kind.TIDY, collection.datastore)
                return result
            collection = result
        await asyncio.sleep(RETRY_SECONDS)
    raise Unavailable(f'Datastore "{collection.datastore}" is being rebuilt. Try again shortly.')
