"""The fingerprints of protected works, and of documents that have token keys, as an artifact."""

from collections.abc import Sequence

from rescind.findings import Probe
from rescind.ledger import Transaction, fingerprints, tombstones
from rescind.platform import Platform
from rescind.revocation.scope import Scope


class Fingerprints:
    kind = "fingerprint set"
    method = (
        "Each was dropped by every gateway and deleted from the ledger, where it had been sealed under its document's "
        "key. Answers are no longer checked against these works."
    )

    async def count(self, platform: Platform, scope: Scope) -> int:
        return await platform.ledger.run(fingerprints.count, scope.ids)

    async def erase(self, platform: Platform, scopes: Sequence[Scope]) -> None:
        await platform.ledger.run(fingerprints.destroy, [id for scope in scopes for id in scope.ids])

    async def verify(self, platform: Platform, scopes: Sequence[Scope]) -> list[list[Probe]]:
        return [await self._probes(platform, scope) for scope in scopes]

    async def _probes(self, platform: Platform, scope: Scope) -> list[Probe]:
        had, left = await platform.ledger.run(_counts, scope.tombstone.name, scope.ids)
        if not (had or left):
            return []
        probe = Probe(
            looked_at="Their fingerprints, asked of the ledger with no filter",
            sought=len(scope.ids),
            found=left,
            control="a set planted for the purpose",
            control_found=await platform.ledger.run(fingerprints.counts_planted),
        )
        return [probe]


def _counts(tx: Transaction, name: str, ids: Sequence[int]) -> tuple[int, int]:
    return tombstones.evidence(tx, name).counts.get(Fingerprints.kind, 0), fingerprints.count(tx, ids)
