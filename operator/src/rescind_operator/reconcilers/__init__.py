"""One reconciler for each kind. Each looks at the world as it is now, and is safe to run at any time."""

from collections.abc import Awaitable, Callable

from rescind.resources import Datastore, LicenseTier, Model, Revocation, RevocationPolicy, Source, Tenant
from rescind_operator.queue import Again
from rescind_operator.reconcilers import content, model, revocation
from rescind_operator.reconcilers.context import Context

RECONCILERS: dict[str, Callable[[str, Context], Awaitable[Again | None]]] = {
    RevocationPolicy.__name__: content.policy,
    LicenseTier.__name__: content.tier,
    Tenant.__name__: content.tenant,
    Datastore.__name__: content.datastore,
    Source.__name__: content.source,
    Model.__name__: model.reconcile,
    Revocation.__name__: revocation.reconcile,
}

DEPENDANTS = {
    RevocationPolicy.__name__: (LicenseTier,),
    LicenseTier.__name__: (Source, Model),
    Tenant.__name__: (Source, Datastore),
    Datastore.__name__: (Source, Model),
}
"""The kinds whose status may change with a resource of another."""

__all__ = ["DEPENDANTS", "RECONCILERS", "Context"]
