"""The Models and a tenant's Adapters, as clients name and list them."""

from dataclasses import dataclass, field
from typing import Any

from rescind.adapters import standing
from rescind.errors import NotFound, Revoked, Unavailable
from rescind.fence import View
from rescind.ledger.builds import Build
from rescind.provenance import Provenance, stopping
from rescind.resources import Adapter, Model, Resource, conditions
from rescind.values import now
from rescind_serving.gateway.callers import Caller
from rescind_serving.gateway.exchange import Exchange


@dataclass(frozen=True)
class Choice:
    model: Model
    build: Build | None = None
    depends_on: list[Provenance] = field(default_factory=list)
    marks: dict[str, Any] = field(default_factory=dict)
    """For the response."""


async def listed(exchange: Exchange) -> None:
    offered = _offered(exchange.services.fence.view, exchange.caller)
    await exchange.reply({"object": "list", "data": [*map(_described, offered)], "has_more": False})


async def get(exchange: Exchange) -> None:
    await exchange.reply(_described(_known(exchange.services.fence.view, exchange.caller, exchange.path("name"))))


def choose(view: View, caller: Caller, name: str) -> Choice:
    adapter = _known(view, caller, name)
    if isinstance(adapter, Model):
        return Choice(_ready(view, adapter))
    model = view.find(Model, adapter.spec.model)
    if model and (build := standing.served(view, adapter)):
        marks = {"adapter": {"applied": True, "digest": build.digest}}
        return Choice(_ready(view, model), build, standing.provenances(adapter, build), marks)
    blocks = standing.blocks(view, adapter, is_released=True)
    is_retired = any(name in tombstone.selector.adapters for tombstone in blocks)
    if model and blocks and all(tombstone.schedule.adapters.meanwhile == "BaseModel" for tombstone in blocks):
        marks = {"adapter": {"applied": False, "reason": "retired" if is_retired else "retraining"}}
        return Choice(_ready(view, model), marks=marks)
    if is_retired:
        raise Revoked(f'{adapter} was retired by a revocation. Use another, or Model "{adapter.spec.model}".')
    if blocks:
        message = f"{adapter} saw content that has been revoked, and is not served until it has been trained again."
        raise Unavailable(f'{message} Ask later, or use Model "{adapter.spec.model}".', "adapter_retraining")
    raise Unavailable(f"{adapter} is not ready. `rescind get adapter {name}` says why.", "model_not_ready")


def _ready(view: View, model: Model) -> Model:
    if view.blocking(Provenance(weights=stopping(model.spec.lineage))):
        raise Revoked(f"{model} was trained on revoked content, and is no longer served. Use another Model.")
    if (end := view.ends(model.spec)) and end <= now():
        raise Revoked(f"{model} was to be served only until {end:%Y-%m-%d}. Use another Model.")
    if model.is_held or not model.status.holds(conditions.READY):
        reason = said.reason if (said := model.status.condition(conditions.READY)) else conditions.STARTING
        message = f"{model} is not ready ({reason}). `rescind get model {model.name}` says more."
        raise Unavailable(message, "model_not_ready")
    return model


def created(resource: Resource) -> int:
    return int(moment.timestamp()) if (moment := resource.metadata.creation_timestamp) else 0


def _known(view: View, caller: Caller, name: str) -> Model | Adapter:
    found = view.find(Model, name) or view.find(Adapter, name)
    if found and (isinstance(found, Model) or _may_use(view, caller, found)):
        return found
    others = ", ".join(one.name for one in _offered(view, caller)[:20]) or "none yet; apply one"
    raise NotFound(f'There is no Model "{name[:64]}". The Models are: {others}.', "model_not_found")


def _offered(view: View, caller: Caller) -> list[Model | Adapter]:
    own = [one for one in view.listed(Adapter) if _may_use(view, caller, one) and not view.find(Model, one.name)]
    everything: list[Model | Adapter] = [*view.listed(Model), *own]
    return sorted(everything, key=lambda one: one.name)


def _may_use(view: View, caller: Caller, adapter: Adapter) -> bool:
    """Weights cannot be filtered, so a key that is bound must reach all that is in them."""
    known = view.builds(adapter.name)
    grants = (grant for build in known.kept if build.id in (known.current, known.released) for grant in build.grants)
    sources = [*adapter.spec.sources, *(grant.source or "" for grant in grants)]
    return caller.acts_for == adapter.spec.tenant and not caller.key.terms.filter and all(map(caller.reaches, sources))


def _described(one: Model | Adapter) -> dict[str, Any]:
    owner = {"owned_by": one.spec.tenant, "parent": one.spec.model} if isinstance(one, Adapter) else {}
    return {"id": one.name, "object": "model", "created": created(one), "owned_by": "rescind", **owner}
