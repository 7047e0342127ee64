"""Taking documents out of service because their origin no longer has them. Nothing is erased."""

from collections.abc import Mapping, Sequence, Set

from sqlalchemy import ColumnElement, func, select, update

from rescind.ledger import catalog, jobs, resources
from rescind.ledger.catalog import LIVE, State
from rescind.ledger.schema import versions
from rescind.ledger.transaction import Topic, Transaction, pages
from rescind.resources import Source

MOST_REPLACED = 256
"""Every search filters replaced versions out, so more than this many start a rebuild."""


def all_but(tx: Transaction, source: str, contents: Mapping[str, Set[str]]) -> None:
    """Of what came from each of these files, keep only the documents with the given origins."""
    columns = (versions.c.id, versions.c.container, versions.c.origin, versions.c.state)
    rows = (row for page in pages(list(contents)) for row in tx(select(*columns).where(versions.c.container.in_(page))))
    some(tx, source, [row.id for row in rows if row.state == State.LIVE and row.origin not in contents[row.container]])


def some(tx: Transaction, source: str, ids: Sequence[int]) -> None:
    for page in pages(ids):
        where(tx, versions.c.id.in_(page))
        resources.touch(tx, Source, source)


def whole(tx: Transaction, source: str) -> None:
    where(tx, versions.c.source == source)


def where(tx: Transaction, which: ColumnElement[bool]) -> None:
    tx.lock()
    retired = update(versions).where(LIVE, which).values(state=State.REPLACED).returning(versions.c.datastore)
    for datastore in set(tx(retired).scalars()):
        tx.advance(Topic.FENCE)
        stale = select(func.count()).where(catalog.REPLACED_IN_INDEX, versions.c.datastore == datastore)
        if tx(stale).scalar_one() > MOST_REPLACED:
            jobs.add(tx, jobs.Kind.TIDY, datastore)
