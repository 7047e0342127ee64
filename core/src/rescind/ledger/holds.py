"""Legal holds. They live here, not in their policy, so that pruning the policy ends none."""

from sqlalchemy import select

from rescind.ledger import outbox
from rescind.ledger.schema import holds
from rescind.ledger.transaction import Transaction
from rescind.resources import Target
from rescind.values import Value


class StoredHold(Value):
    name: str
    """`policy/hold`."""
    target: Target
    released: bool


def listed(tx: Transaction) -> list[StoredHold]:
    return [StoredHold.model_validate(record) for record in tx(select(holds.c.record).order_by(holds.c.name)).scalars()]


def put(tx: Transaction, hold: StoredHold) -> None:
    tx.put(holds, [{"name": hold.name, "record": hold.plain()}])


def journal(tx: Transaction, hold: StoredHold) -> None:
    outbox.add(tx, "hold", hold.plain())
