"""Adapters' files as an artifact."""

from collections.abc import Sequence

from rescind.findings import Estimate, Probe, Unlearned
from rescind.ledger import Transaction, builds, parts, rings, tombstones
from rescind.ledger.builds import Build
from rescind.ledger.tombstones import Evidence, Tombstone
from rescind.platform import Platform
from rescind.provenance import Provenance
from rescind.revocation.files import probe_files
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
        return await probe_files(platform, [await platform.ledger.run(_theirs, scope.tombstone) for scope in scopes])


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
