"""Where an Adapter stands, as one process's view has it: whether it may be made, and whether it may be served."""

import hashlib
import json
from dataclasses import dataclass

from rescind.fence import View
from rescind.ledger import Ledger, builds
from rescind.ledger.builds import Build
from rescind.ledger.tombstones import Tombstone
from rescind.provenance import Provenance
from rescind.resources import Adapter, LicenseTier, Model, Source, Tenant


@dataclass(frozen=True)
class Bar:
    reason: str
    message: str


def bar(view: View, adapter: Adapter) -> Bar | None:
    """Why nothing may be trained or imported for it."""
    spec, model = adapter.spec, view.find(Model, adapter.spec.model)
    if tombstone := view.blocking(Provenance(tenant=spec.tenant, adapter=adapter.name)):
        return Bar("Retired", f'Revocation "{tombstone.name}" retired it. A new Adapter needs another name.')
    if view.find(Tenant, spec.tenant) is None:
        return Bar("TenantMissing", f'There is no Tenant "{spec.tenant}". Apply it.')
    if view.find(Model, adapter.name):
        return Bar("NameTaken", "A Model has the same name, and requests go to that. Use another name.")
    if model is None:
        return Bar("ModelMissing", f'There is no Model "{spec.model}". Apply it.')
    if (room := model.spec.engine.adapters) is None:
        return Bar("ModelTakesNoAdapters", f"{model} has no slots for adapters. Give it spec.engine.adapters: {{}}.")
    if not spec.import_ and spec.settings.rank > room.rank:
        return Bar("RankTooHigh", f"{model} takes ranks up to {room.rank}. Raise its spec.engine.adapters.rank.")
    for name in spec.sources:
        source = view.find(Source, name, deleted_too=True)
        if source and (tombstone := view.blocking(Provenance(name, source.spec.tenant))):
            if spec.import_:
                return Bar("Retired", f'Revocation "{tombstone.name}" covers {source}, which it was trained on.')
        elif found := view.training_bar(spec.tenant, name):
            way_out = "Put that right" if spec.import_ else "Put that right, or remove it from spec.sources"
            return Bar(found[0], f"{found[1]}. {way_out}.")
    return None


def provenances(adapter: Adapter, build: Build) -> list[Provenance]:
    return [Provenance(tenant=adapter.spec.tenant, adapter=adapter.name, build=build.id), *build.grants]


def served(view: View, adapter: Adapter) -> Build | None:
    known = view.builds(adapter.name)
    return _servable(view, adapter, known.get(known.released) if adapter.spec.release_gate else known.latest)


def newest(view: View, adapter: Adapter) -> Build | None:
    """Whether or not it has passed the release gate."""
    return _servable(view, adapter, view.builds(adapter.name).latest)


def _servable(view: View, adapter: Adapter, build: Build | None) -> Build | None:
    model, tenant = view.find(Model, adapter.spec.model), adapter.spec.tenant
    room = model.spec.engine.adapters if model else None
    if not (build and model and room and build.base == model.spec.base and build.rank <= room.rank):
        return None
    return None if any(view.refusal(one, tenant) for one in provenances(adapter, build)) else build


def blocks(view: View, adapter: Adapter, is_released: bool = False) -> list[Tombstone]:
    """The Revocations that took its latest build out of service, or the last that was released."""
    known = view.builds(adapter.name)
    build = known.released if is_released and adapter.spec.release_gate else known.current
    return view.tombstones.covering(Provenance(tenant=adapter.spec.tenant, adapter=adapter.name, build=build))


async def stamp(ledger: Ledger, view: View, adapter: Adapter) -> str:
    """Cheap to take, and different whenever the next build may be. A new Revocation shows as a block instead."""
    said: list[object] = [adapter.spec.recipe, view.require(Model, adapter.spec.model).spec.base]
    if not adapter.spec.import_:
        tiers = sorted((tier.name, tier.metadata.generation) for tier in view.listed(LicenseTier))
        said += [tiers, len(view.tombstones.withdrawn), await ledger.run(builds.holdings, adapter.spec.sources)]
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()[:32]
