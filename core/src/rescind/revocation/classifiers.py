"""Exports' quality classifiers as an artifact."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from rescind.classifier.trained import Classifier
from rescind.errors import Invalid, Unavailable
from rescind.findings import Probe, Repaired
from rescind.ledger import Transaction, parts, rings, tombstones
from rescind.ledger.parts import CLASSIFIERS, Lineage, Part
from rescind.ledger.tombstones import Evidence, Tombstone
from rescind.platform import Platform
from rescind.revocation.files import probe_files
from rescind.revocation.scope import Scope


class Classifiers:
    kind = "quality classifier"
    method = (
        "Each file, with its weights and its examples' counts of words, was deleted, and so were its key and the key "
        "that wrapped that. Any that takes its place has none of those examples."
    )

    async def count(self, platform: Platform, scope: Scope) -> int:
        return len(await platform.ledger.run(_touched, scope.tombstone))

    async def erase(self, platform: Platform, scopes: Sequence[Scope]) -> None:
        ledger, due = platform.ledger, [scope.tombstone for scope in scopes]
        doomed = {id for scope in scopes for id in scope.ids}
        for part in await ledger.run(_reached, due):
            said = Repaired(method="Lost")
            with suppress(Unavailable, Invalid):  # an erasure waits neither for a lost file nor for room
                classifier = Classifier.load(await platform.vault.get(CLASSIFIERS, part.id))
                repaired, found = await asyncio.to_thread(classifier.without, doomed)
                if repaired:
                    seen = Lineage(dict.fromkeys(repaired.versions.tolist()))
                    await platform.vault.add(CLASSIFIERS, part.address, seen, repaired.dump())
                said = found
            await ledger.run(_destroy, part.id, due, said)
            await platform.vault.remove_strays(CLASSIFIERS)

    async def verify(self, platform: Platform, scopes: Sequence[Scope]) -> list[list[Probe]]:
        return await probe_files(platform, [await platform.ledger.run(_theirs, scope.tombstone) for scope in scopes])


def _touched(tx: Transaction, tombstone: Tombstone) -> set[int]:
    return {*parts.touched(tx, tombstone.selector, CLASSIFIERS)} if parts.of(tx, CLASSIFIERS) else set()


def _reached(tx: Transaction, due: Sequence[Tombstone]) -> list[Part]:
    ids = {id for tombstone in due for id in _touched(tx, tombstone)}
    return [part for part in parts.of(tx, CLASSIFIERS) if part.id in ids]


def _theirs(tx: Transaction, tombstone: Tombstone) -> set[int]:
    return {*tombstones.evidence(tx, tombstone.name).classifier_parts, *_touched(tx, tombstone)}


def _destroy(tx: Transaction, id: int, due: Sequence[Tombstone], said: Repaired) -> None:
    tx.lock()
    for tombstone in (one for one in due if id in _touched(tx, one)):
        known = tombstones.evidence(tx, tombstone.name)
        found = Evidence(classifier_parts=[*known.classifier_parts, id], classifiers=[*known.classifiers, said])
        tombstones.note(tx, tombstone.name, found)
    parts.destroy(tx, [id])
    rings.scrub(tx)
