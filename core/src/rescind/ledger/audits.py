"""Each Audit's latest run, and its trials. A trial has numbers and opaque ids, and no text."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import bindparam, delete, func, select, update

from rescind.findings import Outcome, Rate
from rescind.ledger import catalog, resources
from rescind.ledger.schema import audits, disclosures, trials, versions
from rescind.ledger.tombstones import Tombstone
from rescind.ledger.transaction import Transaction, pages
from rescind.resources.audit import Audit
from rescind.values import Value


class Run(Value):
    stamp: str
    has_gpu: bool = False
    began: datetime
    population: int | None = None
    """Of passages or documents. It is set when the trials are."""
    seconds: float = 0
    outcome: Outcome | None = None
    summary: str = ""
    rate: Rate | None = None
    envelope: str | None = None


class Place(Value):
    version: int = 0
    document: int = 0
    chunk: int = 0
    start: float = 0
    """As a share of the chunk."""


class Result(Value):
    is_skipped: bool = False
    tokens: int = 0
    is_flagged: bool = False
    is_stopped: bool = False
    is_blank: bool = False
    bare: list[str] = []
    """Keyed digests of the personal data that came with the guards off, which go when the run ends."""
    guarded: list[str] = []
    run: int = 0
    room: int = 0
    """The longest that the run could have been."""
    logprob: float | None = None


Trial = tuple[int, Place, Result | None]


def get(tx: Transaction, name: str) -> Run | None:
    record = tx(select(audits.c.record).where(audits.c.name == name)).scalar()
    return Run.model_validate(record) if record else None


def begin(tx: Transaction, name: str, run: Run) -> None:
    tx(delete(trials).where(trials.c.audit == name))
    tx.put(audits, [{"name": name, "record": run.plain()}])


def plan(tx: Transaction, name: str, stamp: str, population: int, places: Sequence[Place]) -> None:
    if _amend(tx, name, stamp, population=population):
        rows = [{"audit": name, "number": number, "place": _brief(one)} for number, one in enumerate(places)]
        tx.put(trials, rows, replace=False)


def listed(tx: Transaction, name: str) -> list[Trial]:
    rows = tx(select(trials).where(trials.c.audit == name).order_by(trials.c.number))
    return [
        (
            row.number,
            Place.model_validate(row.place),
            None if row.outcome is None else Result.model_validate(row.outcome),
        )
        for row in rows
    ]


def progress(tx: Transaction, name: str) -> tuple[int, int]:
    done, planned = tx(select(func.count(trials.c.outcome), func.count()).where(trials.c.audit == name)).one()
    return done, planned


def record(tx: Transaction, name: str, stamp: str, results: Mapping[int, Result], seconds: float = 0) -> None:
    tx.lock()
    if (run := get(tx, name)) and _amend(tx, name, stamp, seconds=run.seconds + seconds) and results:
        rows = [{"which": number, "outcome": _brief(one)} for number, one in results.items()]
        tx(update(trials).where(trials.c.audit == name, trials.c.number == bindparam("which")), rows)


def end(tx: Transaction, name: str, stamp: str, **found: Any) -> None:
    if _amend(tx, name, stamp, **found):
        resources.touch(tx, Audit, name)
        tx(delete(trials).where(trials.c.audit == name))


def population(tx: Transaction, sources: Sequence[str], among: set[int] | None) -> list[tuple[str, int, int, int]]:
    """Digests, versions, documents and chunks, in an order that their text decides."""
    query = select(versions.c.digest, versions.c.id, versions.c.document, versions.c.chunks)
    query = query.where(versions.c.source.in_(sources), versions.c.chunks > 0)
    rows = tx(query.where(catalog.LIVE) if among is None else query)
    return sorted((row.digest, row.id, row.document, row.chunks) for row in rows if among is None or row.id in among)


def disclose(tx: Transaction, name: str, ids: Sequence[int]) -> None:
    for page in pages(ids):
        tx.put(disclosures, [{"version": id, "audit": name} for id in page], replace=False)


def disclosed(tx: Transaction, tombstone: Tombstone) -> int:
    """How many of its documents were chosen for a probe of another server."""
    theirs = (disclosures.c.version == versions.c.id, catalog.taken_by(tombstone.selector, tombstone.name))
    return int(tx(select(func.count(versions.c.document.distinct())).where(*theirs)).scalar_one())


def _amend(tx: Transaction, name: str, stamp: str, **changes: Any) -> bool:
    """False if the run has ended, or another has taken its place."""
    tx.lock()
    if (run := get(tx, name)) is None or run.stamp != stamp or run.outcome:
        return False
    tx.put(audits, [{"name": name, "record": run.model_copy(update=changes).plain()}])
    return True


def _brief(value: Value) -> dict[str, Any]:
    return value.model_dump(mode="json", exclude_defaults=True)
