"""Running counts: the answers that each guard has acted on, and the context that each Source has supplied."""

from collections.abc import Mapping

from sqlalchemy import select, update

from rescind.ledger.schema import metadata, supplies, tallies
from rescind.ledger.transaction import Transaction

FINDINGS, SUPPLIES = tallies.name, supplies.name

Key = tuple[str, ...]
"""One of those two, then a row's key."""


def add(tx: Transaction, counts: Mapping[Key, int]) -> None:
    for (name, *key), count in sorted(counts.items()):  # in one order, so that two gateways cannot deadlock
        *named, total = (table := metadata.tables[name]).columns
        row = {column.name: value for column, value in zip(named, key, strict=True)}
        tx.put(table, [{**row, total.name: 0}], replace=False)
        tx(update(table).filter_by(**row).values({total: total + count}))


def supplied(tx: Transaction, model: str) -> dict[str, int]:
    return {row.source: row.characters for row in tx(select(supplies).filter_by(model=model))}


def listed(tx: Transaction) -> list[dict[str, str | int]]:
    return [dict(row) for row in tx(select(tallies).order_by(*tallies.primary_key)).mappings()]
