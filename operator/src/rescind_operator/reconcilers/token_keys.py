"""What the reconcilers of Datastores and Models do about token keys."""

from typing import NamedTuple

from rescind import blocks
from rescind.ledger import jobs, tokens
from rescind.limits import MIB
from rescind.receipts.prose import counted
from rescind.resources import Datastore, Model, conditions
from rescind.resources.content import TokensStatus
from rescind_operator.reconcilers.context import Context, Unready


class Standing(NamedTuple):
    status: TokensStatus | None = None
    note: str = ""
    is_busy: bool = False
    """A job that has begun may have missed the latest change."""


async def standing(datastore: Datastore, context: Context) -> Standing:
    """The job is queued each time, as it also finds and mends keys that the index has lost."""
    ledger, wanted = context.platform.ledger, datastore.spec.tokens
    store = (await ledger.run(tokens.stores)).get(datastore.name)
    job = await ledger.run(jobs.add_once, jobs.Kind.TOKENS, datastore.name) if wanted or store else None
    is_busy = job is not None and not job.error
    if wanted is None:
        return Standing(is_busy=is_busy)
    model = context.view.find(Model, wanted.model)
    trouble = job.error or "" if job else ""
    if not (model and model.status.holds(conditions.READY)):
        trouble = f'Token keys are made by Model "{wanted.model}", which is {"not ready" if model else "missing"}.'
    if store is None:
        return Standing(None, trouble, is_busy)
    totals = await ledger.run(tokens.totals, datastore.name, datastore.spec.chunking.tokens)
    sizes = (
        round(blocks.stored_bytes(totals.tokens + more, store.dimensions) / MIB, 2)
        for more in (0, totals.waiting_tokens)
    )
    status = TokensStatus(
        keys=totals.tokens, stored_mi_b=next(sizes), expected_mi_b=next(sizes), waiting_documents=totals.waiting
    )
    waiting = f"Token keys are still to be made for {counted(totals.waiting, 'document')}." if totals.waiting else ""
    return Standing(status, trouble or waiting, is_busy)


def misfit(model: Model, context: Context) -> Unready | None:
    """The engine checks the weights themselves, at each request."""
    if model.spec.retrieval.mode == "Context":
        return None
    stores = [one for name in model.spec.datastores if (one := context.view.find(Datastore, name)) and one.spec.tokens]
    if not stores:
        return Unready("NoTokenKeys", "Its mode needs token keys. Give one of its Datastores spec.tokens.")
    for datastore in stores:
        maker = datastore.spec.tokens and context.view.find(Model, datastore.spec.tokens.model)
        if maker and (maker.spec.base, maker.spec.engine.quantization) != (
            model.spec.base,
            model.spec.engine.quantization,
        ):
            return Unready(
                "OtherWeights", f"The token keys of {datastore} are made by other weights, those of {maker}."
            )
    return None
