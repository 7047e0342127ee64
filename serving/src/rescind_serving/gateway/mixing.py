"""Which token keys a request may draw on, and how an answer answers for those that it did."""

from collections.abc import Sequence
from contextlib import aclosing
from typing import Any

from rescind.errors import Invalid
from rescind.fence import Hold, View
from rescind.generation import Mixing
from rescind.guards.verdicts import Pieces
from rescind.knn import scoring
from rescind.resources import Datastore, Model, Source
from rescind_serving.gateway.callers import Caller


def datastores(view: View, model: Model) -> list[str]:
    return [name for name in model.spec.datastores if (one := view.find(Datastore, name)) and one.spec.tokens]


def of(view: View, caller: Caller, model: Model, named: Sequence[str] | None, for_tuning: bool = False) -> Mixing:
    if not (keyed := datastores(view, model)):
        raise Invalid(f"None of the Datastores of {model} has token keys. Give one spec.tokens.", "no_token_keys")
    ids = {id for some in caller.sources(view, keyed, named).values() for id in some}
    sources = [source for name in keyed for source, id in view.readable(caller.tenant, name).items() if id in ids]
    knn = model.spec.retrieval.knn
    count = max(scoring.COUNTS) if for_tuning else knn.k
    return Mixing(caller.tenant, tuple(keyed), tuple(sources), view.epoch, knn.lambda_, count, knn.temperature)


async def followed(pieces: Pieces, view: View, hold: Hold, credits: dict[str, dict[str, Any]]) -> Pieces:
    """Ahead of the guards, which may drop a piece and keep what followed from it."""
    async with aclosing(pieces):
        async for piece in pieces:
            hold.depend(piece.drew_on)
            for name in {one.source or "" for one in piece.drew_on} - credits.keys():
                if source := view.find(Source, name):
                    credit = {"attribution": source.spec.attribution} if source.spec.attribution else {}
                    credits[name] = {"source": name, "license": source.spec.license, **credit}
            yield piece
