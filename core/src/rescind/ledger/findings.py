"""What a probe drew out of a model. Each finding has a key of its own, and is revoked as a document is."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from pydantic import TypeAdapter
from sqlalchemy import delete, func, insert, select

from rescind import sealing
from rescind.ledger import rings, tombstones
from rescind.ledger.schema import finding_terms, findings
from rescind.ledger.schema import rings as ring_table
from rescind.ledger.transaction import Transaction, new_id, pages
from rescind.provenance import Provenance, Selector

MOST_KEPT = 200
"""For each Audit."""
_PROVENANCE = TypeAdapter(Provenance)


def add(tx: Transaction, audit: str, about: Provenance, data: bytes) -> int | None:
    """One that a Revocation covers is not kept."""
    tx.lock()
    is_full = tx(select(func.count()).where(findings.c.audit == audit)).scalar_one() >= MOST_KEPT
    if is_full or tombstones.touching(tx, [about]).covering(about):
        return None
    ring, id, key = rings.with_room(tx, audit, findings), new_id(), sealing.new_key()
    about = replace(about, document=id)
    sealed = {"ring": ring.id, "key": sealing.seal(ring.key, key, id), "details": sealing.seal(key, data, id)}
    tx(insert(findings), {"id": id, "audit": audit, "provenance": asdict(about), **sealed})
    tx(insert(finding_terms), [{"term": term, "finding": id} for term in set(about.terms())])
    return id


def of(tx: Transaction, audit: str) -> list[int]:
    return list(tx(select(findings.c.id).where(findings.c.audit == audit)).scalars())


def any_kept(tx: Transaction) -> bool:
    return tx(select(findings.c.id).limit(1)).first() is not None


def known(tx: Transaction, ids: Sequence[int]) -> set[int]:
    return set(tx(select(findings.c.id).where(findings.c.id.in_(ids))).scalars())


def opened(tx: Transaction, ids: Sequence[int]) -> list[tuple[Provenance, bytes]]:
    """Beneath the fence."""
    query = select(findings, ring_table.c.wrapped).where(findings.c.ring == ring_table.c.id)
    found = []
    for row in (row for page in pages(ids) for row in tx(query.where(findings.c.id.in_(page)))):
        key = sealing.unseal(rings.unwrap(tx, row.ring, row.wrapped), row.key, row.id)
        found.append((_PROVENANCE.validate_python(row.provenance), sealing.unseal(key, row.details, row.id)))
    return found


def touched(tx: Transaction, selector: Selector) -> set[int]:
    query = select(findings.c.id, findings.c.provenance).where(findings.c.id == finding_terms.c.finding)
    rows = (row for page in pages(selector.terms()) for row in tx(query.where(finding_terms.c.term.in_(page))))
    return {row.id for row in rows if not selector.spares(_PROVENANCE.validate_python(row.provenance))}


def destroy(tx: Transaction, doomed: Sequence[int]) -> None:
    """`rings.scrub` must follow."""
    tx.lock()
    for ring, members in rings.of_members(tx, doomed, findings).items():
        rings.destroy(tx, ring, members, findings)
    for page in pages(doomed):
        tx(delete(finding_terms).where(finding_terms.c.finding.in_(page)))
        tx(delete(findings).where(findings.c.id.in_(page)))


def opens_planted(tx: Transaction) -> bool:
    """The control for asking after erased ones. It commits nothing."""
    found = opened(tx, [add(tx, "", Provenance(), b"planted") or 0])
    tx.connection.rollback()
    return [data for _, data in found] == [b"planted"]
