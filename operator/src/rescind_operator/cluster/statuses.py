"""From the ledger to Kubernetes: each resource's status, and the resources that did not come from Kubernetes."""

from collections.abc import Mapping
from datetime import datetime

from rescind.anonymity import NAMES_SUBJECT
from rescind.ledger import Ledger, mirrors
from rescind.ledger.mirrors import Key, Mirror
from rescind.resources import Resource, Revocation, Status, conditions
from rescind_operator.cluster.api import OURS, Kubernetes, Object
from rescind_operator.cluster.events import Events
from rescind_operator.cluster.intake import Refusal
from rescind_operator.cluster.objects import Objects, Seen
from rescind_operator.queue import Again, WorkQueue

REFUSED = "Refused"


class Statuses:
    def __init__(
        self, ledger: Ledger, kubernetes: Kubernetes, objects: Objects, refusals: Mapping[Key, Refusal], events: Events
    ) -> None:
        self.queue = WorkQueue(self._show, logs_names=False)
        self._ledger, self._kubernetes, self._objects = ledger, kubernetes, objects
        self._refusals, self._events = refusals, events

    async def create(self, resource: Resource) -> None:
        """Only what differs from the defaults, which leaves all else for someone's manifest to own."""
        spec = resource.spec.model_dump(mode="json", exclude_defaults=True)
        body = {"metadata": {"name": resource.name}, "spec": spec}
        if created := await self._kubernetes.create(OURS[resource.kind], body):
            self._objects.hear(resource.kind, created)

    async def _show(self, key: Key) -> Again | None:
        # The version is from before the ledger is read, so a slower operator cannot put back an older status.
        seen = self._objects.get(key)
        stored, mirror = await self._ledger.run(mirrors.get, key)
        if seen is None:
            if stored and not stored.deleted and mirror is None and not getattr(stored.resource, "made_for", None):
                await self.create(stored.resource)
            return None
        refusal = self._refusals.get(key)
        status = _status(seen, stored.resource if stored else None, mirror, refusal)
        if status is None or status == seen.status:
            return None
        changed = await self._kubernetes.set_status(
            OURS[key[0]], key[1], seen.version, dict.fromkeys(seen.status) | status
        )
        if changed is None:
            await self._objects.fetch(key)
            return Again(0)
        self._objects.hear(key[0], changed)
        if not (refusal and refusal.code == NAMES_SUBJECT):
            self._events.note(key, seen, status)
        return None


def _status(seen: Seen, resource: Resource | None, mirror: Mirror | None, refusal: Refusal | None) -> Object | None:
    """None while there is nothing true to say of this generation."""
    is_mirrored = mirror is not None and mirror.uid == seen.mirror.uid
    if refusal and refusal.mirror == seen.mirror:
        # Another object's conditions must not show here: a Revocation of that name may have had another target.
        status = _refused(seen, resource if is_mirrored else None, refusal)
    elif resource and mirror == seen.mirror and resource.status.observed_generation == resource.metadata.generation:
        status = resource.status
    else:
        return None
    shown, observed = status.plain(), {"observedGeneration": seen.mirror.generation}
    return {**shown, **observed, "conditions": [{**condition, **observed} for condition in shown["conditions"]]}


def _refused(seen: Seen, in_force: Resource | None, refusal: Refusal) -> Status:
    status = in_force.status.model_copy(deep=True) if in_force else Status()
    message = refusal.message + " Its earlier spec stays in force." * bool(in_force)
    status.record(conditions.STALLED, True, REFUSED, message)
    if not isinstance(in_force, Revocation):  # which runs its course
        status.record(conditions.READY, False, REFUSED, message)
    for before in seen.status.get("conditions", ()):
        if (condition := status.condition(before["type"])) and condition.reason == before["reason"] == REFUSED:
            condition.last_transition_time = datetime.fromisoformat(before["lastTransitionTime"])
    return status
