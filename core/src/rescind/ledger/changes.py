"""All that a follower of the ledger needs in order to go from one epoch to the present one."""

from dataclasses import dataclass, field

from sqlalchemy import BigInteger, bindparam, func, select

from rescind.ledger import api_keys, builds, collections, resources, schema, tombstones
from rescind.ledger.transaction import Transaction
from rescind.resources import Resource

_SINCE = bindparam("since", type_=BigInteger)
_WHAT_CHANGED = select(
    schema.state.c.epoch,
    *(
        select(func.max(table.c.epoch)).where(table.c.epoch > _SINCE, *only).scalar_subquery()
        for table, *only in (
            (schema.resources, resources.FOLLOWED),
            (schema.api_keys,),
            (schema.collections,),
            (schema.adapters,),
        )
    ),
    schema.tombstones.c.record,
).outerjoin_from(schema.state, schema.tombstones, schema.tombstones.c.epoch > _SINCE)
"""Tombstones come with it, so that a block costs each follower one statement."""


@dataclass(frozen=True)
class Changes:
    epoch: int
    stones: list[tombstones.Tombstone] = field(default_factory=list)
    stored: list[resources.Stored[Resource]] = field(default_factory=list)
    keys: list[api_keys.ApiKey] = field(default_factory=list)
    active: list[collections.Collection] = field(default_factory=list)
    adapters: list[builds.Builds] = field(default_factory=list)


def since(tx: Transaction, known: int) -> Changes:
    """The epoch is read first, so the rows are at least that new. Any that are newer come again next time."""
    rows = tx(_WHAT_CHANGED, {"since": known}).all()
    epoch, stored, keys, active, adapters, _ = rows[0]
    return Changes(
        epoch,
        [tombstones.Tombstone.model_validate(row.record) for row in rows if row.record],
        resources.changed(tx, known) if stored else [],
        api_keys.changed(tx, known) if keys else [],
        collections.changed(tx, known) if active else [],
        builds.changed(tx, known) if adapters else [],
    )
