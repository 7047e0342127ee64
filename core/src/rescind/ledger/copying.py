"""Copying a whole ledger, as it is at one moment, from either kind of database to either kind."""

from sqlalchemy import Engine, insert, select, text, update

from rescind.ledger import writing
from rescind.ledger.schema import collections, jobs, leases, metadata, mirrors, state, versions
from rescind.ledger.transaction import PAGE, Transaction

# These belong to running processes, or to one cluster. The operator adds again what is still needed.
LEFT_OUT = (leases, jobs, mirrors)


def is_empty(tx: Transaction) -> bool:
    return tx(select(state.c.epoch)).first() is None


def fill_from(tx: Transaction, source: Engine) -> None:
    patient = text("SET LOCAL idle_in_transaction_session_timeout = 0")
    if not tx.is_sqlite:
        tx(patient)
    with source.connect() as snapshot:
        if source.dialect.name != "sqlite":
            snapshot.execution_options(isolation_level="REPEATABLE READ")
            snapshot.execute(patient)
            snapshot.execute(
                text("LOCK TABLE rings IN ACCESS SHARE MODE")
            )  # an earlier snapshot would see it truncated
        for table in (table for table in metadata.sorted_tables if table not in LEFT_OUT):
            for rows in snapshot.execute(select(table).execution_options(yield_per=PAGE)).mappings().partitions():
                tx(insert(table), [dict(row) for row in rows])
    for writer in tx(select(versions.c.writer).where(versions.c.writer.is_not(None)).distinct()).scalars().all():
        writing.abandon_all(tx, writer)
    tx(update(collections).values(switching=False))
