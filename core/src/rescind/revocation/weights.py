"""Adapters' files as an artifact."""

import asyncio
from collections.abc import Sequence

from rescind import vault
from rescind.findings import Estimate, Probe, Unlearned
from rescind.ledger import Transaction, builds, parts, rings, tombstones
from rescind.ledger.builds import Build
from rescind.ledger.tombstones import Evidence, Tombstone
from rescind.ledger.transaction import new_id
from rescind.platform import Platform
from rescind.provenance import Provenance
from rescind.revocation.scope import Scope


class Weights:
    kind = "adapter file"
    method = (
        "These are the weights, checkpoints, scores and routers that depended on the content. "
        "Each file was deleted, and so were its key and the key that wrapped that."
    )

    async def count(self, platform: Platform, scope: Scope) -> int:
        return len(await platform.ledger.run(parts.touched, scope.tombstone.selector))

    async def erase(self, platform: Platform, scopes: Sequence[Scope]) -> None:
        if await platform.ledger.run(_destroy, [scope.tombstone for scope in scopes]):
            await platform.ledger.run(rings.scrub)
        await platform.vault.remove_strays()  # any that a restored ledger does not list could be the target's too

    async def verify(self, platform: Platform, scopes: Sequence[Scope]) -> list[list[Probe]]:
        theirs = [await platform.ledger.run(_theirs, scope.tombstone) for scope in scopes]
        if not any(theirs):
            return [[] for _ in scopes]
        planted = vault.path("control", new_id())
        await asyncio.to_thread(platform.vault.blobs.create, planted, b"")
        files = await platform.vault.files()
        await platform.vault.remove([planted])
        return [await self._probes(platform, ids, set(files.values()), planted in files) for ids in theirs]

    async def _probes(self, platform: Platform, ids: set[int], files: set[int], has_control: bool) -> list[Probe]:
        in_store = Probe(
            looked_at="Their files, in a listing of the blob store",
            sought=len(ids),
            found=len(ids & files),
            control="a file planted for the purpose",
            control_found=has_control,
        )
        in_ledger = Probe(
            looked_at="Their files' keys, asked of the ledger with no filter",
            sought=len(ids),
            found=len(await platform.ledger.run(parts.keys, list(ids))),
            control="a key planted for the purpose",
            control_found=await platform.ledger.run(parts.opens_planted_key),
        )
        return [in_store, in_ledger] if ids else []


def _theirs(tx: Transaction, tombstone: Tombstone) -> set[int]:
    return {*tombstones.evidence(tx, tombstone.name).parts, *parts.touched(tx, tombstone.selector)}


def _destroy(tx: Transaction, due: Sequence[Tombstone]) -> bool:
    tx.lock()
    doomed: dict[int, str] = {}
    for tombstone in due:
        if own := parts.touched(tx, tombstone.selector):
            earlier = tombstones.evidence(tx, tombstone.name).parts
            tombstones.note(tx, tombstone.name, Evidence(parts=sorted({*earlier, *own})))
            doomed |= own
    for adapter in set(doomed.values()):
        for build in reversed(builds.drop(tx, adapter, doomed.keys())):
            _describe(tx, adapter, build)
    parts.destroy(tx, list(doomed))
    return bool(doomed)


def _describe(tx: Transaction, adapter: str, build: Build) -> None:
    """To every Revocation that has bound the build, as one whose turn comes later will not find it."""
    bound = Provenance(build=build.id)
    for tombstone in tombstones.touching(tx, [bound]).open.values():
        known = tombstones.evidence(tx, tombstone.name).adapters
        if adapter not in known or known[adapter].published_at < build.published_at:
            loss = Estimate.of(parts.losses(tx, build.id, tombstone.selector))
            said = Unlearned(before=build.digest, loss_before=loss)
            known[adapter] = tombstones.Lost(said=said, published_at=build.published_at, is_imported=build.is_imported)
            tombstones.note(tx, tombstone.name, Evidence(adapters=known))
