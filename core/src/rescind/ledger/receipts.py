"""Signed receipts, the nodes of the log that they enter, and the backups that they must name."""

from datetime import datetime

from sqlalchemy import func, insert, select, tuple_

from rescind.ledger import outbox
from rescind.ledger.schema import backups, log_nodes, public_keys, receipts
from rescind.ledger.transaction import Transaction
from rescind.values import Value

Place = tuple[int, int]
"""A complete subtree of the log: its height, and its position among those of that height."""


class Backup(Value):
    id: str
    taken_at: datetime
    expires_at: datetime | None = None


def envelope(tx: Transaction, name: str) -> str | None:
    return tx(select(receipts.c.envelope).where(receipts.c.name == name)).scalar()


def envelopes(tx: Transaction) -> list[tuple[str, str]]:
    return [(row.name, row.envelope) for row in tx(select(receipts).order_by(receipts.c.position))]


def count(tx: Transaction) -> int:
    return int(tx(select(func.coalesce(func.max(receipts.c.position) + 1, 0))).scalar_one())


def nodes(tx: Transaction, places: list[Place]) -> dict[Place, bytes]:
    rows = tx(select(log_nodes).where(tuple_(log_nodes.c.level, log_nodes.c.position).in_(places)))
    return {(row.level, row.position): row.hash for row in rows}


def add(tx: Transaction, name: str, position: int, signed: str, new_nodes: dict[Place, bytes]) -> None:
    tx(insert(receipts), {"name": name, "position": position, "envelope": signed})
    tx(insert(log_nodes), [{"level": level, "position": at, "hash": hash} for (level, at), hash in new_nodes.items()])


def journal(tx: Transaction, name: str, signed: str) -> None:
    outbox.add(tx, "receipt", {"name": name, "envelope": signed})


def listed_backups(tx: Transaction) -> list[Backup]:
    return sorted((Backup.model_validate(row.record) for row in tx(select(backups))), key=lambda b: b.taken_at)


def put_backup(tx: Transaction, backup: Backup) -> None:
    tx.put(backups, [{"id": backup.id, "record": backup.plain()}])


def journal_backup(tx: Transaction, backup: Backup) -> None:
    outbox.add(tx, "backup", backup.plain())


def listed_keys(tx: Transaction) -> list[str]:
    return list(tx(select(public_keys.c.pem)).scalars())


def put_key(tx: Transaction, pem: str) -> None:
    tx.put(public_keys, [{"pem": pem}])


def journal_key(tx: Transaction, pem: str) -> None:
    outbox.add(tx, "public-key", {"pem": pem})
