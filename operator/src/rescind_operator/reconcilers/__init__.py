"""One reconciler for each kind. Each looks at the world as it is now, and is safe to run at any time."""

from collections.abc import Awaitable, Callable, Iterator, Set

from rescind.fence import View
from rescind.ledger.mirrors import Key
from rescind.resources import (
    KINDS,
    Adapter,
    Audit,
    Datastore,
    LicenseTier,
    Model,
    Resource,
    Revocation,
    RevocationPolicy,
    Source,
    Tenant,
)
from rescind_operator.queue import Again
from rescind_operator.reconcilers import adapter, audit, content, model, revocation
from rescind_operator.reconcilers.context import Context, Host

RECONCILERS: dict[str, Callable[[str, Context], Awaitable[Again | None]]] = {
    RevocationPolicy.__name__: content.policy,
    LicenseTier.__name__: content.tier,
    Tenant.__name__: content.tenant,
    Datastore.__name__: content.datastore,
    Source.__name__: content.source,
    Model.__name__: model.reconcile,
    Adapter.__name__: adapter.reconcile,
    Audit.__name__: audit.reconcile,
    Revocation.__name__: revocation.reconcile,
}


def dependants(changed: Set[Key], view: View) -> Iterator[Key]:
    """The resources whose status may change with these."""
    names = {kind: {name for its, name in changed if its == kind.__name__} for kind in KINDS.values()}
    tiers, tenants, datastores = names[LicenseTier], names[Tenant], names[Datastore]
    affected: list[Resource] = [*view.listed(LicenseTier)] if names[RevocationPolicy] else []
    if tiers or tenants or datastores:
        affected += [
            s for s in view.listed(Source) if tiers or s.spec.tenant in tenants or s.spec.datastore in datastores
        ]
        affected += [one for one in view.listed(Datastore) if tenants.intersection(one.spec.readers)]
        affected += [one for one in view.listed(Model) if tiers or datastores.intersection(one.spec.datastores)]
    if names[Source] or names[Model]:
        affected += [one for one in view.listed(Datastore) if one.spec.tokens]
    if names[Source]:
        affected += [one for one in view.listed(Source) if one.spec.derived_from]
    adapters = view.listed(Adapter)
    affected += [
        one
        for one in adapters
        if tiers or datastores or one.spec.tenant in tenants or names[Model] & {one.spec.model, one.name}
    ]
    if names[Model] or names[Adapter] or names[Source]:
        affected += view.listed(Audit)
    if names[Audit]:
        gated: list[Model | Adapter] = [*view.listed(Model), *adapters]
        affected += [one for one in gated if names[Audit].intersection(one.spec.release_gate)]
    yield from ((resource.kind, resource.name) for resource in affected)
    if names[RevocationPolicy]:  # a hold may have ended
        yield from ((Revocation.__name__, name) for name in view.tombstones.open)


__all__ = ["RECONCILERS", "Context", "Host", "dependants"]
