"""All that a follower of the ledger needs in order to go from one epoch to the present one."""

from dataclasses import dataclass, field

from rescind.ledger import api_keys, collections, resources, tombstones
from rescind.ledger.transaction import Transaction
from rescind.resources import Resource


@dataclass(frozen=True)
class Changes:
    epoch: int
    stones: list[tombstones.Tombstone] = field(default_factory=list)
    stored: list[resources.Stored[Resource]] = field(default_factory=list)
    keys: list[api_keys.ApiKey] = field(default_factory=list)
    active: list[collections.Collection] = field(default_factory=list)


def since(tx: Transaction, known: int) -> Changes:
    """The epoch is read first, so the rows are at least that new. Any that are newer come again next time."""
    epoch = tx.epoch()
    if epoch == known:
        return Changes(epoch)
    return Changes(
        epoch,
        tombstones.changed(tx, known),
        resources.changed(tx, known),
        api_keys.changed(tx, known),
        collections.changed(tx, known),
    )
