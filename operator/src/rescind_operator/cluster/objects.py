"""The operator's copy of the objects that it follows. Watches keep it fresh, and listing puts right what they miss."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rescind.ledger.mirrors import Key, Mirror
from rescind.resources import Revocation
from rescind_operator.cluster.api import OURS, SECRET, Kubernetes, Object

FOLLOWED = {**OURS, SECRET.name: SECRET}
PLAIN_SECRETS = "type=Opaque"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


@dataclass(frozen=True, slots=True)
class Seen:
    """As text, which takes a fifth of the memory. Of a Secret, there is no more than its version."""

    mirror: Mirror
    version: int
    _spec: str
    _status: str

    @property
    def spec(self) -> Object:
        return dict(json.loads(self._spec))

    @property
    def status(self) -> Object:
        return dict(json.loads(self._status))

    @classmethod
    def of(cls, kind: str, body: Mapping[str, Any]) -> Seen:
        metadata = body["metadata"]
        spec = dict(body.get("spec") or {})
        if kind == Revocation.__name__:
            spec["target"] = _blanks(metadata.get("annotations", {}).get(LAST_APPLIED)) | spec["target"]
        mirror = Mirror(metadata["uid"], metadata.get("generation", 0))
        return cls(mirror, int(metadata["resourceVersion"]), json.dumps(spec), json.dumps(body.get("status") or {}))


def _blanks(applied: str | None) -> Object:
    """kubectl drops a field without a value. A blank `subject` beside a `tenant` would then take the whole tenant."""
    try:
        return {field: None for field, value in json.loads(applied or "")["spec"]["target"].items() if value is None}
    except ValueError, LookupError, TypeError, AttributeError:
        return {}


class Objects:
    def __init__(self, kubernetes: Kubernetes, changed: Callable[[Key, Seen | None, Seen | None], None]) -> None:
        self._kubernetes, self._changed = kubernetes, changed
        self._seen: dict[str, dict[str, Seen]] = {kind: {} for kind in FOLLOWED}

    def get(self, key: Key) -> Seen | None:
        return self._seen[key[0]].get(key[1])

    def of_kind(self, kind: str) -> Mapping[str, Seen]:
        return self._seen[kind]

    def hear(self, kind: str, body: Mapping[str, Any], is_deleted: bool = False) -> None:
        """News can be older than what an answer to our own request has told us."""
        key = (kind, body["metadata"]["name"])
        known = self.get(key)
        if known is None or known.version < int(body["metadata"]["resourceVersion"]) + is_deleted:
            self._put(key, None if is_deleted else Seen.of(kind, body))

    async def fetch(self, key: Key) -> Seen | None:
        body = await self._kubernetes.get(FOLLOWED[key[0]], key[1])
        self._put(key, seen := Seen.of(key[0], body) if body else None)
        return seen

    async def relist(self, kind: str) -> None:
        """What a watch changes meanwhile is left to the watch, unless the list's is newer."""
        before, listed = dict(self._seen[kind]), set()
        only = {"fieldSelector": PLAIN_SECRETS} if kind == SECRET.name else {}
        async for body in self._kubernetes.listed(FOLLOWED[kind], **only):
            listed.add(name := body["metadata"]["name"])
            known = self.get((kind, name))
            if known is not before.get(name):
                if known:
                    self.hear(kind, body)
            elif known is None or known.version != int(body["metadata"]["resourceVersion"]):
                self._put((kind, name), Seen.of(kind, body))
        for name in before.keys() - listed:
            if self.get((kind, name)) is before[name]:
                self._put((kind, name), None)

    def _put(self, key: Key, new: Seen | None) -> None:
        kind, name = key
        old = self._seen[kind].pop(name, None)
        if new:
            self._seen[kind][name] = new
        if old != new:
            self._changed(key, old, new)
