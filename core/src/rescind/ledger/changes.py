"""All that a follower of the ledger needs in order to go from one epoch to the present one."""

from dataclasses import dataclass, field

from sqlalchemy import bindparam, func, select

from rescind.ledger import api_keys, collections, resources, schema, tombstones
from rescind.ledger.transaction import Transaction
from rescind.resources import Resource

_WHAT_CHANGED = select(
    schema.state.c.epoch,
    *(
        select(func.max(table.c.epoch)).where(table.c.epoch > bindparam("since"), *only).scalar_subquery()
        for table, *only in (
            (schema.tombstones,),
            (schema.resources, resources.FOLLOWED),
            (schema.api_keys,),
            (schema.collections,),
        )
    ),
)


@dataclass(frozen=True)
class Changes:
    epoch: int
    stones: list[tombstones.Tombstone] = field(default_factory=list)
    stored: list[resources.Stored[Resource]] = field(default_factory=list)
    keys: list[api_keys.ApiKey] = field(default_factory=list)
    active: list[collections.Collection] = field(default_factory=list)


def since(tx: Transaction, known: int) -> Changes:
    """The epoch is read first, so the rows are at least that new. Any that are newer come again next time."""
    epoch, stones, stored, keys, active = tx(_WHAT_CHANGED, {"since": known}).one()
    return Changes(
        epoch,
        tombstones.changed(tx, known) if stones else [],
        resources.changed(tx, known) if stored else [],
        api_keys.changed(tx, known) if keys else [],
        collections.changed(tx, known) if active else [],
    )
