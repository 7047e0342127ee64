"""The collections that hold token keys. A block has its passage's id. All this runs in the lane of erasures."""

from collections.abc import Set
from dataclasses import replace

import numpy as np

from rescind import rebuild
from rescind.errors import RescindError, Unavailable
from rescind.index import SENTINEL, Ids, Layout, point_ids, version_of
from rescind.ledger import tokens
from rescind.ledger.tokens import Store
from rescind.ledger.transaction import pages
from rescind.platform import Platform

LAYOUT = Layout(1)
"""Nothing is searched there, so a point's vector is one zero."""
COPY_BLOCKS = 32
MOST_STALE = 0.2


async def names(platform: Platform) -> list[str]:
    family = await platform.ledger.run(tokens.family)
    return [name for name in await platform.index.collections() if name.startswith(family)]


async def sweep(platform: Platform) -> None:
    """Those that the ledger does not list, as after a restore or a crash."""
    present = await names(platform)
    listed = {store.collection for store in (await platform.ledger.run(tokens.stores)).values()} if present else set()
    for name in set(present) - listed:
        await platform.index.drop(name)


async def mend(platform: Platform, store: Store, doomed: Set[int] | None = None) -> tuple[Store, Ids]:
    """Make the ledger and the collection agree. For an erasure, no block stays that is doomed or unaccounted for.

    If any are doomed it is rebuilt whatever it lists, since a write that was killed can leave more on disk.
    """
    ledger, index = platform.ledger, platform.index
    listed = await _ids(platform, store)
    present = np.empty(0, np.int64) if listed is None else np.setdiff1d(listed, [SENTINEL])
    staying = [one for one in await rebuild.committed(ledger, store.datastore) if one[0] not in (doomed or ())]
    kept = np.intersect1d(wanted := point_ids(staying), present)
    whole = {version for version, _ in staying} - set(version_of(np.setdiff1d(wanted, kept)).tolist())
    lacking, name = await ledger.run(tokens.finished, store.datastore) - whole, store.collection
    if listed is None or doomed or len(present) - len(kept) > len(present) * MOST_STALE * (doomed is None):
        name = await ledger.run(tokens.new_name)
        await index.create(name, LAYOUT)
        for page in pages(kept.tolist(), COPY_BLOCKS):
            await index.write(name, await index.read(store.collection, page))
    if lacking or name != store.collection:
        await ledger.run(tokens.switch, store, name, list(lacking))
        await sweep(platform)
    return replace(store, collection=name), kept


async def _ids(platform: Platform, store: Store) -> Ids | None:
    """None if the collection is gone or damaged. It can be made again, and must not hold up an erasure."""
    try:
        return (
            await platform.index.ids(store.collection)
            if store.collection in await platform.index.collections()
            else None
        )
    except Unavailable:
        raise
    except RescindError:
        return None
