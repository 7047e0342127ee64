"""The reconciler of Models."""

from rescind.applications import Capacity, engine_application
from rescind.ledger import exports, tallies
from rescind.provenance import Provenance
from rescind.resources import Model
from rescind.resources.conditions import READY, STARTING
from rescind.values import now
from rescind_operator import serve_config
from rescind_operator.queue import Again
from rescind_operator.reconcilers import provenance, release, token_keys
from rescind_operator.reconcilers.context import Context, Unready

STARTING_POLL_SECONDS = 0.5
POLL_SECONDS = 5.0
LEAST_CONTEXT = 50_000
"""Characters."""


async def reconcile(name: str, context: Context) -> Again | None:
    await deploy(context)
    model = context.view.find(Model, name)
    if model is None:
        return None
    refusals = _refusals(context)
    if candidate := context.view.candidate(name):
        held = await release.model(candidate, refusals.get(candidate.slot), context)
        if model.is_held:  # nothing has been released yet
            await context.report(model, held or Unready(STARTING, "It has passed its release gate."), retry_after=None)
            return Again(STARTING_POLL_SECONDS * 2)
    if refusal := refusals.get(model.slot):
        await context.report(model, refusal, retry_after=None, **provenance.dates(model, context.view))
        return Again(POLL_SECONDS)  # another Model may give up its GPU
    if _is_set_aside(model):
        return Again(POLL_SECONDS)
    engine = await context.serving.observe(engine_application(model.slot))
    is_current = model.status.observed_generation == model.metadata.generation
    if engine.phase == "running" and not candidate:
        model = await release.ungated(model, context)
    if engine.may_still_run and model.status.holds(READY):  # so gateways go on sending to it
        if is_current:
            await context.report(model, context.unready_datastore(*model.spec.datastores), engine.message)
    elif engine.phase == "failed":
        await context.report(model, Unready("EngineFailed", engine.message), retry_after=engine.retry_after)
    elif engine.phase == "unserved":
        await context.report(model, Unready("NotServed", engine.message), retry_after=None)
    elif engine.phase == "running" or not _has_failed(model):  # during another try, the failure stands
        starting = Unready(STARTING, engine.message or "Fetching the weights and starting the engine.")
        unready = context.unready_datastore(*model.spec.datastores) or (None if engine.phase == "running" else starting)
        unready = unready or token_keys.misfit(model, context) or await provenance.lost_layer(model, context)
        notes = [*provenance.warnings(model, context.view), await _dependence(model, context)]
        notes.append("A newer version waits at its release gate." if candidate else "")
        dates = provenance.dates(model, context.view)
        await context.report(model, unready, " ".join(filter(None, notes)), retry_after=None, **dates)
    return Again(STARTING_POLL_SECONDS if engine.phase == "starting" else POLL_SECONDS)


async def deploy(context: Context) -> None:
    """KubeRay sends a cluster no request until all of its applications run, so none that cannot is among them."""
    # Cut off from the ledger, we stop here: we would undo what another operator knows to be right.
    context.exports = (await context.platform.ledger.run(exports.finished)).keys()
    refusals, served = _refusals(context), [one for one in context.view.listed(Model) if not _is_set_aside(one)]
    servable = [one for one in _wanted(served, context) if not refusals[one.slot]]
    layered = {one.spec.base for one in servable if context.view.tombstones.layers(one.spec.base)}
    await context.serving.apply(serve_config.applications(servable, context.serving.capacity, layered))


async def _dependence(model: Model, context: Context) -> str:
    """A warning, since the end of that one licence would take much from the answers."""
    supplied = await context.platform.ledger.run(tallies.supplied, model.name)
    held = {name: count for name, count in supplied.items() if not context.view.blocking(Provenance(name))}
    total = sum(held.values())
    large = sorted(f'"{name}"' for name, count in held.items() if count > total / 4 and total >= LEAST_CONTEXT)
    return f"Over a quarter of its retrieved context has come from Source {', and from '.join(large)}." if large else ""


def _has_failed(model: Model) -> bool:
    return model.status.retry_after is not None and model.status.observed_generation == model.metadata.generation


def _is_set_aside(model: Model) -> bool:
    return _has_failed(model) and now() < (model.status.retry_after or now())


def _refusals(context: Context) -> dict[str, Unready | None]:
    """By slot, why each gets no engine, if it does not. GPUs go to the oldest Models first, and last to candidates."""
    capacity, view = context.serving.capacity, context.view
    free, models = (
        sorted(capacity.nodes),
        sorted(view.listed(Model), key=lambda one: (one.metadata.creation_timestamp, one.name)),
    )
    return {
        one.slot: provenance.refusal(one, context) or _misfit(one, capacity) or _place(one, free)
        for one in _wanted(models, context)
    }


def _wanted(models: list[Model], context: Context) -> list[Model]:
    candidates = filter(None, (context.view.candidate(one.name) for one in context.view.listed(Model)))
    return [
        *(one for one in models if not one.is_held),
        *(one for one in candidates if release.needs_engine(one, context)),
    ]


def _misfit(model: Model, capacity: Capacity) -> Unready | None:
    engine = model.spec.engine
    if not capacity.nodes:
        if capacity.engine_pods and model.spec.replicas > capacity.engine_pods:
            message = f"Each replica takes a pod, and the chart's engineGroups have {capacity.engine_pods}."
            return Unready("TooFewPods", f"{message} Lower spec.replicas.")
        given = engine.arguments.model_dump(exclude_none=True, exclude={"max_num_seqs", "max_num_batched_tokens"})
        fields = [f"arguments.{name}" for name in given]
        fields += ["tensorParallel"] * (engine.tensor_parallel > 1) + ["quantization"] * bool(engine.quantization)
        return Unready("NoGPU", f"There is no GPU. Remove from spec.engine: {', '.join(fields)}.") if fields else None
    if engine.tensor_parallel > (most := max(capacity.nodes)):
        return Unready("TooFewGPUs", f"No machine or pod has more than {most}. Lower spec.engine.tensorParallel.")
    return None


def _place(model: Model, free: list[int]) -> Unready | None:
    """Take the GPUs of its least number of replicas out of `free`, each replica's from one node."""
    each, left = model.spec.engine.tensor_parallel, model.spec.replicas
    if free and (room := sum(gpus // each for gpus in free)) < left:
        message = f"The free GPUs have room for {room} of its {left} replicas. Lower spec.replicas, or delete a Model."
        return Unready("NoFreeGPU", message)
    for node, gpus in enumerate(free):
        placed = min(gpus // each, left)
        free[node], left = gpus - placed * each, left - placed
    return None
