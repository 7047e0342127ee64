"""The small table of keys that the master key wraps: the installation's own, and the rings that wrap all others.

A database keeps old copies of a large table's rows for a long time. So a document's key is destroyed by wrapping its
neighbours under a new ring and dropping the old ring from this table, which is small enough to rewrite.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Table, bindparam, delete, func, insert, select, text, update

from rescind import sealing
from rescind.ledger.schema import rings, versions
from rescind.ledger.transaction import Transaction, new_id, pages

DIGESTS = "digests"
SIGNING = "signing"
TRACES = "traces"

OWNERS = {"versions": "source", "parts": "adapter", "findings": "audit"}
RING_SIZE = 1024
MARK = b"\xf5rescind-key\x01"
"""Precedes each wrapped key, so that a scan of the database's files can find every copy."""
SAMPLE_BYTES = sealing.KEY_ID_BYTES + sealing.NONCE_BYTES
READ_BYTES = 1 << 24


@dataclass(frozen=True)
class Ring:
    id: int
    key: bytes


@dataclass(frozen=True)
class KeyScan:
    live: int
    """Keys in the table."""
    live_found: int
    """Of those, the ones that the scan saw."""
    others_found: int
    """Keys on disk that the table no longer has."""


def add(tx: Transaction, purpose: str) -> Ring:
    ring, epoch = Ring(new_id(), sealing.new_key()), tx.advance()
    tx(insert(rings), {"id": ring.id, "purpose": purpose, "wrapped": _wrap(tx, ring), "epoch": epoch})
    return ring


def unwrap(tx: Transaction, id: int, wrapped: bytes) -> bytes:
    return tx.master.unwrap(wrapped.removeprefix(MARK), str(id))


def newest_first(tx: Transaction, purpose: str, limit: int | None = None) -> list[Ring]:
    rows = tx(select(rings).where(rings.c.purpose == purpose).order_by(rings.c.epoch.desc()).limit(limit))
    return [Ring(row.id, unwrap(tx, row.id, row.wrapped)) for row in rows]


def key(tx: Transaction, purpose: str) -> bytes:
    if not (found := newest_first(tx, purpose, 1)):
        tx.lock()
        found = newest_first(tx, purpose, 1) or [add(tx, purpose)]
    return found[0].key


def drop(tx: Transaction, purpose: str) -> None:
    tx(delete(rings).where(rings.c.purpose == purpose))


def with_room(tx: Transaction, owner: str, members: Table = versions) -> Ring:
    purpose = f"{OWNERS[members.name]}:{owner}"
    for ring in newest_first(tx, purpose, 1):
        if tx(select(func.count()).where(members.c.ring == ring.id)).scalar_one() < RING_SIZE:
            return ring
    return add(tx, purpose)


def of_members(tx: Transaction, ids: Sequence[int], members: Table = versions) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {}
    for page in pages(ids):
        for row in tx(select(members.c.ring, members.c.id).where(members.c.id.in_(page))):
            if row.ring is not None:
                found.setdefault(row.ring, []).append(row.id)
    return found


def destroy(tx: Transaction, ring: int, doomed: Sequence[int], members: Table = versions) -> None:
    """Take these members' keys off their ring, and move its other keys to a new one. `scrub` must follow."""
    tx.lock()
    old = tx(select(rings).where(rings.c.id == ring)).first()
    if old is None:
        return
    on_ring, blank = members.c.ring == ring, {name: None for name in ("ring", "key", "details") if name in members.c}
    tx(update(members).where(on_ring, members.c.id.in_(doomed)).values(blank))
    if others := tx(select(members.c.id, members.c.key).where(on_ring)).all():
        old_key, new = unwrap(tx, ring, old.wrapped), add(tx, old.purpose)
        moved = [(row.id, sealing.seal(new.key, sealing.unseal(old_key, row.key, row.id), row.id)) for row in others]
        tx(
            update(members).where(members.c.id == bindparam("member")),
            [{"member": id, "ring": new.id, "key": key} for id, key in moved],
        )
    tx(delete(rings).where(rings.c.id == ring))


def rotate_master(tx: Transaction) -> None:
    """The key file has both keys until nothing is wrapped under the old one, so a crash at any point loses nothing."""
    tx.lock()
    tx.master.add()
    rewrap(tx)
    tx.lock()
    tx.master.keep_only({row.wrapped.removeprefix(MARK) for row in tx(select(rings.c.wrapped))})


def rewrap(tx: Transaction) -> None:
    """Wrap every key under the first of the master keys."""
    tx.lock()
    for row in tx(select(rings)).all():
        ring = Ring(row.id, unwrap(tx, row.id, row.wrapped))
        tx(update(rings).where(rings.c.id == ring.id).values(wrapped=_wrap(tx, ring)))
    scrub(tx)


def scrub(tx: Transaction) -> None:
    """Write the table afresh, leaving no old row in the database's data files."""
    tx.lock()
    rows = [dict(row) for row in tx(select(rings)).mappings()]
    if not tx.is_sqlite:
        tx(text("SET LOCAL lock_timeout = '250ms'"))  # behind a backup, every lease and search would queue behind us
    # Unlike VACUUM FULL, TRUNCATE keeps no dead rows for the sake of older snapshots.
    tx(delete(rings) if tx.is_sqlite else text("TRUNCATE rings"))
    tx(insert(rings), rows)
    tx.commit()
    if tx.is_sqlite:
        tx.connection.connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")


def scan(tx: Transaction) -> KeyScan | None:
    """Look for wrapped keys in the database's own files. None where this role may not read them."""
    if not tx.is_sqlite and not _flush_postgres(tx):
        return None
    tx.lock()
    live = {row.wrapped[len(MARK) :][:SAMPLE_BYTES] for row in tx(select(rings.c.wrapped))}
    pattern = re.compile(re.escape(MARK) + b"(.{%d})" % SAMPLE_BYTES, re.DOTALL)
    found = {sample for block in _blocks(tx) for sample in pattern.findall(block)}
    return KeyScan(len(live), len(found & live), len(found - live))


def _wrap(tx: Transaction, ring: Ring) -> bytes:
    return MARK + tx.master.wrap(ring.key, str(ring.id))


def _flush_postgres(tx: Transaction) -> bool:
    allowed = "pg_has_role('pg_checkpoint', 'usage') AND has_function_privilege('pg_read_binary_file(text)', 'execute')"
    if not tx(text(f"SELECT {allowed}")).scalar_one():
        return False
    tx(text("CHECKPOINT"))
    return True


def _blocks(tx: Transaction) -> Iterator[bytes]:
    if not tx.is_sqlite:
        yield tx(text("SELECT pg_read_binary_file(pg_relation_filepath('rings'))")).scalar_one()
        return
    file = tx.connection.info["file"]
    for start in range(0, os.fstat(file.fileno()).st_size, READ_BYTES):  # no row crosses a page
        yield os.pread(file.fileno(), READ_BYTES, start)
    yield Path(f"{file.name}-wal").read_bytes()
