"""The reconciler of Adapters."""

from datetime import timedelta
from typing import Any

from rescind.adapters import standing, sweeping
from rescind.ledger import Topic, Transaction, builds, jobs
from rescind.ledger.builds import Build, Run
from rescind.limits import MIB
from rescind.receipts.prose import counted
from rescind.resources import Adapter, Model
from rescind.resources.conditions import READY, STARTING, TRAINING
from rescind.values import now
from rescind_operator.queue import Again
from rescind_operator.reconcilers import release
from rescind_operator.reconcilers.context import Context, Unready

PROGRESS_SECONDS = 2.0
IDLE_SECONDS = 600.0
RETRY = timedelta(minutes=10)
FAILED_ATTEMPTS = 5


async def reconcile(name: str, context: Context) -> Again | None:
    view, platform = context.view, context.platform
    if (adapter := view.find(Adapter, name)) is None:
        return None
    build, bar = standing.newest(view, adapter), standing.bar(view, adapter)
    held = await release.adapter(adapter, build, context)
    if bar:
        await _report(context, adapter, build, Unready(bar.reason, bar.message))
        return Again(IDLE_SECONDS)
    stamp = await standing.stamp(platform.ledger, view, adapter)
    if build and not await platform.vault.whole(name) >= set(build.parts):
        build = None
    if build and build.stamp == stamp:
        model = view.require(Model, adapter.spec.model)
        waiting = None if standing.served(view, adapter) else held or Unready(STARTING, "It has just been released.")
        await _report(context, adapter, build, _unready(model) or waiting)
        await sweeping.sweep(platform, adapter)
        return Again(IDLE_SECONDS)

    run, job = await platform.ledger.run(_queue, adapter, stamp, view.epoch)
    if job is None:
        await _report(context, adapter, build, Unready(run.reason, run.error or ""))
        return Again(PROGRESS_SECONDS * 10)
    if job.error and job.attempts >= FAILED_ATTEMPTS:
        unready = Unready("Failed", f"{job.error} It is being tried again.")
    elif blocks := standing.blocks(view, adapter):
        unready = Unready(TRAINING, f'It is being trained again without what Revocation "{blocks[0].name}" covers.')
    else:
        unready = Unready(TRAINING, job.error or f"It is being {'imported' if adapter.spec.import_ else 'trained'}.")
    is_running = run.loss is not None
    await _report(context, adapter, build, unready, run if is_running else None)
    return Again(PROGRESS_SECONDS if is_running else PROGRESS_SECONDS * 2, Topic.JOB_ENDED)


def _queue(tx: Transaction, adapter: Adapter, stamp: str, known: int) -> tuple[Run, jobs.Job | None]:
    """No job, if the last one has just failed on the same input."""
    run, kind = builds.run(tx, adapter.name), jobs.Kind.IMPORT if adapter.spec.import_ else jobs.Kind.TRAIN
    has_failed = run.stamp == stamp and run.ended_at is not None and now() < run.ended_at + RETRY
    if has_failed and not jobs.get(tx, kind, adapter.name):
        return run, None
    if any(one.adapter == adapter.name for one in builds.changed(tx, known)):  # we are about to hear of that
        return run, jobs.Job(kind, adapter.name, 0, None)
    jobs.add_once(tx, kind, adapter.name)
    return run, jobs.get(tx, kind, adapter.name)


def _unready(model: Model) -> Unready | None:
    ready = model.status.condition(READY)
    if ready is None or ready.reason == STARTING:
        return Unready(STARTING, f"Waiting for {model}.")
    return None if ready.holds else Unready("ModelNotReady", f"{model} is not ready: {ready.message}")


async def _report(
    context: Context, adapter: Adapter, build: Build | None, unready: Unready | None, run: Run | None = None
) -> None:
    build = build and standing.served(context.view, adapter)
    fields: dict[str, Any] = {
        name: getattr(build, name, None) for name in ("digest", "held_out", "records", "duplicates")
    }
    loss = run.loss if run else build.learned.mean if build and build.learned else None
    fields |= {"progress": run and run.progress, "loss": loss and round(loss, 3)}
    fields["stored_mi_b"] = build and round(build.size / MIB, 1)
    if unready and build and unready.reason not in (STARTING, "ModelNotReady"):
        unready = Unready(unready.reason, f"{unready.message} Its last weights are served meanwhile.")
    barred = build.barred if build else 0
    message = f"{counted(barred, 'document')} left out: their own licence allows no adapter." if barred else ""
    await context.report(adapter, unready, message, **fields)
