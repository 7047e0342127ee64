"""A revocation as a list of steps. Each is safe to repeat, and safe beside another operator."""

import asyncio
from dataclasses import dataclass
from datetime import datetime

from rescind import binding
from rescind.fence import acknowledged
from rescind.ledger import Topic, Transaction, erasing, jobs, tombstones
from rescind.ledger.tombstones import Evidence, Stage, Tombstone
from rescind.platform import Platform
from rescind.receipts import issuing
from rescind.receipts.prose import counted
from rescind.resources import Revocation
from rescind.resources.conditions import OVERDUE, READY
from rescind.revocation import scheduling, suppressing, unlearning, wording
from rescind.revocation.artifacts import unwiped
from rescind.settings import Settings
from rescind.values import now, shown

ACKNOWLEDGE_SECONDS = 0.5
POLL_SECONDS = 5.0
HOLD_POLL_SECONDS = 60.0
REPLAY_POLL_SECONDS = 2.0
ROUND_SECONDS = 10


@dataclass(frozen=True)
class Verdict:
    """Whether a condition holds and, if it may yet come to, when to look again."""

    holds: bool
    reason: str
    message: str = ""
    again_in: float | None = None
    wake_on: Topic | None = None


ACKNOWLEDGED = Verdict(True, "Acknowledged", "No process releases anything that depends on the target.")


def note(revocation: Revocation, tombstone: Tombstone, condition: str, verdict: Verdict) -> float:
    """Put a step's verdict into the status, with all that follows from it. Returns the seconds to the deadline."""
    status = revocation.status
    status.deadline = deadline = scheduling.deadline(revocation, tombstone.schedule)
    status.erase_after = scheduling.erase_after(revocation, tombstone.schedule)
    status.record(condition, verdict.holds, verdict.reason, verdict.message)
    if not status.holds(READY):
        status.record(READY, False, verdict.reason, verdict.message)
    left = (deadline - now()).total_seconds()
    status.record(OVERDUE, left < 0, "DeadlinePassed" if left < 0 else "InTime", f"Due by {shown(deadline)}.")
    return left


async def block(revocation: Revocation, tombstone: Tombstone, platform: Platform) -> Verdict:
    fencing = acknowledged(platform.ledger, tombstone.blocked_epoch, ACKNOWLEDGE_SECONDS)
    _, behind = await asyncio.gather(platform.journal.settle(), fencing)
    if behind:
        message = f"Waiting for an acknowledgement, or the end of its lease, from: {', '.join(behind)}."
        return Verdict(False, "Fencing", message, again_in=0)
    return ACKNOWLEDGED


async def erase(revocation: Revocation, tombstone: Tombstone, platform: Platform) -> Verdict:
    if tombstone.stage == Stage.BLOCKED:
        await platform.journal.settle()  # until the ledger knows of the block's entry, its loss would go unnoticed
        begun = await platform.ledger.run(_begin, revocation.name, revocation.spec.immediate)
        if isinstance(begun, Verdict):
            return begun
        tombstone = begun
    if tombstone.stage == Stage.ERASED:
        return Verdict(True, "Erased", "Keys, text, vectors and attention caches are gone.")
    if waiting := await unwiped(platform, tombstone.wipe_epoch):
        message = f"Waiting for a wipe, or for proof that the process is gone, from: {', '.join(waiting)}."
        return Verdict(False, "Draining", message, POLL_SECONDS, Topic.ACKNOWLEDGED)
    await platform.journal.settle()
    job = await platform.ledger.run(_queue, revocation.name)
    if job and job.error:
        return Verdict(False, "Retrying", job.error, POLL_SECONDS, Topic.JOB_ENDED)
    return Verdict(False, "Erasing", "The worker is erasing and probing.", POLL_SECONDS, Topic.JOB_ENDED)


async def verify(revocation: Revocation, tombstone: Tombstone, platform: Platform) -> Verdict:
    evidence = await platform.ledger.run(tombstones.evidence, revocation.name)
    probes = [probe for artifact in evidence.artifacts for probe in artifact.probes]
    ran = [probe for probe in probes if not probe.not_run]
    if not ran or any(probe.failed for probe in ran):
        return Verdict(False, "Unverified", "The ledger has no record of probes that passed.")
    skipped = f" {len(probes) - len(ran)} could not run; the receipt says why." if len(ran) < len(probes) else ""
    return Verdict(
        True, "NothingFound", f"{counted(len(ran), 'probe')} found their controls and nothing else.{skipped}"
    )


async def sign(revocation: Revocation, tombstone: Tombstone, platform: Platform) -> Verdict:
    await platform.journal.settle()  # the ledger may have lost a receipt that the journal has
    if not await platform.ledger.run(_issue, revocation, platform.settings):
        message = "The receipt waits for adapters to be trained again. `rescind get adapters` shows their progress."
        return Verdict(False, "Retraining", message, REPLAY_POLL_SECONDS, Topic.JOB_ENDED)
    await platform.journal.settle()
    return Verdict(True, "ReceiptSigned", f"See `rescind receipt show {revocation.name}`.")


def _begin(tx: Transaction, name: str, immediate: bool) -> Tombstone | Verdict:
    """The point of no return, under the same lock as a withdrawal and a new hold."""
    tx.lock()
    tombstone, moment = tombstones.require(tx, name), now()
    if tombstone.stage == Stage.WITHDRAWN:
        return Verdict(False, "Withdrawn", again_in=0)
    if tombstone.stage != Stage.BLOCKED:
        return tombstone
    schedule = tombstone.schedule
    if not immediate and moment < schedule.grace_ends:
        message = (
            f"Erasure begins at {shown(schedule.grace_ends)}. Until then, `rescind withdraw {name}` lifts the block."
        )
        return Verdict(False, "Grace", message, (schedule.grace_ends - moment).total_seconds())
    if until := suppressing.waited_for(tx, tombstone):
        job = jobs.get(tx, jobs.Kind.SUPPRESS, name)
        message = f"Erasure waits for an unlearning layer, until {shown(until)} at most. {(job and job.error) or ''}"
        return Verdict(
            False,
            "Suppressing",
            message.strip(),
            min(POLL_SECONDS * 6, (until - moment).total_seconds()),
            Topic.JOB_ENDED,
        )
    if tombstone.allows_again and (wait := _to_next_round(schedule.bound_at, moment)) > 0:
        return Verdict(False, "SharingRebuild", "Erasure begins in a few seconds, with that of other deletions.", wait)
    if holds := binding.holds_on(tx, tombstone.selector):
        tombstones.note(tx, name, Evidence(holds=sorted({*tombstones.evidence(tx, name).holds, *holds})))
        return Verdict(False, "Held", f"Erasure waits for the release of: {', '.join(holds)}.", HOLD_POLL_SECONDS)
    sharing = _past_their_grace(tx, name, moment)
    if not immediate and moment < schedule.window_ends:
        share = erasing.share_of_collection(tx, [other.selector for other in (tombstone, *sharing)])
        if share <= schedule.rebuild_threshold:
            message = f"Erasure begins by {shown(schedule.window_ends)}, in one rebuild with any others."
            return Verdict(False, "SharingRebuild", message, (schedule.window_ends - moment).total_seconds())
    for due in (tombstone, *sharing):
        due.stage, due.wipe_epoch = Stage.ERASING, tx.advance()
        tombstones.change(tx, due)
        tombstones.journal(tx, due)
    return tombstone


def _to_next_round(bound: datetime, moment: datetime) -> float:
    """Tenants delete their own files, and each erasure empties every engine's cache. So those go in rounds."""
    return (bound.timestamp() // ROUND_SECONDS + 1) * ROUND_SECONDS - moment.timestamp()


def _past_their_grace(tx: Transaction, name: str, moment: datetime) -> list[Tombstone]:
    """Other Revocations that are only waiting for a rebuild to share."""
    others = [other for other in tombstones.waiting_to_share(tx, moment) if other.name != name]
    return [other for other in others if not (binding.holds_on(tx, other.selector) or suppressing.cases(tx, other))]


def _queue(tx: Transaction, name: str) -> jobs.Job | None:
    return jobs.add_once(tx, jobs.Kind.ERASE, name) if tombstones.require(tx, name).stage == Stage.ERASING else None


def _issue(tx: Transaction, revocation: Revocation, settings: Settings) -> bool:
    tx.lock()
    tombstone = tombstones.require(tx, revocation.name)
    adapters = unlearning.outcomes(tx, tombstone, scheduling.deadline(revocation, tombstone.schedule))
    if adapters is not None:
        issuing.issue(tx, wording.receipt(tx, revocation, settings, adapters))
    return adapters is not None
