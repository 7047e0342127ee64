"""How far each Source's sync has come. A file is known only by a keyed digest of its path."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import delete, false, select

from rescind.ledger import jobs, resources, retiring, tombstones
from rescind.ledger.catalog import LIVE
from rescind.ledger.schema import synced, syncs, versions
from rescind.ledger.transaction import Transaction, pages
from rescind.provenance import Provenance
from rescind.resources.content import Source, Synced
from rescind.values import Value


@dataclass(frozen=True)
class Seen:
    container: str
    stamp: str | None
    """A keyed digest of whatever changes with the file. Without one, it is read each time."""
    error: str | None = None


class Finished(Value):
    uri: str
    synced: Synced


def seen(tx: Transaction, source: str) -> dict[str, Seen]:
    """A file whose documents the index has lost counts as changed."""
    lost = set(tx(select(versions.c.container).where(LIVE, versions.c.indexed == false())).scalars())
    rows = tx(select(synced).where(synced.c.source == source))
    return {row.container: Seen(row.container, None if row.container in lost else row.stamp, row.error) for row in rows}


def is_revoked(tx: Transaction, source: Source) -> bool:
    provenance = Provenance(source.name, source.spec.tenant)
    return bool(tombstones.touching(tx, [provenance]).covering(provenance))


def note(tx: Transaction, source: Source, files: Sequence[Seen]) -> None:
    tx.lock()
    if not is_revoked(tx, source):
        tx.put(synced, [{"source": source.name, **vars(file)} for file in files])


def finish(tx: Transaction, source: str, gone: Sequence[str], finished: Finished) -> None:
    tx.lock()
    retiring.all_but(tx, source, dict.fromkeys(gone, frozenset()))
    for page in pages(gone):
        tx(delete(synced).where(synced.c.container.in_(page)))
    tx.put(syncs, [{"source": source, "record": finished.plain()}])
    resources.touch(tx, Source, source)


def begin(tx: Transaction, source: str) -> None:
    tx.lock()
    jobs.add(tx, jobs.Kind.SYNC, source)
    resources.touch(tx, Source, source)


def standing(tx: Transaction, source: str) -> tuple[jobs.Job | None, Finished | None]:
    """The job is read first: once it has ended, the record is of its run."""
    job = jobs.get(tx, jobs.Kind.SYNC, source)
    record = tx(select(syncs.c.record).where(syncs.c.source == source)).scalar()
    return job, Finished.model_validate(record) if record else None
