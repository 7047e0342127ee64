"""The route behind `rescind tune` and `rescind eval`."""

import asyncio
from dataclasses import replace

from pydantic import Field

from rescind import limits
from rescind.generation import Mixing, Scored, Window
from rescind.knn import scoring
from rescind.knn.scoring import Losses, Scores
from rescind.provenance import Provenance, stopping
from rescind.resources import Model, Tenant
from rescind.retrieval import Hit, Query, pack, shown
from rescind.values import Value
from rescind_serving.gateway import mixing
from rescind_serving.gateway.exchange import Exchange
from rescind_serving.gateway.openai import models


class ScoreRequest(Value):
    tenant: str
    lead: str = Field(min_length=1, max_length=limits.QUERY_CHARACTERS)
    """What comes before the text. It is the query for passages, and is not scored."""
    text: str = Field(min_length=1, max_length=limits.QUERY_CHARACTERS)
    tune: bool = False
    leave_out: bool = False


async def score(exchange: Exchange) -> None:
    services, request = exchange.services, await exchange.body(ScoreRequest)
    view = services.fence.view
    caller = replace(exchange.caller, acts_for=view.require(Tenant, request.tenant).name)
    model = models.choose(view, caller, view.require(Model, exchange.path("name")).name).model
    engine, retrieval = services.engine(model.slot), model.spec.retrieval
    has_keys = request.tune or mixing.datastores(view, model)
    mixed = mixing.of(view, caller, model, None, request.tune) if has_keys else None
    with services.fence.hold(caller.tenant) as hold:
        hold.depend([Provenance(tenant=caller.tenant, weights=stopping(model.spec.lineage))])

        async def passages(without: str | None = None) -> list[Hit]:
            names = {name: view.readable(caller.tenant, name) for name in model.spec.datastores}
            sources = {name: [id for source, id in some.items() if source != without] for name, some in names.items()}
            hits = await services.retriever.search(
                hold, Query(request.lead, retrieval.passages), sources, caller.tenant
            )
            return pack(request.lead, hits, retrieval.tokens)

        async def scored(hits: list[Hit], with_keys: Mixing | None, leaves_out: bool = False) -> Scored:
            window = Window(f"{shown(hits)}\n\n{request.lead}" if hits else request.lead, request.text)
            result = await hold.during(engine.score(window, with_keys, leaves_out, tuple(hold.depends_on)))
            hold.depend(result.drew_on)
            return result

        def knn_loss(of: Scored, without: str = "") -> float | None:
            found = of.without.get(without, of.found)
            return scoring.loss(of.logprobs, found, retrieval.knn) if found else None

        bare = await scored([], mixed, request.leave_out)
        hits = [] if request.tune else await passages()
        informed = await scored(hits, mixed) if hits else bare
        losses, cited, without = Losses(context=informed.loss, knn=knn_loss(bare)), {hit.source for hit in hits}, {}
        for source in {*cited, *bare.without} if request.leave_out else ():
            context = (await scored(await passages(source), None)).loss if source in cited else losses.context
            without[source] = Losses(context=context, knn=knn_loss(bare, source))
        found = bare.found if request.tune else None
        trials = await asyncio.to_thread(lambda: [*scoring.trials(bare.logprobs, found)]) if found else []
        scores = Scores(
            tokens=len(bare.logprobs),
            bare=bare.loss,
            losses=losses,
            both=knn_loss(informed),
            without=without,
            trials=trials,
        )
        await exchange.reply(scores.plain(), hold)
