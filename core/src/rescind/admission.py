"""Applying and deleting resources: all of a manifest or none of it, in one ledger transaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic.alias_generators import to_camel

from rescind import binding
from rescind.errors import Invalid, NotFound
from rescind.ledger import Transaction, builds, holds, resources
from rescind.resources import (
    KINDS,
    Adapter,
    LicenseTier,
    Model,
    Resource,
    Revocation,
    RevocationPolicy,
    Source,
    shipped,
)
from rescind.resources.model import ModelStatus
from rescind.revocation import requests
from rescind.revocation.blocking import Block
from rescind.values import Value


class Applied(Value):
    kind: str
    name: str
    result: Literal["created", "configured", "unchanged"]


@dataclass(frozen=True)
class Admitted:
    applied: list[Applied]
    blocks: list[Block]
    epoch: int
    """From which they are in force."""


def apply(tx: Transaction, declared: Sequence[Resource]) -> Admitted:
    """Takes anonymous resources."""
    tx.lock()
    seen = set()
    for resource in declared:
        if str(resource) in seen:
            raise Invalid(f"{resource} is declared twice. Remove one.")
        seen.add(str(resource))
    if any(isinstance(resource, Source | LicenseTier) for resource in declared):
        binding.pin_holds(tx)
    # Whatever the order in the file, a Revocation finds its target, and a new grant of rights finds its Revocation.
    last = [resource for resource in declared if isinstance(resource, Source) and resource.spec.supersedes]
    targets = {resource.spec.target.source for resource in declared if isinstance(resource, Revocation)}
    order = sorted(declared, key=lambda r: (r in last and r.name not in targets, list(KINDS).index(r.kind)))
    blocks: list[Block] = []
    applied = {str(resource): _apply(tx, resource, blocks) for resource in order}
    return Admitted([applied[str(resource)] for resource in declared], blocks, tx.lock())


def install_shipped(tx: Transaction) -> None:
    """Once only: what users changed or deleted stays so."""
    apply(tx, [resource for resource in shipped() if resources.get(tx, type(resource), resource.name) is None])


def delete(tx: Transaction, kind: type[Resource], name: str) -> int:
    """Stops serving, and destroys nothing. A deleted Revocation runs its course."""
    tx.lock()
    binding.pin_holds(tx)
    resources.mark_deleted(tx, require(tx, kind, name))
    return tx.lock()


def withdraw(tx: Transaction, name: str) -> int:
    tx.lock()
    stored = resources.get(tx, Revocation, name)
    revocation = (stored.resource if stored else require(tx, Revocation, name)).model_copy(deep=True)
    revocation.spec.withdrawn = True
    return apply(tx, [revocation]).epoch


def require[R: Resource](tx: Transaction, kind: type[R], name: str) -> R:
    if resource := resources.find(tx, kind, name):
        return resource
    raise NotFound(f'There is no {kind.__name__} "{name[:64]}". `rescind get {kind.__name__.lower()}` lists them.')


def _apply(tx: Transaction, resource: Resource, blocks: list[Block]) -> Applied:
    stored = resources.get(tx, type(resource), resource.name)
    old = stored.resource if stored else None
    if isinstance(resource, Revocation) and isinstance(old, Revocation):
        resource = requests.merged(old, resource)
    if stored and not stored.deleted and _declared(stored.resource) == _declared(resource):
        return Applied(kind=resource.kind, name=resource.name, result="unchanged")

    if any(isinstance(one, Source) and one.made_for for one in (old, resource)):
        raise Invalid(f"{resource} belongs to the OpenAI API, which alone makes and changes such Sources.")
    for field in resource.immutable if old else ():
        if old and getattr(old.spec, field) != getattr(resource.spec, field):
            raise Invalid(f"{resource}: spec.{to_camel(field)} cannot change, even after a deletion. Use another name.")
    match resource:
        case Revocation() if old:
            requests.amend(tx, resource)
        case Revocation():
            blocks.append(requests.admit(tx, resource))
        case RevocationPolicy():
            _record_holds(tx, resource)
        case Adapter() if isinstance(old, Adapter) and _origin(resource) == _origin(old):
            builds.declare(tx, resource.name, resource.spec.sources)
        case Model() if stored and stored.deleted and isinstance(old, Model):
            _forget_release(tx, old, resource)
        case Source() if not old:
            requests.derive(tx, resource)
            requests.supersede(tx, resource)
    resources.put(tx, resource, stored)
    result: Literal["created", "configured"] = "configured" if stored and not stored.deleted else "created"
    return Applied(kind=resource.kind, name=resource.name, result=result)


def _declared(resource: Resource) -> tuple[object, ...]:
    return resource.spec, resource.metadata.labels, resource.metadata.annotations


def _origin(adapter: Adapter) -> object:
    return (given.uri, given.version) if (given := adapter.spec.import_) else adapter.spec


def _forget_release(tx: Transaction, deleted: Model, new: Model) -> None:
    """Weights that were taken out of service must not come back to stand in for others at the gate."""
    if (released := deleted.status.released) and released.digest != new.spec.digest:
        resources.record_status(tx, Model, new.name, ModelStatus())


def _record_holds(tx: Transaction, policy: RevocationPolicy) -> None:
    for declared in policy.spec.holds:
        hold = holds.StoredHold(name=f"{policy.name}/{declared.name}", target=declared.target, released=False)
        known = next((other for other in holds.listed(tx) if other.name == hold.name), None)
        if known and known.target != hold.target:
            raise Invalid(
                f'{policy}: the target of hold "{declared.name}" cannot change. Add a hold with another name.'
            )
        if not known or known.released != declared.released:
            holds.revise(tx, known or hold, released=declared.released)
