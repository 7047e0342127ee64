"""Stored resources. Deleting one only marks it, so that its content can be revoked later, or served again."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, bindparam, select, update

from rescind.ledger.schema import resources
from rescind.ledger.transaction import Topic, Transaction, new_id
from rescind.resources import KINDS, Resource, Revocation, Status
from rescind.values import now

_THE_ONE = (resources.c.kind == bindparam("of_kind"), resources.c.name == bindparam("of_name"))
_GET = select(resources).where(*_THE_ONE)
_LOCK = select(resources.c.id).where(*_THE_ONE).with_for_update()
FOLLOWED = resources.c.kind != Revocation.__name__
_CHANGED = select(resources).where(resources.c.epoch > bindparam("since"), FOLLOWED)
_LISTED = select(resources).where(resources.c.kind == bindparam("of_kind")).order_by(resources.c.name)
_CHANGE = update(resources).where(*_THE_ONE)


@dataclass(frozen=True)
class Stored[R: Resource]:
    resource: R
    id: int
    """Stands for the resource in the index. It outlasts a deletion."""
    deleted: bool


def get[R: Resource](tx: Transaction, kind: type[R], name: str) -> Stored[R] | None:
    row = tx(_GET, {"of_kind": kind.__name__, "of_name": name}).first()
    return stored_from(row) if row else None


def lock(tx: Transaction, kind: type[Resource], name: str) -> None:
    tx.begin()
    tx(_LOCK, {"of_kind": kind.__name__, "of_name": name})


def find[R: Resource](tx: Transaction, kind: type[R], name: str) -> R | None:
    stored = get(tx, kind, name)
    return stored.resource if stored and not stored.deleted else None


def listed[R: Resource](tx: Transaction, kind: type[R], deleted_too: bool = False) -> list[R]:
    rows = tx(_LISTED, {"of_kind": kind.__name__})
    return [stored_from(row).resource for row in rows if deleted_too or not row.deleted]


def changed(tx: Transaction, since: int) -> list[Stored[Resource]]:
    """Revocations are left out: followers learn of them as tombstones."""
    return [stored_from(row) for row in tx(_CHANGED, {"since": since})]


def put(tx: Transaction, resource: Resource, old: Stored[Resource] | None) -> None:
    before = old.resource if old else None
    generation = (
        (before.metadata.generation or 0) + (old.deleted or before.spec != resource.spec) if old and before else 1
    )
    created = before.metadata.creation_timestamp if before else now()
    metadata = resource.metadata.model_copy(update={"generation": generation, "creation_timestamp": created})
    row = {
        "declared": {"metadata": metadata.plain(), "spec": resource.spec.plain()},
        "deleted": False,
        "epoch": tx.advance(Topic.FENCE, Topic.RESOURCES),
    }
    if old:
        _change(tx, resource.kind, resource.name, **row)
    else:
        tx(resources.insert(), {"kind": resource.kind, "name": resource.name, "id": new_id(), "status": {}, **row})


def mark_deleted(tx: Transaction, resource: Resource) -> None:
    _change(tx, resource.kind, resource.name, deleted=True, epoch=tx.advance(Topic.FENCE, Topic.RESOURCES))


def touch(tx: Transaction, kind: type[Resource], name: str) -> None:
    """Have the resource reconciled, because something that its status shows has changed."""
    _change(tx, kind.__name__, name, epoch=tx.advance(Topic.RESOURCES))


def record_status(tx: Transaction, kind: type[Resource], name: str, status: Status, publish: bool = False) -> None:
    """With `publish`, followers hear of it too."""
    epoch = {"epoch": tx.advance(Topic.FENCE, Topic.RESOURCES)} if publish else {}
    _change(tx, kind.__name__, name, status=status.plain(), **epoch)
    tx.announce(Topic.STATUS)


def _change(tx: Transaction, kind: str, name: str, **values: Any) -> None:
    tx(_CHANGE, {"of_kind": kind, "of_name": name, **values})


def stored_from(row: Row[*tuple[Any, ...]]) -> Stored[Any]:
    return Stored(KINDS[row.kind].model_validate({**row.declared, "status": row.status}), row.id, row.deleted)
