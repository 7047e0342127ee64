"""Training corpora that have left the installation, and which versions went into each."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import ColumnElement, select

from rescind.errors import Invalid, Revoked
from rescind.ledger import catalog, outbox, tombstones
from rescind.ledger.schema import derivations, exported, exports, subjects, versions
from rescind.ledger.tombstones import Stage
from rescind.ledger.transaction import Topic, Transaction
from rescind.provenance import Selector
from rescind.values import Value

OVERTAKEN = "A Revocation has come for content in this export. Run it again, and that will be left out."


class Export(Value):
    id: int
    name: str
    began: datetime
    finished: datetime | None = None
    tiers: list[str]
    sources: list[str]
    """Those that it may draw on and, once it is finished, those that it did."""
    documents: int = 0
    is_coarse: bool = False
    """Only the journal knew of it, so any document of its Sources may be in it."""


def listed(tx: Transaction) -> list[Export]:
    return sorted(map(Export.model_validate, tx(select(exports.c.record)).scalars()), key=lambda one: one.began)


def finished(tx: Transaction) -> dict[str, Export]:
    return {one.name: one for one in listed(tx) if one.finished}


def put(tx: Transaction, export: Export) -> int:
    """Returns the epoch."""
    epoch = tx.advance(Topic.RESOURCES)
    if export.name in finished(tx):
        raise Invalid(f'There is an export "{export.name}" already, and Models may name it. Give another --name.')
    tx.put(exports, [{"id": export.id, "record": export.plain()}])
    journal(tx, export)
    return epoch


def journal(tx: Transaction, export: Export) -> None:
    outbox.add(tx, "export", export.plain())


def recall(tx: Transaction, export: Export) -> None:
    if not any(one.id == export.id and one.finished for one in listed(tx)):
        tx.put(exports, [{"id": export.id, "record": export.model_copy(update={"is_coarse": True}).plain()}])


def add(tx: Transaction, id: int, ids: Sequence[int], known: int) -> None:
    """Before they are released. The caller has checked them against the tombstones up to the epoch `known`."""
    tx.lock()
    tx.put(exported, [{"version": version, "export": id} for version in ids], replace=False)
    if is_overtaken(tx, id, known):
        raise Revoked(OVERTAKEN)


def finish(tx: Transaction, export: Export, known: int) -> None:
    add(tx, export.id, [], known)
    put(tx, export)


def is_overtaken(tx: Transaction, id: int, known: int) -> bool:
    later = (one.selector for one in tombstones.changed(tx, known) if one.stage != Stage.WITHDRAWN)
    return any(id in _with_any(tx, catalog.covered_by(selector)) for selector in later)


def holding(tx: Transaction, selector: Selector, erased_by: str = "") -> list[Export]:
    """A finished export has some of each of its Sources, so a block need not go through a Source's documents."""
    known, by_source = listed(tx), set(selector.sources)
    covered = catalog.taken_by(replace(selector, sources=()), erased_by)
    ids = _with_any(tx, covered)

    def may_have(export: Export) -> bool:
        return (
            tx(select(versions.c.id).where(covered, versions.c.source.in_(export.sources)).limit(1)).first() is not None
        )

    return [one for one in known if one.id in ids or by_source & {*one.sources} or (one.is_coarse and may_have(one))]


def versions_of(tx: Transaction, id: int) -> set[int]:
    return set(tx(select(exported.c.version).where(exported.c.export == id)).scalars())


def shared(tx: Transaction, selector: Selector, among: Sequence[int] | None, limit: int | None = None) -> set[int]:
    """The covered versions that no tenant owns, in these exports or at all."""
    chosen = [catalog.covered_by(selector), versions.c.tenant.is_(None), versions.c.chunks > 0]
    if among is not None:
        chosen.append(versions.c.id.in_(select(exported.c.version).where(exported.c.export.in_(among))))
    return set(tx(select(versions.c.id).where(catalog.UNERASED, *chosen).limit(limit)).scalars())


def barred_texts(tx: Transaction) -> dict[str, set[str]]:
    """The digests of texts that must not leave under another Source's name, each with its Revocations.

    One that is about a person has a blank name among them.
    """
    found: dict[str, set[str]] = {}
    tagged = select(versions.c.digest).where(versions.c.document.in_(select(subjects.c.document)))
    for digest in tx(tagged).scalars():
        found.setdefault(digest, set()).add("")
    for row in tx(select(versions.c.digest, versions.c.tombstone).where(~catalog.UNERASED)):
        found.setdefault(row.digest, set()).add(row.tombstone)
    for tombstone in (one for one in tombstones.changed(tx, 0) if one.is_open):
        for digest in tx(select(versions.c.digest).where(catalog.covered_by(tombstone.selector))).scalars():
            found.setdefault(digest, set()).add(tombstone.name)
    return found


def within_parents(tx: Transaction) -> dict[str, set[str | None]]:
    """For each Source that others derive from, its documents' own licences; and None if any is personal or revoked."""
    of_parent, found = versions.c.source.in_(select(derivations.c.parent)), dict[str, set[str | None]]()
    for row in tx(
        select(versions.c.source, versions.c.license).where(of_parent, versions.c.license.is_not(None)).distinct()
    ):
        found.setdefault(row.source, set()).add(row.license)
    blocked = (catalog.covered_by(one.selector) for one in tombstones.changed(tx, 0) if one.is_open)
    for tainted in (~catalog.UNERASED, versions.c.document.in_(select(subjects.c.document)), *blocked):
        for source in tx(select(versions.c.source).where(of_parent, tainted).distinct()).scalars():
            found.setdefault(source, set()).add(None)
    return found


def _with_any(tx: Transaction, covered: ColumnElement[bool]) -> set[int]:
    theirs = exported.c.version.in_(select(versions.c.id).where(covered))
    return set(tx(select(exported.c.export).where(theirs).distinct()).scalars())
