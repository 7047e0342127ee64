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
    sources: list[str] = []
    """Those that a licence or tier has covered. They stay held when their licence or the tier is edited."""
    licenses: list[str] = []
    """And the same for documents' own licences."""
    revision: int = 0


def listed(tx: Transaction) -> list[StoredHold]:
    return [StoredHold.model_validate(record) for record in tx(select(holds.c.record).order_by(holds.c.name)).scalars()]


def put(tx: Transaction, hold: StoredHold) -> None:
    tx.put(holds, [{"name": hold.name, "record": hold.plain()}])


def revise(tx: Transaction, hold: StoredHold, **changes: object) -> None:
    revised = hold.model_copy(update={**changes, "revision": hold.revision + 1})
    put(tx, revised)
    journal(tx, revised)


def journal(tx: Transaction, hold: StoredHold) -> None:
    outbox.add(tx, "hold", hold.plain())
