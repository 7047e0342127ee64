"""Changes that must outlive a restore of the ledger wait here until the journal has them."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, func, insert, select, true, update

from rescind.ledger.schema import outbox, state
from rescind.ledger.transaction import Transaction, new_id
from rescind.values import Value

ENTRY_EVENTS = 500

_ADD = insert(outbox).values(place=select(func.coalesce(func.max(outbox.c.place), 0) + 1).scalar_subquery())
_WAITING = select(outbox.c.event, outbox.c.place).order_by(outbox.c.place).limit(ENTRY_EVENTS).subquery()
_HEAD = select(state, _WAITING.c.event).outerjoin_from(state, _WAITING, true()).order_by(_WAITING.c.place)


class Event(Value):
    id: int
    kind: str
    body: dict[str, Any]


@dataclass(frozen=True)
class Head:
    """How much of the journal this ledger knows, and what the journal still lacks."""

    installation: str
    length: int
    hash: str
    waiting: list[Event]


def add(tx: Transaction, kind: str, body: dict[str, Any]) -> None:
    """The caller holds the epoch's lock, which keeps events in order."""
    event = Event(id=new_id(), kind=kind, body=body)
    tx(_ADD, {"id": event.id, "event": event.plain()})


def head(tx: Transaction) -> Head:
    rows = tx(_HEAD).all()
    waiting = [Event.model_validate(row.event) for row in rows if row.event]
    return Head(rows[0].installation, rows[0].journal_length, rows[0].journal_head, waiting)


def take(tx: Transaction, events: list[Event], length: int, hash: str) -> list[Event]:
    """Move the head onto the next entry of the journal. Returns those of its events that this ledger never had."""
    moved = update(state).where(state.c.journal_length == length - 1).values(journal_length=length, journal_head=hash)
    if not tx(moved).rowcount:
        return []
    ours = set(tx(delete(outbox).where(outbox.c.id.in_([e.id for e in events])).returning(outbox.c.id)).scalars())
    return [event for event in events if event.id not in ours]


def rewind(tx: Transaction) -> None:
    tx(update(state).values(journal_length=0, journal_head=""))
