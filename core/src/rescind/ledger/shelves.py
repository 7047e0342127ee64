"""The catalog as a tenant's files and vector stores see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, func, insert, select, tuple_, update

from rescind import sealing
from rescind.errors import NotFound
from rescind.ledger import catalog, rings
from rescind.ledger.catalog import LIVE, Details, Opened, State
from rescind.ledger.schema import versions
from rescind.ledger.transaction import Transaction, new_id
from rescind.resources import Source


@dataclass(frozen=True)
class Usage:
    files: int
    size: int


def usage(tx: Transaction, sources: Sequence[str]) -> Usage:
    held = versions.c.state.in_((State.LIVE, State.PENDING))
    files, size = tx(select(func.count(), func.sum(versions.c.size)).where(versions.c.source.in_(sources), held)).one()
    return Usage(files, int(size or 0))


def find(tx: Transaction, sources: Sequence[str], documents: Sequence[int]) -> list[Opened]:
    chosen = (versions.c.document.in_(documents), versions.c.source.in_(sources), LIVE)
    return catalog.open_versions(tx, list(tx(select(versions.c.id).where(*chosen)).scalars()))


def page(
    tx: Transaction, sources: Sequence[str], after: int | None, count: int | None, is_rising: bool
) -> list[Opened]:
    """In the order in which they came. `after` is a document, which may have been deleted since it was listed."""
    place, chosen = (versions.c.epoch, versions.c.id), list[ColumnElement[bool]]([versions.c.source.in_(sources)])
    if after is not None:
        known = tx(select(*place).where(*chosen, versions.c.document == after).order_by(place[0].desc())).first()
        if known is None:
            raise NotFound("The list has no such file to go on from.")
        chosen.append(tuple_(*place) > tuple(known) if is_rising else tuple_(*place) < tuple(known))
    order = place if is_rising else [column.desc() for column in place]
    ids = list(tx(select(versions.c.id).where(*chosen, LIVE).order_by(*order).limit(count)).scalars())
    opened = {one.version.id: one for one in catalog.open_versions(tx, ids)}
    return [opened[id] for id in ids if id in opened]


def owner(tx: Transaction, document: int) -> str | None:
    return tx(select(versions.c.tenant).where(versions.c.document == document).limit(1)).scalar()


def label(tx: Transaction, source: str) -> Opened | None:
    ids = tx(select(versions.c.id).where(versions.c.source == source, versions.c.state == State.LABEL)).scalars()
    return next(iter(catalog.open_versions(tx, list(ids))), None)


def put_label(tx: Transaction, source: Source, name: str | None, metadata: dict[str, Any]) -> None:
    epoch, details = tx.advance(), Details(filename="", title=name, metadata=metadata)
    if known := label(tx, source.name):
        tx(update(versions).where(versions.c.id == known.version.id).values(details=details.sealed(known.key)))
        return
    ring, id, key = rings.with_room(tx, source.name), new_id(), sealing.new_key()
    place = {"source": source.name, "tenant": source.spec.tenant, "datastore": source.spec.datastore}
    sealed = {"ring": ring.id, "key": sealing.seal(ring.key, key, id), "details": details.sealed(key)}
    empty = {"state": State.LABEL, "chunks": 0, "indexed": False, "digest": ""}
    tx(insert(versions), {"id": id, "document": id, "epoch": epoch, **place, **sealed, **empty})
