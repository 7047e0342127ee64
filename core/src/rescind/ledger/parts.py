"""The sealed files of adapters, unlearning layers and classifiers. Each has a key and a lineage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import delete, insert, select, update

from rescind import sealing
from rescind.ledger import catalog, rings
from rescind.ledger.schema import declared_lineage, lineage, parts, versions
from rescind.ledger.schema import rings as ring_table
from rescind.ledger.transaction import Transaction, new_id, pages
from rescind.provenance import Selector

LAYERS, CLASSIFIERS = "_layers", "_classifiers"
"""They stand where an adapter's name would. No resource's has an underscore."""


@dataclass(frozen=True)
class Part:
    id: int
    adapter: str
    address: str
    """A keyed digest of all that went into it."""
    digest: str
    """And one of what came out."""
    size: int
    seen: str
    """And one of its lineage."""


@dataclass(frozen=True)
class Lineage:
    versions: Mapping[int, float | None] = field(default_factory=dict)
    """A router's come with the loss on each, where that was measured."""
    sources: Sequence[str] = ()
    """For imported weights, which may have seen anything in them."""


COLUMNS = [parts.c[name] for name in Part.__dataclass_fields__]


def add(tx: Transaction, part: Part, tenant: str, seen: Lineage) -> bytes:
    """Before its file is written, so that no file is without a lineage. Returns its key."""
    trace(tx, part.id, seen)
    tx.lock()
    ring, key = rings.with_room(tx, part.adapter, parts), sealing.new_key()
    tx(insert(parts), {**vars(part), "tenant": tenant, "ring": ring.id, "key": sealing.seal(ring.key, key, part.id)})
    return key


def adopt(tx: Transaction, id: int, seen: Lineage, digest: str) -> bool:
    """These versions have all that went into the part, so it now derives from them. False if it has been destroyed."""
    tx.lock()
    if not tx(update(parts).where(parts.c.id == id).values(seen=digest)).rowcount:
        return False
    tx(delete(lineage).where(lineage.c.part == id))
    trace(tx, id, seen)
    return True


def of(tx: Transaction, adapter: str) -> list[Part]:
    return [Part(*row) for row in tx(select(*COLUMNS).where(parts.c.adapter == adapter))]


def ids(tx: Transaction) -> set[int]:
    return set(tx(select(parts.c.id)).scalars())


def keys(tx: Transaction, some: Sequence[int]) -> dict[int, bytes]:
    query = select(parts.c.id, parts.c.key, parts.c.ring, ring_table.c.wrapped).where(parts.c.ring == ring_table.c.id)
    rows = (row for page in pages(some) for row in tx(query.where(parts.c.id.in_(page))))
    return {row.id: sealing.unseal(rings.unwrap(tx, row.ring, row.wrapped), row.key, row.id) for row in rows}


def opens_planted_key(tx: Transaction) -> bool:
    """The control for asking after destroyed keys. It commits nothing."""
    planted = Part(new_id(), "", "", "", 0, "")
    found = {planted.id: add(tx, planted, "", Lineage())} == keys(tx, [planted.id])
    tx.connection.rollback()
    return found


def declared(tx: Transaction, some: Sequence[int]) -> list[str]:
    return list(tx(select(declared_lineage.c.source).where(declared_lineage.c.part.in_(some))).scalars())


def touched(tx: Transaction, selector: Selector, owner: str | None = None) -> dict[int, str]:
    """The parts that depend on anything that the selector covers, each with its adapter. Or those of `owner`."""
    covered = (catalog.covered_by(selector), catalog.UNERASED)
    trained = select(lineage.c.part).where(lineage.c.version == versions.c.id, *covered)
    has_some = select(versions.c.id).where(versions.c.source == declared_lineage.c.source, *covered).exists()
    imported = select(declared_lineage.c.part).where(declared_lineage.c.source.in_(selector.sources) | has_some)
    whole = parts.c.adapter.in_(selector.adapters) | parts.c.tenant.in_(selector.tenants)
    found = select(parts.c.id, parts.c.adapter).where(whole | parts.c.id.in_(trained) | parts.c.id.in_(imported))
    theirs = parts.c.adapter == owner if owner else parts.c.adapter.not_in([LAYERS, CLASSIFIERS])
    return {row.id: row.adapter for row in tx(found.where(theirs))}


def versions_of(tx: Transaction, id: int) -> set[int]:
    return set(tx(select(lineage.c.version).where(lineage.c.part == id)).scalars())


def derived(tx: Transaction, owner: str, selector: Selector, tombstone: str) -> set[str]:
    """The addresses of its parts that derive from that Revocation's content, whether or not that has been erased."""
    theirs = (lineage.c.part == parts.c.id, lineage.c.version == versions.c.id, catalog.taken_by(selector, tombstone))
    return set(tx(select(parts.c.address).where(parts.c.adapter == owner, *theirs).distinct()).scalars())


def losses(tx: Transaction, id: int, outside: Selector) -> list[float]:
    kept = (lineage.c.version == versions.c.id, catalog.covered_by(outside).is_not(True))
    return list(tx(select(lineage.c.loss).where(lineage.c.part == id, lineage.c.loss.is_not(None), *kept)).scalars())


def destroy(tx: Transaction, doomed: Sequence[int]) -> None:
    """Their files no longer open once `rings.scrub` has followed."""
    tx.lock()
    for ring, members in rings.of_members(tx, doomed, parts).items():
        rings.destroy(tx, ring, members, parts)
    for page in pages(doomed):
        for column in (lineage.c.part, declared_lineage.c.part, parts.c.id):
            tx(delete(column.table).where(column.in_(page)))


def trace(tx: Transaction, id: int, seen: Lineage) -> None:
    tx.put(lineage, [{"part": id, "version": version, "loss": loss} for version, loss in seen.versions.items()])
    tx.put(declared_lineage, [{"part": id, "source": source} for source in seen.sources], replace=False)
