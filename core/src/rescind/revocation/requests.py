"""A Revocation entering the ledger, and the few changes that it takes afterwards. Each is one transaction's work."""

from dataclasses import replace
from datetime import timedelta

from rescind import binding
from rescind.errors import Invalid
from rescind.fence import rights
from rescind.ledger import Transaction, derivatives, jobs, resources, tombstones
from rescind.ledger.tombstones import Stage, Tombstone
from rescind.provenance import BASE, Provenance
from rescind.resources import Revocation, Source
from rescind.resources.revocation import RevocationStatus
from rescind.revocation import lineage, scheduling
from rescind.revocation.blocking import Block
from rescind.values import now

CLOCK_SKEW = timedelta(days=1)


def draft(tx: Transaction, revocation: Revocation, epoch: int) -> Tombstone:
    """What the Revocation would bind to now. It changes nothing, so a dry run shares it."""
    spec, moment = revocation.spec, now()
    if spec.received_at and spec.received_at > moment + CLOCK_SKEW:
        raise Invalid(f"{revocation}: spec.receivedAt is in the future. Give the time at which the request arrived.")
    bound = binding.bind(tx, spec.target)
    received = spec.received_at or moment
    policy = scheduling.policy_for(tx, revocation, bound.selector, received)
    selector = derivatives.included(tx, bound.selector, policy.spec.adapters)
    selector = lineage.reached(tx, selector, spec.target.tier, policy.spec.weights != "Stop")
    matched = bound.matched or any(one.startswith(BASE) for one in selector.weights)
    return Tombstone(
        name=revocation.name,
        selector=selector if matched else bound.selector,
        matched=matched,
        unmatched=list(bound.unmatched),
        schedule=scheduling.schedule(policy, received, moment),
        stage=Stage.WITHDRAWN if spec.withdrawn else Stage.BLOCKED,
        blocked_epoch=epoch,
        allows_again=spec.allow_again,
    )


def admit(tx: Transaction, revocation: Revocation) -> Block:
    """The block begins with this commit, at a cost that does not depend on how much it covers."""
    tombstone = draft(tx, revocation, tx.advance())
    tombstones.add(tx, tombstone)
    tombstones.journal(tx, tombstone, revocation)
    if tombstone.selector.serves_on:
        jobs.add(tx, jobs.Kind.GUARD, tombstone.name)
    return Block(revocation.model_copy(update={"status": RevocationStatus()}), tombstone)


def merged(old: Revocation, new: Revocation) -> Revocation:
    """What has happened stays, even if the manifest that is applied again does not say so."""
    before, spec = old.spec, new.spec.model_copy()
    for field in ("target", "received_at", "policy", "allow_again"):
        if getattr(before, field) != getattr(spec, field):
            name = type(spec).model_fields[field].alias
            raise Invalid(f"{new}: spec.{name} cannot change. Create a Revocation with another name.")
    common = min(len(before.extensions), len(spec.extensions))
    if before.extensions[:common] != spec.extensions[:common]:
        raise Invalid(f"{new}: an extension of the deadline cannot change. Add another.")
    spec.extensions = max(before.extensions, spec.extensions, key=len)
    spec.withdrawn |= before.withdrawn
    spec.immediate |= before.immediate
    return new.model_copy(update={"spec": spec})


def amend(tx: Transaction, revocation: Revocation) -> None:
    tombstone = tombstones.require(tx, revocation.name)
    if revocation.spec.withdrawn and tombstone.stage != Stage.WITHDRAWN:
        if not tombstone.matched:
            raise Invalid(f"{revocation}: it matched nothing, so there is nothing to withdraw.")
        if tombstone.stage != Stage.BLOCKED:
            raise Invalid(
                f"{revocation}: its erasure has begun, so it cannot be withdrawn. "
                "To hold the content again, ingest it into a new Source that lists it under spec.supersedes."
            )
        if tombstone.has_layer:
            raise Invalid(f"{revocation}: its unlearning layer is being served, so it cannot be withdrawn.")
        tombstone.stage, tombstone.blocked_epoch = Stage.WITHDRAWN, tx.advance()
    tombstones.change(tx, tombstone)
    tombstones.journal(tx, tombstone, revocation)


def derive(tx: Transaction, source: Source) -> None:
    """A Revocation binds once, so it would never reach a Source that was derived afterwards."""

    def find(name: str) -> Source | None:
        return stored.resource if (stored := resources.get(tx, Source, name)) else None

    parents = [one for one in rights.ancestry(source, find).values() if one and one is not source]
    for parent in parents:
        provenance = Provenance(parent.name, parent.spec.tenant)
        for tombstone in tombstones.touching(tx, [provenance]).covering(provenance):
            if tombstone.name not in source.spec.supersedes:
                raise Invalid(
                    f'{source} derives from {parent}, which Revocation "{tombstone.name}" covers. '
                    "With a new grant of rights, list that Revocation under spec.supersedes."
                )
    derivatives.add(tx, source)


def supersede(tx: Transaction, source: Source) -> None:
    """Only a Source that is new can be exempt, so that this never unblocks a document."""
    for name in source.spec.supersedes:
        tombstone = tombstones.get(tx, name)
        if tombstone is None:
            raise Invalid(f'{source}: spec.supersedes names "{name}", which is not a Revocation. Check the name.')
        if source.name not in tombstone.selector.sources and not tombstone.selector.tenants:
            tombstone.selector = replace(tombstone.selector, exempt=(*tombstone.selector.exempt, source.name))
            tombstones.change(tx, tombstone)
            tombstones.journal(tx, tombstone)
