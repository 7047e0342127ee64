"""Work for the worker. A job is there until it has succeeded, and each lane has one worker at a time."""

import zlib
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import ColumnElement, delete, or_, select, update

from rescind.ledger.schema import jobs, leases
from rescind.ledger.transaction import Clock, Topic, Transaction

LONGEST_PAUSE = 60
SYNC_LANES = 4
TRAINING_LANES = 2


class Kind(StrEnum):
    """In order of urgency."""

    ERASE = "erase"
    TIDY = "tidy"
    INSPECT = "inspect"
    REEMBED = "reembed"
    TOKENS = "tokens"
    GUARD = "guard"
    PREPARE = "prepare"
    SYNC = "sync"
    SUPPRESS = "suppress"
    IMPORT = "import"
    TRAIN = "train"
    COMPARE = "compare"
    AUDIT = "audit"

    @property
    def lanes(self) -> list[str]:
        """Syncs and audits have several, so that a long one holds up few others."""
        if self in (Kind.SYNC, Kind.AUDIT):
            return [f"{self}-{number}" for number in range(SYNC_LANES)]
        if self == Kind.TRAIN:
            return [f"training-{number}" for number in range(TRAINING_LANES)]
        has_own = self in (Kind.GUARD, Kind.PREPARE, Kind.SUPPRESS, Kind.IMPORT, Kind.COMPARE)
        return [self.value if has_own else "rebuild"]


FOR_ADAPTERS = (Kind.IMPORT, Kind.TRAIN, Kind.COMPARE)


@dataclass(frozen=True)
class Job:
    kind: Kind
    key: str
    attempts: int
    error: str | None


def add(tx: Transaction, kind: Kind, key: str) -> None:
    """A job that is already running runs once more, as it may have begun before the caller's change."""
    lane = kind.lanes[zlib.crc32(key.encode()) % len(kind.lanes)]
    tx.put(jobs, [{"kind": kind, "key": key, "lane": lane, "attempts": 0, "not_before": 0, "error": None}])
    tx.announce(Topic.JOB_ADDED)


def get(tx: Transaction, kind: Kind, key: str) -> Job | None:
    row = tx(select(jobs).where(*_the_one(kind, key))).first()
    return Job(kind, key, row.attempts, row.error) if row else None


def is_idle(tx: Transaction, lane: str) -> bool:
    """A job that keeps failing does not count."""
    return tx(select(jobs.c.key).where(jobs.c.lane == lane, jobs.c.error.is_(None)).limit(1)).first() is None


def is_due(tx: Transaction, kind: Kind) -> bool:
    return tx(select(jobs.c.key).where(jobs.c.kind == kind, jobs.c.not_before <= Clock()).limit(1)).first() is not None


def is_waiting(tx: Transaction, kind: Kind) -> bool:
    return tx(select(jobs.c.key).where(jobs.c.kind == kind).limit(1)).first() is not None


def is_claimed(tx: Transaction, kind: Kind) -> bool:
    return tx(select(jobs.c.key).where(jobs.c.kind == kind, jobs.c.holder.in_(select(leases.c.id)))).first() is not None


def add_once(tx: Transaction, kind: Kind, key: str) -> Job | None:
    """Returns the job if it was there already."""
    if not (job := get(tx, kind, key)):
        add(tx, kind, key)
    return job


def claim(tx: Transaction, lane: str, holder: str) -> list[Job]:
    """Take all due jobs of the lane's most urgent kind, so that they can share their work."""
    in_lane = jobs.c.lane == lane
    # A time further off than any pause was set by a clock that has restarted since.
    due = select(jobs).where(in_lane, or_(jobs.c.not_before <= Clock(), jobs.c.not_before > Clock() + LONGEST_PAUSE))
    if tx(due.limit(1)).first() is None:
        return []
    tx.lock()
    alive = select(leases.c.id).where(leases.c.expires > Clock(), leases.c.id != holder)
    if tx(select(jobs.c.key).where(in_lane, jobs.c.holder.in_(alive))).first():
        return []
    found = [Job(Kind(row.kind), row.key, row.attempts + 1, row.error) for row in tx(due)]
    urgent = min((job.kind for job in found), key=list(Kind).index, default=None)
    claimed = [job for job in found if job.kind == urgent]
    for job in claimed:
        tx(update(jobs).where(*_the_one(job.kind, job.key)).values(holder=holder, attempts=job.attempts))
    return claimed


def end(tx: Transaction, claimed: list[Job], holder: str, errors: dict[str, str]) -> None:
    for job in claimed:
        ours = (*_the_one(job.kind, job.key), jobs.c.holder == holder)
        not_added_again = jobs.c.attempts == job.attempts
        if job.key in errors:
            pause = min(2 ** min(job.attempts, 10) / 4, LONGEST_PAUSE)
            tx(update(jobs).where(*ours, not_added_again).values(not_before=Clock() + pause, error=errors[job.key]))
        else:
            tx(delete(jobs).where(*ours, not_added_again))
        tx(update(jobs).where(*ours).values(holder=None))
    tx.announce(Topic.JOB_ENDED)


def _the_one(kind: Kind, key: str) -> tuple[ColumnElement[bool], ...]:
    return jobs.c.kind == kind, jobs.c.key == key
