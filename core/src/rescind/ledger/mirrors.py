"""On Kubernetes, which object each stored resource mirrors, and how much of it the ledger has taken in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, bindparam, delete, insert, select, update

from rescind.ledger.resources import Stored, stored_from
from rescind.ledger.schema import mirrors, resources
from rescind.ledger.transaction import Transaction
from rescind.resources import Resource

Key = tuple[str, str]
"""A kind and a name."""

_BOTH = resources.outerjoin(mirrors, (mirrors.c.kind == resources.c.kind) & (mirrors.c.name == resources.c.name))
_GET = (
    select(resources, mirrors.c.uid, mirrors.c.generation)
    .select_from(_BOTH)
    .where(resources.c.kind == bindparam("of_kind"), resources.c.name == bindparam("of_name"))
)
_THE_ONE = (mirrors.c.kind == bindparam("of_kind"), mirrors.c.name == bindparam("of_name"))
_OWN = select(mirrors.c.uid, mirrors.c.generation).where(*_THE_ONE)
_ADD, _CHANGE, _DROP = insert(mirrors), update(mirrors).where(*_THE_ONE), delete(mirrors).where(*_THE_ONE)


@dataclass(frozen=True, slots=True)
class Mirror:
    uid: str
    generation: int


def get(tx: Transaction, key: Key) -> tuple[Stored[Resource] | None, Mirror | None]:
    """In one statement, so that the two belong together."""
    row = tx(_GET, _named(key)).first()
    return (stored_from(row), _mirror(row)) if row else (None, None)


def listed(tx: Transaction, kinds: Sequence[str]) -> dict[Key, Mirror | None]:
    """For every resource of these kinds that is not deleted."""
    columns = (resources.c.kind, resources.c.name, mirrors.c.uid, mirrors.c.generation)
    rows = tx(select(*columns).select_from(_BOTH).where(~resources.c.deleted, resources.c.kind.in_(kinds)))
    return {(row.kind, row.name): _mirror(row) for row in rows}


def swap(tx: Transaction, key: Key, old: Mirror | None, new: Mirror | None) -> bool:
    """False, with nothing changed, if another operator has been here since `old` was read."""
    tx.advance()  # the caller's change needs an epoch anyway
    row = tx(_OWN, _named(key)).first()
    if (_mirror(row) if row else None) != old:
        return False
    if new is None:
        tx(_DROP, _named(key))
    elif old is None:
        tx(_ADD, {"kind": key[0], "name": key[1], "uid": new.uid, "generation": new.generation})
    else:
        tx(_CHANGE, {**_named(key), "uid": new.uid, "generation": new.generation})
    return True


def _named(key: Key) -> dict[str, str]:
    return {"of_kind": key[0], "of_name": key[1]}


def _mirror(row: Row[*tuple[Any, ...]]) -> Mirror | None:
    return Mirror(row.uid, row.generation) if row.uid else None
