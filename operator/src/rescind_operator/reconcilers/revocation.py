"""The reconciler of Revocations."""

from rescind.fence import acknowledged
from rescind.ledger import Transaction, resources, tombstones
from rescind.ledger.tombstones import Stage, Tombstone
from rescind.platform import Platform
from rescind.receipts.prose import target_words
from rescind.resources import Revocation, Status
from rescind.resources.conditions import BLOCKED, ERASED, READY, STALLED, VERIFIED
from rescind.revocation import scheduling, steps
from rescind.values import now
from rescind_operator.queue import Again
from rescind_operator.reconcilers.context import Context

STEPS = {BLOCKED: steps.block, ERASED: steps.erase, VERIFIED: steps.verify, READY: steps.sign}
LONGEST_SLEEP = 600.0
"""Timers stop while a machine is suspended, and deadlines do not."""


def is_finished(status: Status) -> bool:
    return status.holds(READY) or status.holds(STALLED)


async def reconcile(name: str, context: Context) -> Again | None:
    """Advance a revocation as far as it can go. Every step is safe to repeat."""
    platform = context.urgent
    revocation, tombstone = await platform.ledger.run(_load, name)
    status = revocation.status
    if is_finished(status):
        if status.observed_generation != revocation.metadata.generation:
            await _save(platform, revocation, tombstone)
        return None
    if tombstone.stage == Stage.WITHDRAWN or not tombstone.matched:
        return await _end_without_erasure(revocation, tombstone, platform)

    erase_after = scheduling.erase_after(revocation, tombstone.schedule)
    for condition, step in STEPS.items():
        if status.holds(condition):
            continue
        before = status.model_copy(deep=True)
        is_due = condition == ERASED and tombstone.stage == Stage.BLOCKED and now() >= erase_after
        if is_due and (doubt := await context.host.before_erasure(name)):
            verdict = steps.Verdict(False, "Held", doubt, steps.POLL_SECONDS)
        else:
            verdict = await step(revocation, tombstone, platform)
        left = steps.note(revocation, tombstone, condition, verdict)
        if status != before or status.observed_generation != revocation.metadata.generation:
            await _save(platform, revocation, tombstone)
            context.host.show((revocation.kind, name))
        if not verdict.holds:
            waits = (LONGEST_SLEEP, verdict.again_in, left if left > 0 else None)
            return Again(min(wait for wait in waits if wait is not None), verdict.wake_on)
    return None


async def _end_without_erasure(revocation: Revocation, tombstone: Tombstone, platform: Platform) -> Again | None:
    """It is signed, but never Ready: whoever waits for that must not take this for an erasure."""
    if await acknowledged(platform.ledger, tombstone.blocked_epoch, steps.ACKNOWLEDGE_SECONDS):
        return Again(0)
    await steps.sign(revocation, tombstone, platform)
    if tombstone.matched:
        reason, message = "Withdrawn", "The block was lifted, and nothing was erased."
    else:
        searched = target_words(revocation.spec.target.plain())
        reason, message = "NothingMatched", f"Nothing was erased: a search for {searched} matched nothing."
    revocation.status.conditions = []
    revocation.status.deadline = revocation.status.erase_after = None
    for condition in STEPS:
        revocation.status.record(condition, False, reason, message)
    revocation.status.record(STALLED, True, reason, message)
    await _save(platform, revocation, tombstone)
    return None


def _load(tx: Transaction, name: str) -> tuple[Revocation, Tombstone]:
    stored = resources.get(tx, Revocation, name)
    assert stored, "a tombstone is stored together with its Revocation"
    return stored.resource, tombstones.require(tx, name)


async def _save(platform: Platform, revocation: Revocation, tombstone: Tombstone) -> None:
    revocation.status.observed_generation = revocation.metadata.generation
    await platform.ledger.run(_record, revocation, tombstone.blocked_epoch)


def _record(tx: Transaction, seen: Revocation, blocked_epoch: int) -> None:
    """Another operator may have got further, and a withdrawal or a replay may have come in between."""
    tx.lock()
    resources.lock(tx, Revocation, seen.name)  # its first status is written without the epoch's lock
    current, tombstone = _load(tx, seen.name)
    is_behind = any(current.status.holds(step) and not seen.status.holds(step) for step in STEPS)
    is_superseded = tombstone.blocked_epoch != blocked_epoch or (is_behind and not seen.status.holds(STALLED))
    if not is_superseded and seen.status != current.status:
        resources.record_status(tx, Revocation, seen.name, seen.status)
