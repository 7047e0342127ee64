"""From Kubernetes to the ledger: each object's spec, by the same admission as on one machine."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rescind import admission, anonymity
from rescind.batches import Batches
from rescind.errors import Invalid
from rescind.ledger import Transaction, mirrors, resources
from rescind.ledger.mirrors import Key, Mirror
from rescind.platform import Platform
from rescind.resources import API_VERSION, KINDS, LicenseTier, Resource, Revocation, Source, Target, Tenant, parse
from rescind.revocation import blocking
from rescind_operator.cluster.objects import Objects, Seen
from rescind_operator.queue import Again, WorkQueue

RETRY_SECONDS = 5.0
TARGET_SECONDS = 5.0
"""A Revocation binds once. So it waits this long for an unknown Source or Tenant, in case both came at once."""


@dataclass(frozen=True)
class Refusal:
    mirror: Mirror
    message: str
    code: str


class NotYet(Exception):
    pass


class Intake:
    def __init__(self, platform: Platform, objects: Objects, taken: Callable[[Key], None]) -> None:
        self.queue = WorkQueue(self.take, logs_names=False)
        self.refusals: dict[Key, Refusal] = {}
        self._platform, self._objects, self._taken = platform, objects, taken
        self._waiting_since: dict[Key, float] = {}
        self.refresh: Batches[tuple[type[Resource], ...], None] = Batches(self._refresh)
        """Returns when the ledger has these kinds as Kubernetes had them at the call, whatever the watches do."""

    async def take(self, key: Key) -> Again | None:
        """Safe beside another operator, and with a copy that is out of date."""
        ledger = self._platform.ledger
        while True:
            stored, known = await ledger.run(mirrors.get, key)
            seen = self._objects.get(key)
            if stored and known != (seen and seen.mirror) and not _is_next(known, seen):
                seen = await self._objects.fetch(key)
            if known and (seen is None or seen.mirror.uid != known.uid):
                await ledger.run(_prune, key, known)
            elif seen is None or seen.mirror == known:
                self.refusals.pop(key, None)
                break
            else:
                try:
                    if await self._admit(key, seen, known, is_new=stored is None):
                        self.refusals.pop(key, None)
                        break
                except NotYet:
                    return Again(TARGET_SECONDS / 10)
                except Invalid as error:
                    self.refusals[key] = Refusal(seen.mirror, str(error), error.code)
                    break
        self._waiting_since.pop(key, None)
        self._taken(key)
        return Again(RETRY_SECONDS) if key in self.refusals else None  # it may name something that is yet to come

    async def differences(self, kinds: Sequence[str]) -> list[Key]:
        """What only one side has, or has in another version."""
        known = await self._platform.ledger.run(mirrors.listed, kinds)
        seen = {(kind, name): one.mirror for kind in kinds for name, one in self._objects.of_kind(kind).items()}
        return [key for key in {**seen, **known} if key not in seen or seen[key] != known.get(key)]

    async def _admit(self, key: Key, seen: Seen, known: Mirror | None, is_new: bool) -> bool:
        kind, name = key
        declared = parse({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": seen.spec})
        declared = anonymity.anonymous(declared, self._platform.digest_key)
        may_wait = False
        if isinstance(declared, Revocation) and is_new:
            may_wait = time.monotonic() < self._waiting_since.setdefault(key, time.monotonic()) + TARGET_SECONDS
            await self._bring_what_it_binds_to(declared.spec.target, may_wait)
        taken = await self._platform.ledger.run(_take, declared, known, seen.mirror, may_wait)
        if taken is None:
            raise NotYet
        if isinstance(taken, admission.Admitted):
            await blocking.complete(self._platform, taken.blocks)
        return bool(taken)

    async def _bring_what_it_binds_to(self, target: Target, may_wait: bool) -> None:
        if target.license or target.tier:
            await self.refresh((LicenseTier, Source))
        elif (named := _named(target)) and not may_wait:
            await self._objects.fetch(named)
            await self.take(named)

    async def _refresh(self, asked: list[tuple[type[Resource], ...]]) -> list[None]:
        for name, kind in KINDS.items():
            if any(kind in some for some in asked):
                await self._objects.relist(name)
                await asyncio.gather(*map(self.take, await self.differences([name])))
        return [None] * len(asked)


def _is_next(known: Mirror | None, seen: Seen | None) -> bool:
    """Anything else would undo something, so it is first checked with the API server."""
    return bool(known and seen and seen.mirror.uid == known.uid and seen.mirror.generation > known.generation)


def _named(target: Target) -> Key | None:
    if target.source:
        return Source.__name__, target.source
    return (Tenant.__name__, target.tenant) if target.tenant and not target.is_personal else None


def _take(
    tx: Transaction, resource: Resource, known: Mirror | None, new: Mirror, may_wait: bool
) -> admission.Admitted | bool | None:
    """False if another operator came first, and None if it must wait."""
    named = _named(resource.spec.target) if may_wait and isinstance(resource, Revocation) else None
    if named and resources.get(tx, KINDS[named[0]], named[1]) is None:
        return None
    return mirrors.swap(tx, (resource.kind, resource.name), known, new) and admission.apply(tx, [resource])


def _prune(tx: Transaction, key: Key, known: Mirror) -> None:
    if mirrors.swap(tx, key, known, None):
        admission.delete(tx, KINDS[key[0]], key[1])
