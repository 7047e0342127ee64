"""The Models, as clients name and list them."""

from typing import Any

from rescind.errors import NotFound, Revoked, Unavailable
from rescind.fence import View
from rescind.provenance import Provenance
from rescind.resources import Model, Resource, conditions
from rescind_serving.gateway.exchange import Exchange


async def listed(exchange: Exchange) -> None:
    models = sorted(exchange.services.fence.view.listed(Model), key=lambda one: one.name)
    await exchange.reply({"object": "list", "data": [*map(_described, models)], "has_more": False})


async def get(exchange: Exchange) -> None:
    await exchange.reply(_described(_known(exchange.services.fence.view, exchange.path("name"))))


def ready(view: View, name: str) -> Model:
    found = _known(view, name)
    if view.blocking(Provenance(model=name)):
        raise Revoked(f"{found} was trained on revoked content, and is no longer served. Use another Model.")
    if not found.status.holds(conditions.READY):
        reason = said.reason if (said := found.status.condition(conditions.READY)) else conditions.STARTING
        raise Unavailable(f"{found} is not ready ({reason}). `rescind get model {name}` says more.", "model_not_ready")
    return found


def created(resource: Resource) -> int:
    return int(moment.timestamp()) if (moment := resource.metadata.creation_timestamp) else 0


def _known(view: View, name: str) -> Model:
    if found := view.find(Model, name):
        return found
    others = ", ".join(sorted(one.name for one in view.listed(Model))[:20]) or "none yet; apply one"
    raise NotFound(f'There is no Model "{name[:64]}". The Models are: {others}.', "model_not_found")


def _described(model: Model) -> dict[str, Any]:
    return {"id": model.name, "object": "model", "created": created(model), "owned_by": "rescind"}
