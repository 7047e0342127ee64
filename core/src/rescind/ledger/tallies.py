"""How many answers each guard has acted on."""

from collections.abc import Mapping

from sqlalchemy import select, update

from rescind.ledger.schema import tallies
from rescind.ledger.transaction import Transaction

Key = tuple[str, str, str, str]
NAMES = ("model", "guard", "cause", "action")


def add(tx: Transaction, counts: Mapping[Key, int]) -> None:
    for key, count in sorted(counts.items()):  # in one order, so that two gateways cannot deadlock
        row = dict(zip(NAMES, key, strict=True))
        tx.put(tallies, [{**row, "answers": 0}], replace=False)
        tx(update(tallies).filter_by(**row).values(answers=tallies.c.answers + count))


def listed(tx: Transaction) -> list[dict[str, str | int]]:
    return [dict(row) for row in tx(select(tallies).order_by(*tallies.primary_key)).mappings()]
