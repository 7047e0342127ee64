"""The reconciler of Models."""

from datetime import timedelta

from rescind.applications import Capacity, engine_application
from rescind.ledger import Transaction, tallies
from rescind.provenance import Provenance
from rescind.resources import LicenseTier, Model
from rescind.resources.conditions import READY, STARTING
from rescind.values import now
from rescind_operator import serve_config
from rescind_operator.queue import Again
from rescind_operator.reconcilers import token_keys
from rescind_operator.reconcilers.context import Context, Unready

STARTING_POLL_SECONDS = 0.5
POLL_SECONDS = 5.0
LEAST_CONTEXT = 50_000
"""Characters."""
RETRY_SOON, RETRY_LATER = timedelta(seconds=30), timedelta(minutes=10)


async def reconcile(name: str, context: Context) -> Again | None:
    await deploy(context)
    model = context.view.find(Model, name)
    if model is None:
        return None
    if refusal := _refusals(context).get(name):
        await context.report(model, refusal, retry_after=None)
        return Again(POLL_SECONDS)  # another Model may give up its GPU
    if _is_set_aside(model):
        return Again(POLL_SECONDS)
    engine = await context.serving.observe(engine_application(name))
    is_current = model.status.observed_generation == model.metadata.generation
    if engine.may_still_run and model.status.holds(READY):  # so gateways go on sending to it
        if is_current:
            await context.report(model, context.unready_datastore(*model.spec.datastores), engine.message)
    elif engine.phase == "failed":
        retry_after = now() + (RETRY_SOON if engine.may_pass else RETRY_LATER)
        await context.report(model, Unready("EngineFailed", engine.message), retry_after=retry_after)
    elif engine.phase == "unserved":
        await context.report(model, Unready("NotServed", engine.message), retry_after=None)
    elif engine.phase == "running" or not _has_failed(model):  # during another try, the failure stands
        starting = Unready(STARTING, engine.message or "Fetching the weights and starting the engine.")
        unready = context.unready_datastore(*model.spec.datastores) or (None if engine.phase == "running" else starting)
        unready = unready or token_keys.misfit(model, context)
        await context.report(model, unready, await _dependence(model, context), retry_after=None)
    return Again(STARTING_POLL_SECONDS if engine.phase == "starting" else POLL_SECONDS)


async def deploy(context: Context) -> None:
    """KubeRay sends a cluster no request until all of its applications run, so none that cannot is among them."""
    await context.platform.ledger.run(
        Transaction.epoch
    )  # cut off, we would undo what another operator knows to be right
    admitted = [context.view.require(Model, name) for name, refusal in _refusals(context).items() if not refusal]
    servable = [model for model in admitted if not _is_set_aside(model)]
    await context.serving.apply(serve_config.applications(servable, context.serving.capacity))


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
    """Why each Model gets no engine, if it does not. GPUs go to the oldest Models first."""
    refusals, capacity = {}, context.serving.capacity
    free = sorted(capacity.nodes)
    for model in sorted(context.view.listed(Model), key=lambda one: (one.metadata.creation_timestamp, one.name)):
        refusals[model.name] = _refusal(model, context) or _misfit(model, capacity) or _place(model, free)
    return refusals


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


def _refusal(model: Model, context: Context) -> Unready | None:
    if tombstone := context.view.blocking(Provenance(model=model.name)):
        return Unready("Revoked", f'It was trained on a tier that Revocation "{tombstone.name}" covers.')
    for name in model.spec.trained_on:
        if missing := context.missing(LicenseTier, name):
            return missing
        if "weights" not in context.view.require(LicenseTier, name).spec.allows:
            return Unready(
                "TierForbids", f'Tier "{name}" may not be in weights. Use a base that was not trained on it.'
            )
    return None
