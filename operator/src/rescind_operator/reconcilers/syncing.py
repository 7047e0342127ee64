"""When a Source is synced, and what its status says of that."""

from dataclasses import dataclass

from rescind.ledger import Transaction, jobs, syncs
from rescind.ledger.resources import Stored
from rescind.receipts.prose import counted
from rescind.resources.content import Source, Synced
from rescind.resources.revocation import after
from rescind.values import now
from rescind_operator.reconcilers.context import Context, Unready

LOOK_SECONDS = 2.0


@dataclass(frozen=True)
class Standing:
    last: Synced | None = None
    unready: Unready | None = None
    message: str = ""
    again_in: float | None = None


async def schedule(stored: Stored[Source], context: Context, may_run: bool) -> Standing:
    """A Source is not Ready until all that was at its address has been tried once."""
    source = stored.resource
    last, job, left = await context.platform.ledger.run(_schedule, source, may_run and not stored.deleted)
    unready = None if last else Unready("Syncing", "The first sync is under way.")
    failed = last.failed if last else 0
    return Standing(
        last,
        Unready("SyncFailed", job.error) if job and job.error else unready,
        f"{counted(failed, 'file')} failed: `rescind sync {source.name} --status` names them." if failed else "",
        LOOK_SECONDS if job else left,
    )


def _schedule(tx: Transaction, source: Source, may_run: bool) -> tuple[Synced | None, jobs.Job | None, float | None]:
    assert source.spec.sync
    job, finished = syncs.standing(tx, source.name)
    last = finished.synced if finished and finished.uri == source.spec.sync.uri else None
    left = (after(last.finished_at, source.spec.sync.every) - now()).total_seconds() if last else 0
    if not may_run:
        return last, None, None
    is_new_spec = source.status.observed_generation != source.metadata.generation
    if is_new_spec or (left <= 0 and not job):
        jobs.add(tx, jobs.Kind.SYNC, source.name)
    return last, jobs.get(tx, jobs.Kind.SYNC, source.name), left
