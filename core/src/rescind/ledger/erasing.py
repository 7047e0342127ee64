"""The catalog's side of a rebuild and of an erasure."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import delete, exists, false, func, insert, select, update

from rescind import sealing
from rescind.ledger import catalog, resources, rings
from rescind.ledger.catalog import COLUMNS, LIVE, UNERASED, State, Version
from rescind.ledger.schema import subjects, synced, traces, versions
from rescind.ledger.tombstones import Tombstone
from rescind.ledger.transaction import Transaction, new_id, pages
from rescind.provenance import Selector
from rescind.resources import Source


@dataclass(frozen=True)
class Erased:
    """An entry in the feed of erased documents."""

    moment: int
    version: int
    document: int


def stale(tx: Transaction, datastore: str) -> list[Version]:
    unserved = versions.c.state.in_((State.REPLACED, State.ABANDONED))
    query = select(*COLUMNS).where(unserved, versions.c.indexed, versions.c.datastore == datastore)
    return [catalog.as_version(row) for row in tx(query)]


def committed(tx: Transaction, datastore: str, after: int, limit: int) -> list[tuple[int, int]]:
    """A page of the versions that were ever live here and are not erased, each with its number of chunks."""
    chosen = (versions.c.id > after, versions.c.datastore == datastore, LIVE | catalog.REPLACED_IN_INDEX)
    page = select(versions.c.id, versions.c.chunks).where(*chosen).order_by(versions.c.id).limit(limit)
    return [(row.id, row.chunks) for row in tx(page)]


def committed_since(tx: Transaction, datastore: str, epoch: int) -> tuple[int, list[tuple[int, int]]]:
    """Also returns the epoch from which to ask next."""
    now, served = tx.epoch(), (State.LIVE, State.REPLACED)
    rows = tx(select(*COLUMNS).where(versions.c.epoch > epoch))
    return now, [(row.id, row.chunks) for row in rows if row.datastore == datastore and row.state in served]


def chunks_indexed(tx: Transaction, datastore: str, states: Sequence[State]) -> int:
    chosen = (versions.c.state.in_(states), versions.c.indexed, versions.c.datastore == datastore)
    return int(tx(select(func.sum(versions.c.chunks)).where(*chosen)).scalar() or 0)


def left_index(tx: Transaction, datastore: str, ids: Sequence[int]) -> None:
    """Of the Datastore's live versions, the index lacks these and no others."""
    tx.lock()
    tx(
        update(versions)
        .where(LIVE, versions.c.indexed == false(), versions.c.datastore == datastore)
        .values(indexed=True)
    )
    for page in pages(ids):
        tx(update(versions).where(versions.c.id.in_(page)).values(indexed=False))


def keep_traces(tx: Transaction, found: dict[int, bytes]) -> None:
    tx.put(traces, [{"version": version, "data": data} for version, data in found.items()], replace=False)


def traces_of(tx: Transaction, ids: Sequence[int]) -> dict[int, bytes]:
    return {r.version: r.data for page in pages(ids) for r in tx(select(traces).where(traces.c.version.in_(page)))}


def drop_traces(tx: Transaction, ids: Sequence[int]) -> None:
    """With the last trace goes their key. `rings.scrub` must follow."""
    tx.lock()
    for page in pages(ids):
        tx(delete(traces).where(traces.c.version.in_(page)))
    if tx(select(traces.c.version).limit(1)).first() is None:
        rings.drop(tx, rings.TRACES)


def opens_planted_key(tx: Transaction) -> bool:
    """The control for asking after erased keys: plant one, ask in the same way, and commit nothing."""
    ring, id, key = rings.add(tx, "control"), new_id(), sealing.new_key()
    details = catalog.Details(filename="").sealed(key)
    row = {"id": id, "document": id, "ring": ring.id, "key": sealing.seal(ring.key, key, id), "details": details}
    blank = dict.fromkeys(("source", "datastore", "digest"), "")
    tx(insert(versions), {**row, **blank, "state": State.PENDING, "chunks": 0, "indexed": False, "epoch": 0})
    opened = [found.key for found in catalog.open_versions(tx, [id])]
    tx.connection.rollback()
    return opened == [key]


def mark_erased(tx: Transaction, tombstone: Tombstone, some: Sequence[Version]) -> None:
    """Leave only the ids and the digest that refuses the text if it comes again."""
    blank: dict[str, str | None] = dict.fromkeys(
        ("origin", "name", "container", "size", "writer", "ring", "key", "details")
    )
    blank |= {"digest": ""} if tombstone.allows_again else {}
    tx.lock()
    # The feed goes by the clock, and never backwards. Epochs come round again after a restore, and cursors do not.
    moment = max(time.time_ns() // 1000, (tx(select(func.max(versions.c.erased_at))).scalar() or 0) + 1)
    tenants = tombstone.selector.tenants
    stub = {"state": State.ERASED, "indexed": False, "tombstone": tombstone.name, "erased_at": moment, **blank}
    owned = [s.name for s in resources.listed(tx, Source, True) if s.spec.tenant in tenants] if tenants else []
    tx(delete(synced).where(synced.c.source.in_([*tombstone.selector.sources, *owned])))
    for page in pages(some):
        ours = versions.c.id.in_([version.id for version in page])
        # The row of a file that has other records stays, or its removal would leave them in service.
        files, other = select(versions.c.container).where(ours), versions.alias()
        is_shared = exists().where(other.c.container == synced.c.container, other.c.id.not_in([v.id for v in page]))
        tx(delete(synced).where(synced.c.container.in_(files), ~is_shared))
        tx(update(versions).where(ours, UNERASED).values(stub))
        _untag(tx, [version.document for version in page])
    for source in {version.source for version in some}:
        resources.touch(tx, Source, source)


def erased_by(tx: Transaction, tombstone: str, selector: Selector) -> list[Version]:
    chosen = (versions.c.tombstone == tombstone) | (catalog.covered_by(selector) & ~UNERASED)
    return [catalog.as_version(row) for row in tx(select(*COLUMNS).where(chosen))]


def erased_earlier(tx: Transaction, selector: Selector) -> int:
    chosen = (catalog.covered_by(selector), ~UNERASED)
    return int(tx(select(func.count(versions.c.document.distinct())).where(*chosen)).scalar_one())


def copies_elsewhere(tx: Transaction, selector: Selector, unseen: Sequence[str]) -> int:
    """Documents outside the selector, served or not, with the same text as one inside it and no other owner."""
    copy = versions.alias()
    inside = select(versions.c.id).where(catalog.covered_by(selector)).correlate(None)
    in_one_view = (copy.c.tenant == versions.c.tenant) | copy.c.tenant.is_(None) | versions.c.tenant.is_(None)
    same = (copy.c.digest == versions.c.digest) & in_one_view
    is_held = (copy.c.state != State.ERASED) & (copy.c.digest != "") & copy.c.source.not_in(unseen)
    chosen = (catalog.covered_by(selector), UNERASED, is_held, copy.c.id.not_in(inside))
    count = select(func.count(copy.c.document.distinct())).join_from(versions, copy, same).where(*chosen)
    return int(tx(count).scalar_one())


def share_of_collection(tx: Transaction, selectors: Sequence[Selector]) -> float:
    """The largest share of any collection's chunks that these selectors cover between them."""
    doomed: dict[str, int] = {}
    for version in {version for selector in selectors for version in catalog.matching(tx, selector)}:
        doomed[version.datastore] = doomed.get(version.datastore, 0) + version.chunks
    sizes = select(versions.c.datastore, func.sum(versions.c.chunks)).where(UNERASED, versions.c.datastore.in_(doomed))
    return max((doomed[name] / max(int(size), 1) for name, size in tx(sizes.group_by(versions.c.datastore))), default=0)


def feed(tx: Transaction, tenant: str | None, after: tuple[int, int], limit: int) -> list[Erased]:
    moment, version = after
    chosen = [versions.c.erased_at >= moment, (versions.c.erased_at > moment) | (versions.c.id > version)]
    if tenant is not None:
        chosen.append(versions.c.tenant.is_(None) | (versions.c.tenant == tenant))
    columns = (versions.c.erased_at, versions.c.id, versions.c.document)
    return [Erased(*row) for row in tx(select(*columns).where(*chosen).order_by(*columns[:2]).limit(limit))]


def _untag(tx: Transaction, documents: Sequence[int]) -> None:
    needed = exists().where(versions.c.document == subjects.c.document, UNERASED)
    tx(delete(subjects).where(subjects.c.document.in_(documents), ~needed))
