"""The one way in which anything leaves the index: build the next generation of a collection from what the ledger keeps.

Writers go on with the old generation meanwhile, and wait only while the ids are compared for the last time.
"""

from collections.abc import AsyncIterator, Set
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import numpy as np

from rescind import binding
from rescind.errors import RescindError, Unavailable
from rescind.index import SENTINEL, CollectionMissing, Ids, Index, Layout, point_ids, version_of
from rescind.ledger import Ledger, Transaction, catalog, collections, erasing, resources
from rescind.ledger.catalog import State
from rescind.ledger.collections import Collection
from rescind.ledger.transaction import PAGE
from rescind.platform import Platform
from rescind.resources import Datastore

COPY_POINTS = 2048
CATCH_UP_ROUNDS = 10


@dataclass(frozen=True)
class Rebuilt:
    before: str
    after: str


async def rebuild(
    platform: Platform, datastore: str, doomed: Set[int] = frozenset(), from_empty: bool = False
) -> Rebuilt:
    """`from_empty` takes no file of the old generation as a start."""
    ledger, index = platform.ledger, platform.index
    await reunite(platform, datastore)
    active = await ledger.run(collections.require, datastore)
    present = active.generations(await index.collections())
    active, new = await ledger.run(collections.reserve, active, present[-1].generation if present else 0)
    # After a restore of the ledger or the index alone, the two name different generations.
    old = active if active.name in await index.collections() else next(iter(present), None)
    if old is active:
        await _drop_before(index, new, but=active)

    epoch, stale = await ledger.run(_unheld_stale, datastore)
    leaving = {*doomed, *stale}
    kept = point_ids([version for version in await committed(ledger, datastore) if version[0] not in leaving])
    wanted = await ledger.run(layout, new)
    if old and not from_empty:
        await index.seed(new.name, wanted, old.name, np.append(kept, SENTINEL))
    else:
        await index.create(new.name, wanted)
    seeded = await index.ids(new.name)
    if not np.isin(seeded, np.append(kept, SENTINEL)).all():
        raise RescindError(f'Datastore "{datastore}": the rebuilt collection has points that it must not.')
    lost = await _copy(index, old, new, np.setdiff1d(kept, seeded, assume_unique=True))

    async def catch_up() -> int:
        nonlocal epoch, kept
        epoch, late = await ledger.run(erasing.committed_since, datastore, epoch)
        ids = point_ids([version for version in late if version[0] not in leaving])
        ids = ids[~np.isin(ids, kept)]
        lost.update(await _copy(index, old, new, ids))
        kept = np.append(kept, ids)
        return len(ids)

    for _ in range(CATCH_UP_ROUNDS):
        if await catch_up() < COPY_POINTS:
            break
    async with holding_commits(ledger, new):
        await catch_up()
        await ledger.run(switch_unless_held, new, leaving)
    await _drop_before(index, new)
    await ledger.run(erasing.left_index, datastore, [*stale, *lost])
    await ledger.run(resources.touch, Datastore, datastore)
    return Rebuilt(active.name, new.name)


@asynccontextmanager
async def holding_commits(ledger: Ledger, new: Collection) -> AsyncIterator[None]:
    """Until the switch, which must come inside."""
    await ledger.run(collections.hold_commits, new, True)
    try:
        yield
    except Exception:
        with suppress(Unavailable):
            await ledger.run(collections.hold_commits, new, False)
        raise


async def prune_spare(platform: Platform, spare: Collection, doomed: Set[int] = frozenset()) -> Collection:
    """Its next generation, with what it has of the versions that stay."""
    ledger, index = platform.ledger, platform.index
    spare, new = await ledger.run(
        collections.reserve, spare, spare.generations(await index.collections())[-1].generation
    )
    staying = point_ids([version for version in await committed(ledger, spare.datastore) if version[0] not in doomed])
    kept = np.intersect1d(staying, await index.ids(spare.name))
    await index.seed(new.name, await ledger.run(layout, new), spare.name, np.append(kept, SENTINEL))
    await _copy(index, spare, new, np.setdiff1d(kept, await index.ids(new.name)))
    await ledger.run(collections.switch, new)
    await _drop_before(index, new)
    return new


async def drop_spare(platform: Platform, datastore: str) -> None:
    if spare := await platform.ledger.run(collections.spare, datastore):
        for present in spare.generations(await platform.index.collections()):
            await platform.index.drop(present.name)


async def reunite(platform: Platform, datastore: str) -> None:
    """After a restore of the ledger or the index alone, from before a change of embedding model."""
    ledger, index = platform.ledger, platform.index
    names, active = await index.collections(), await ledger.run(collections.require, datastore)
    family = [name for name in names if name.startswith(active.family)]
    if family and not active.generations(family):
        fullest = max([((await index.health(name)).points, name) for name in family])[1]
        (sentinel,) = await index.read(fullest, [SENTINEL])
        await ledger.run(collections.adopt, active, fullest, len(sentinel.dense))
    rows = [await ledger.run(collections.require, datastore), await ledger.run(collections.spare, datastore)]
    for name in family:
        if not any(row and name.startswith(row.prefix) for row in rows):
            await index.drop(name)


async def is_due(platform: Platform, datastore: str) -> bool:
    """Whether the index has more, less or other than the ledger says, or wants a rebuild for reasons of its own."""
    ledger, index = platform.ledger, platform.index
    active = await ledger.run(collections.require, datastore)
    if [present.name for present in active.generations(await index.collections())] != [active.name]:
        return True
    least = await ledger.run(erasing.chunks_indexed, datastore, (State.LIVE, State.REPLACED))
    try:
        health = await index.health(active.name)
        conforms = await index.conform(active.name, await ledger.run(layout, active))
    except CollectionMissing:
        return True
    most = await ledger.run(erasing.chunks_indexed, datastore, list(State))
    return health.wants_rebuild or not conforms or not least <= health.points - 1 <= most


def layout(tx: Transaction, collection: Collection) -> Layout:
    stored = resources.get(tx, Datastore, collection.datastore)
    assert stored, "a collection is made for a Datastore, and that is never forgotten"
    return Layout(collection.dimensions, stored.resource.spec.sharding.shards, stored.resource.spec.sharding.replicas)


def switch_unless_held(tx: Transaction, new: Collection, leaving: Set[int]) -> None:
    """The last moment at which a new legal hold can save anything."""
    tx.lock()
    if _held(tx) & leaving:
        raise Unavailable("A legal hold has come to cover part of what this rebuild would drop.")
    collections.switch(tx, new)


def _held(tx: Transaction) -> set[int]:
    covered = (version for held in binding.standing_holds(tx).values() for version in catalog.matching(tx, held))
    return {version.id for version in covered if version.state in (State.LIVE, State.REPLACED)}


def _unheld_stale(tx: Transaction, datastore: str) -> tuple[int, set[int]]:
    epoch, stale = tx.epoch(), {version.id for version in erasing.stale(tx, datastore)}
    return epoch, stale and stale - _held(tx)


async def committed(ledger: Ledger, datastore: str) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    while page := await ledger.run(erasing.committed, datastore, found[-1][0] if found else 0, PAGE // 5):
        found += page
    return found


async def _copy(index: Index, old: Collection | None, new: Collection, ids: Ids) -> set[int]:
    """Returns the versions that the old generation does not have whole."""
    lost: set[int] = set()
    for start in range(0, len(ids), COPY_POINTS):
        wanted = ids[start : start + COPY_POINTS].tolist()
        points = await index.read(old.name, wanted) if old else []
        await index.write(new.name, points)
        if len(await index.read(new.name, [point.id for point in points])) != len(points):
            raise RescindError(
                f'Datastore "{new.datastore}": the rebuilt collection lacks points that were written to it.'
            )
        lost |= {version_of(id) for id in set(wanted) - {point.id for point in points}}
    return lost


async def _drop_before(index: Index, new: Collection, but: Collection | None = None) -> None:
    """Never a later generation: a worker that was frozen must not drop its successor's."""
    for other in new.generations(await index.collections()):
        if other.generation < new.generation and not (but and other.name == but.name):
            await index.drop(other.name)
