"""What a receipt says of each adapter that had seen the target, and how long it waits for a replay to say it."""

from datetime import datetime, timedelta

from rescind.findings import Estimate, Unlearned
from rescind.ledger import Transaction, builds, jobs, parts, resources, tombstones
from rescind.ledger.builds import Build
from rescind.ledger.tombstones import Lost, Stage, Tombstone
from rescind.provenance import Provenance
from rescind.resources import Adapter, conditions
from rescind.values import now

LONGEST_WAIT = timedelta(days=2)
FAILED_COMPARISONS = 5
NO_WEIGHTS = "No weights that saw the content are left."


def outcomes(tx: Transaction, tombstone: Tombstone, deadline: datetime) -> list[Unlearned] | None:
    """None while a replay, or its comparison with a full retrain, is worth waiting for."""
    evidence = tombstones.evidence(tx, tombstone.name)
    if tombstone.stage != Stage.ERASED:
        return []
    erased_at = evidence.erased_at or now()
    may_wait = now() < erased_at + min((deadline - erased_at) / 2, LONGEST_WAIT)
    found = [_outcome(tx, tombstone, name, lost, may_wait) for name, lost in evidence.adapters.items()]
    return None if None in found else sorted(filter(None, found), key=lambda one: one.before)


def _outcome(tx: Transaction, tombstone: Tombstone, name: str, lost: Lost, may_wait: bool) -> Unlearned | None:
    def ended(how: str) -> Unlearned:
        return lost.said.model_copy(update={"method": f"Its weights were deleted, and {how}.", "distance": NO_WEIGHTS})

    adapter = resources.find(tx, Adapter, name)
    itself = Provenance(tenant=adapter.spec.tenant if adapter else None, adapter=name)
    if tombstones.touching(tx, [itself]).covering(itself):
        return ended("it is retired, since it was imported" if lost.is_imported else "it is retired")
    if adapter is None:
        return ended("it was not trained again, since the Adapter had been deleted")
    ready = adapter.status.condition(conditions.READY)
    is_coming = may_wait and (
        ready is None or ready.holds or ready.reason in (conditions.TRAINING, conditions.STARTING)
    )
    if (build := builds.get(tx, name).latest) is None:
        why = f" ({ready.reason})" if ready and not ready.holds else ""
        return None if is_coming else ended(f"it had not been trained again when this was signed{why}")
    if tombstone.schedule.adapters.verify and build.equals_retrain is None and not build.is_imported and is_coming:
        job = jobs.add_once(tx, jobs.Kind.COMPARE, name)
        if job is None or job.attempts < FAILED_COMPARISONS:
            return None
    loss = Estimate.of(parts.losses(tx, build.id, tombstone.selector))
    said = {
        "after": build.digest,
        "loss_after": loss,
        "method": _method(tombstones.evidence(tx, tombstone.name).replays.get(name), build),
        "distance": _distance(build),
    }
    return lost.said.model_copy(update=said)


def _method(replay: tuple[int, int] | None, build: Build) -> str:
    if replay is None or build.is_imported:
        return "An earlier version of its weights was deleted. The present one was made without the target."
    return (
        "It was trained again without the target, from the last checkpoints that did not depend on it: "
        f"{replay[0]:,} of its {replay[1]:,} stages were replayed, and its router was made anew. "
        "Any passage that a kept document has too is still learned."
    )


def _distance(build: Build) -> str:
    if build.is_imported:
        return "Unknown: the present weights were imported, and only their declared Sources are known."
    return {
        True: "Zero, checked: a full retrain on the kept records gave the same weights and router, bit for bit.",
        None: "Zero by construction. No full retrain was run to check that.",
        False: "Not shown to be zero: a full retrain on the kept records gave other bits, as another device or "
        "release of a library does. No checkpoint that saw the content was used.",
    }[build.equals_retrain]
