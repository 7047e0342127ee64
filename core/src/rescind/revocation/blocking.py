"""The first step, taken by whichever process admitted the Revocation: handing it to the operator would double its time.

The operator takes the same step a moment later, if this one has not come to an end.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from rescind.ledger import Topic, Transaction, leases, until
from rescind.ledger.tombstones import Stage, Tombstone
from rescind.platform import Platform
from rescind.resources import Revocation, Status
from rescind.resources.conditions import BLOCKED
from rescind.revocation import steps

HEAD_START_SECONDS = 0.03
"""How long the operator leaves the ledger to whoever has just changed it."""


@dataclass(frozen=True)
class Block:
    revocation: Revocation
    tombstone: Tombstone


async def complete(platform: Platform, blocks: Sequence[Block]) -> dict[str, Status]:
    """The statuses of those that are now Blocked."""
    blocks = [block for block in blocks if block.tombstone.matched and block.tombstone.stage == Stage.BLOCKED]
    if not blocks:
        return {}
    ledger = platform.ledger
    for block in blocks:
        block.revocation.status.observed_generation = 1
        steps.note(block.revocation, block.tombstone, BLOCKED, steps.ACKNOWLEDGED)
    await platform.journal.write()
    stored = await until(
        ledger.bell(Topic.ACKNOWLEDGED), lambda: ledger.run(_record, blocks), bool, steps.ACKNOWLEDGE_SECONDS
    )
    return {
        name: status for name, status in stored.items() if status.holds(BLOCKED) and status.observed_generation == 1
    }


def _record(tx: Transaction, blocks: Sequence[Block]) -> dict[str, Status]:
    """Empty until every process has acknowledged."""
    stored: dict[str, Status] = {}
    for block in blocks:
        if not (status := leases.first_status(tx, block.revocation, block.tombstone.blocked_epoch)):
            break
        stored[block.revocation.name] = status
    return stored
