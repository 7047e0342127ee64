"""The release gate: a new version of a Model or an Adapter takes traffic when its Audits have passed."""

from rescind.applications import engine_application
from rescind.audits import standing
from rescind.ledger import builds
from rescind.ledger.builds import Build
from rescind.resources import Adapter, Model
from rescind.resources.conditions import RELEASED
from rescind.resources.model import SetAside
from rescind.values import now
from rescind_operator.reconcilers.context import Context, Unready


def needs_engine(candidate: Model, context: Context) -> bool:
    """Not while it could only wait for a person."""
    bar = standing.gate(context.view, candidate)
    return not _is_set_aside(candidate) and (bar is None or bar.reason == standing.AUDITING)


async def model(candidate: Model, refusal: Unready | None, context: Context) -> Unready | None:
    """Returns why it is still held."""
    bar = standing.gate(context.view, candidate)
    if _is_set_aside(candidate) and (said := candidate.status.condition(RELEASED)):
        return Unready(said.reason, said.message)
    held, fields = refusal or (Unready(bar.reason, bar.message) if bar else None), dict[str, object](set_aside=None)
    if not refusal and needs_engine(candidate, context):
        engine = await context.serving.observe(engine_application(candidate.slot))
        if engine.phase == "failed":
            held = Unready("EngineFailed", engine.message)
            fields["set_aside"] = SetAside(slot=candidate.slot, until=engine.retry_after)
        elif engine.phase != "running":
            held = Unready(standing.AUDITING, engine.message or "Fetching the weights and starting the engine.")
    await context.note(
        candidate,
        RELEASED,
        held,
        **fields,
        **{} if held else {"released": candidate.status.released, "retry_after": None},
    )
    return held


async def ungated(served: Model, context: Context) -> Model:
    """Remembers the version, which goes on serving if the next one has to wait."""
    released = served.release(served.slot)
    if released != served.status.released or not served.status.holds(RELEASED):
        await context.note(served, RELEASED, None, released=released, set_aside=None)
    return served.model_copy(update={"status": served.status.model_copy(update={"released": released})})


async def adapter(gated: Adapter, newest: Build | None, context: Context) -> Unready | None:
    """Returns why its newest weights are still held."""
    if not (gated.spec.release_gate or gated.status.condition(RELEASED)):
        return None
    held = None if newest else Unready("Waiting", "It has no weights that may be served.")
    if newest and context.view.builds(gated.name).released != newest.id:
        if bar := standing.gate(context.view, gated):
            held = Unready(bar.reason, bar.message)
        else:
            await context.platform.ledger.run(builds.release, gated.name, newest.id)
    await context.note(gated, RELEASED, held)
    return held


def _is_set_aside(candidate: Model) -> bool:
    aside = candidate.status.set_aside
    return aside is not None and aside.slot == candidate.slot and now() < aside.until
