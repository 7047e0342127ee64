"""Fingerprints that outlast their documents, to keep a Model that was trained on those from reciting them."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from sqlalchemy import delete, func, select

from rescind import sealing
from rescind.ledger import catalog, rings, tombstones
from rescind.ledger.schema import remnants, versions
from rescind.ledger.tombstones import Stage, Tombstone
from rescind.ledger.transaction import Transaction
from rescind.values import now


def add(tx: Transaction, name: str, prints: Mapping[int, bytes]) -> None:
    tx.lock()
    key = rings.key(tx, _purpose(name))
    rows = [{"tombstone": name, "version": id, "sealed": sealing.seal(key, data, id)} for id, data in prints.items()]
    tx.put(remnants, rows, replace=False)
    tombstones.change(tx, tombstones.require(tx, name))  # so that gateways look again


def listed(tx: Transaction, name: str | None = None) -> set[int]:
    return set(tx(select(remnants.c.version).where(*[remnants.c.tombstone == name] if name else ())).scalars())


def opened(tx: Transaction, some: Sequence[int]) -> dict[int, bytes]:
    rows = tx(select(remnants).where(remnants.c.version.in_(some))).all()
    keys = {name: rings.key(tx, _purpose(name)) for name in {row.tombstone for row in rows}}
    return {row.version: sealing.unseal(keys[row.tombstone], row.sealed, row.version) for row in rows}


def left_by(tx: Transaction, tombstone: Tombstone) -> tuple[int, datetime | None]:
    """How many of its documents have any, under whichever Revocation, and until when."""
    theirs = catalog.taken_by(tombstone.selector, tombstone.name)
    chosen = (remnants.c.version == versions.c.id, theirs)
    names = tx(select(remnants.c.tombstone).where(*chosen).distinct()).scalars().all()
    ends = filter(None, (tombstones.require(tx, name).schedule.retrain_by for name in names))
    return tx(select(func.count(versions.c.document.distinct())).where(*chosen)).scalar_one(), max(ends, default=None)


def sweep(tx: Transaction) -> None:
    """They go when no Model can be served that needs them."""
    for name in tx(select(remnants.c.tombstone).distinct()).scalars().all():
        if not are_wanted(tombstones.require(tx, name)):
            tx.lock()
            tx(delete(remnants).where(remnants.c.tombstone == name))
            rings.drop(tx, _purpose(name))
            tombstones.change(tx, tombstones.require(tx, name))
            rings.scrub(tx)


def are_wanted(tombstone: Tombstone) -> bool:
    until = tombstone.schedule.retrain_by
    return tombstone.selector.serves_on and tombstone.stage != Stage.WITHDRAWN and until is not None and now() < until


def _purpose(name: str) -> str:
    return f"remnants:{name}"
