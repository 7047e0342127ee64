"""The reconciler of Audits."""

from rescind import binding
from rescind.applications import engine_application
from rescind.audits import standing
from rescind.audits.standing import Subject
from rescind.ledger import Topic, Transaction, audits, findings, jobs, rings
from rescind.ledger.audits import Run
from rescind.resources import Audit
from rescind.resources.conditions import PASSED
from rescind.values import now
from rescind_operator.queue import Again
from rescind_operator.reconcilers.context import Context, Unready

PROGRESS_SECONDS = 2.0
REVIEW_SECONDS = 60.0


async def reconcile(name: str, context: Context) -> Again | None:
    ledger, audit = context.platform.ledger, context.view.find(Audit, name)
    if audit is None:
        return None
    if not isinstance(subject := standing.subject(context.view, audit), Subject):
        await _report(context, audit, Unready(subject.reason, subject.message))
        return None
    run = await ledger.run(_current, name, subject.stamp, bool(context.serving.capacity.nodes))
    if run.outcome:
        await _report(context, audit, None, run)
        return None
    if subject.model and (await context.serving.observe(engine_application(subject.model.slot))).phase != "running":
        await _report(context, audit, Unready("Waiting", f"Waiting for the engine of {subject.model}."), run)
        return Again(PROGRESS_SECONDS)
    job, done, planned = await ledger.run(_queue, name)
    unready, wait = Unready("Running", f"{done:,} of {planned:,} are done."), Again(PROGRESS_SECONDS, Topic.JOB_ENDED)
    if job and job.error:
        unready = Unready("Retrying", job.error)
    elif audit.spec.corpus and audit.spec.corpus.labels == "Reviewer" and done < planned:
        how = f"`rescind audit sample {name} FILE.csv` writes them out."
        unready, wait = (
            Unready("AwaitingLabels", f"{planned - done:,} documents have no label. {how}"),
            Again(REVIEW_SECONDS),
        )
    await _report(context, audit, unready, run, (done, planned))
    return wait


def _current(tx: Transaction, name: str, stamp: str, has_gpu: bool) -> Run:
    """A new run's findings take the place of the last one's, but for those under a legal hold."""
    if (run := audits.get(tx, name)) and run.stamp == stamp:
        return run
    tx.lock()
    audits.begin(tx, name, run := Run(stamp=stamp, has_gpu=has_gpu, began=now()))
    if earlier := set(findings.of(tx, name)):
        binding.destroy_unheld_findings(tx, earlier)
        rings.scrub(tx)
    return run


def _queue(tx: Transaction, name: str) -> tuple[jobs.Job | None, int, int]:
    return jobs.add_once(tx, jobs.Kind.AUDIT, name), *audits.progress(tx, name)


async def _report(
    context: Context,
    audit: Audit,
    unready: Unready | None,
    run: Run | None = None,
    progress: tuple[int, int] | None = None,
) -> None:
    """Ready says that there is a report, and Passed what it says."""
    failed = Unready(run.outcome, run.summary) if run and run.outcome and run.outcome != "Passed" else None
    done, planned = progress or ((run.rate.of,) * 2 if run and run.rate else (None, None))
    fields = {name: getattr(run, name, None) for name in ("stamp", "outcome", "rate")}
    await context.note(audit, PASSED, unready or failed)
    await context.report(audit, unready, run.summary if run else "", done=done, planned=planned, **fields)
