"""What a Source's licence, and those of the Sources that it was derived from, let a tenant do."""

from collections.abc import Callable

from rescind.resources import Source
from rescind.tiers import Tiers

Find = Callable[[str], Source | None]


def ancestry(source: Source, find: Find) -> dict[str, Source | None]:
    """The Source itself and all that it derives from. One that has never been applied is None."""
    found: dict[str, Source | None] = {source.name: source}
    waiting = [*source.spec.derived_from]
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name] = parent = find(name)
            waiting += parent.spec.derived_from if parent else ()
    return found


def quote_limit(tiers: Tiers, source: Source, find: Find, *own: str) -> int | None:
    """The least of its own, those of all that it derives from, and that of a document's `own` licences."""
    limits = [tiers.of(*own).spec.quote_limit] if own and not source.spec.tenant else []
    for one in filter(None, ancestry(source, find).values()):
        limits.append(
            one.spec.quote_limit or (None if one.spec.tenant else tiers.of(one.spec.license).spec.quote_limit)
        )
    return min(filter(None, limits), default=None)


def training_bar(tiers: Tiers, tenant: str, source: Source, find: Find, *own: str) -> tuple[str, str] | None:
    """Why its licences, with a document's `own`, keep content out of the tenant's adapter: a reason and a cause."""
    for name, one in ancestry(source, find).items():
        label = str(source) if one is source else f'{source} derives from Source "{name}"'
        if one is None:
            return "SourceMissing", f"{label}, which does not exist"
        tier = tiers.of(one.spec.license, *(own if one is source else ()))
        if "adapter" not in tier.spec.allows:
            return (
                "TierForbids",
                f'{label}: licence "{one.spec.license}" is {tier.name}, which may not train an adapter',
            )
        if tier.spec.owner_only and one.spec.tenant != tenant:
            return "TierForbids", f"{label}: tier {tier.name} may train only an adapter of the Source's own tenant"
    if source.spec.acquisition is None:
        return "AcquisitionMissing", f"{source} has no spec.acquisition, which says how the rights were obtained"
    return None
