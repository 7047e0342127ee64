"""When a Revocation is due, and when its erasure may begin."""

from dataclasses import replace
from datetime import datetime
from functools import reduce

from rescind import binding
from rescind.errors import Invalid
from rescind.ledger import Transaction, catalog, resources
from rescind.ledger.tombstones import Schedule
from rescind.provenance import Selector
from rescind.resources import LicenseTier, Metadata, Revocation, RevocationPolicy, Source
from rescind.resources.revocation import after

DEFAULT = "default"
STRICTEST_FIRST = ("Stop", "Suppress", "Continue")


def policy_for(tx: Transaction, revocation: Revocation, selector: Selector, received: datetime) -> RevocationPolicy:
    if named := revocation.spec.policy:
        if policy := resources.find(tx, RevocationPolicy, named):
            return policy
        raise Invalid(f'{revocation}: there is no RevocationPolicy "{named}". Apply it first, or remove spec.policy.')
    policies = {policy.name: policy for policy in resources.listed(tx, RevocationPolicy)}
    default = policies.pop(DEFAULT, None) or RevocationPolicy(metadata=Metadata(name=DEFAULT))
    if not policies:
        return default
    tiers = binding.tiers(tx)
    names = {*selector.sources, *catalog.sources_of(tx, replace(selector, sources=()))}
    sources = [resources.get(tx, Source, name) for name in names]
    licenses = [*(source.resource.spec.license for source in sources if source), *selector.licenses]
    governing = [policies.get(tiers.of(license).spec.policy, default) for license in licenses]
    if tier := resources.get(tx, LicenseTier, revocation.spec.target.tier or ""):
        governing.append(policies.get(tier.resource.spec.policy, default))
    urgent = min(
        governing, key=lambda p: (after(received, p.spec.deadline), after(received, p.spec.grace)), default=default
    )
    strictest = min((urgent, *governing), key=lambda one: STRICTEST_FIRST.index(one.spec.weights)).spec
    taken = {"weights": strictest.weights, "suppression": strictest.suppression}
    return urgent.model_copy(update={"spec": urgent.spec.model_copy(update=taken)})


def schedule(policy: RevocationPolicy, received: datetime, bound: datetime) -> Schedule:
    """Waiting takes at most half of the time that is left, so that it never puts the deadline at risk."""
    deadline = after(received, policy.spec.deadline)
    latest = bound + (max(deadline, bound) - bound) / 2
    grace_ends = min(after(bound, policy.spec.grace), latest)
    return Schedule(
        policy=policy.name,
        received_at=received,
        bound_at=bound,
        deadline=deadline,
        grace_ends=grace_ends,
        window_ends=min(after(grace_ends, policy.spec.rebuild_window), latest),
        rebuild_threshold=policy.spec.rebuild_threshold,
        adapters=policy.spec.adapters,
        retrain_by=after(received, policy.spec.retrain_within) if policy.spec.weights != "Stop" else None,
        suppression=policy.spec.suppression if policy.spec.weights == "Suppress" else None,
    )


def deadline(revocation: Revocation, planned: Schedule) -> datetime:
    return reduce(after, (extension.by for extension in revocation.spec.extensions), planned.deadline)


def erase_after(revocation: Revocation, planned: Schedule) -> datetime:
    return planned.bound_at if revocation.spec.immediate else planned.grace_ends
