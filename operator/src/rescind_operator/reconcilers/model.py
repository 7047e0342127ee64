"""The reconciler of Models."""

from rescind.applications import engine_application
from rescind.provenance import Provenance
from rescind.resources import LicenseTier, Model
from rescind.resources.conditions import STARTING
from rescind_operator import serve_config
from rescind_operator.queue import Again
from rescind_operator.reconcilers.context import Context, Unready

STARTING_POLL_SECONDS = 0.5
POLL_SECONDS = 5.0


async def reconcile(name: str, context: Context) -> Again | None:
    await deploy(context)
    model = context.view.find(Model, name)
    if model is None:
        return None
    if refusal := _refusals(context).get(name):
        await context.report(model, refusal)
        return Again(POLL_SECONDS)  # another Model may give up its GPU
    engine = await context.serving.observe(engine_application(name))
    if engine.phase == "failed":
        unready: Unready | None = Unready("EngineFailed", engine.message)
    else:
        starting = Unready(STARTING, engine.message or "Fetching the weights and starting the engine.")
        unready = context.unready_datastore(*model.spec.datastores) or (
            starting if engine.phase == "starting" else None
        )
    await context.report(model, unready)
    return Again(STARTING_POLL_SECONDS if engine.phase == "starting" else POLL_SECONDS)


async def deploy(context: Context) -> None:
    servable = [context.view.require(Model, name) for name, refusal in _refusals(context).items() if not refusal]
    await context.serving.apply(serve_config.applications(servable, context.serving.capacity))


def _refusals(context: Context) -> dict[str, Unready | None]:
    """Why each Model gets no engine, if it does not. GPUs go to the oldest Models first."""
    refusals, free = {}, context.serving.capacity.gpus
    for model in sorted(context.view.listed(Model), key=lambda one: (one.metadata.creation_timestamp, one.name)):
        refusals[model.name], wanted = _refusal(model, context), model.spec.replicas
        if context.serving.capacity.gpus and not refusals[model.name]:
            if wanted > free:
                message = f"Each replica needs a GPU, and {free} are free. Lower spec.replicas, or delete a Model."
                refusals[model.name] = Unready("NoFreeGPU", message)
            else:
                free -= wanted
    return refusals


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
