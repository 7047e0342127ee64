"""The fingerprints of protected works as an artifact."""

from collections.abc import Sequence

from rescind.findings import Probe
from rescind.ledger import Transaction, fingerprints, resources
from rescind.platform import Platform
from rescind.resources import Source
from rescind.revocation.scope import Scope


class Fingerprints:
    kind = "fingerprint set"
    method = (
        "Each was dropped by every gateway and deleted from the ledger, where it had been sealed under its document's "
        "key. Answers are no longer checked against these works."
    )

    async def count(self, platform: Platform, scope: Scope) -> int:
        return await platform.ledger.run(fingerprints.count, _works(scope))

    async def erase(self, platform: Platform, scopes: Sequence[Scope]) -> None:
        if works := [id for scope in scopes for id in _works(scope)]:
            await platform.ledger.run(fingerprints.destroy, works)

    async def verify(self, platform: Platform, scopes: Sequence[Scope]) -> list[list[Probe]]:
        return [await self._probes(platform, scope) if _works(scope) else [] for scope in scopes]

    async def _probes(self, platform: Platform, scope: Scope) -> list[Probe]:
        protected = await platform.ledger.run(_protected, {version.source for version in scope.versions})
        if not (ids := [version.id for version in scope.versions if version.source in protected]):
            return []
        probe = Probe(
            looked_at="Their fingerprints, asked of the ledger with no filter",
            sought=len(ids),
            found=await platform.ledger.run(fingerprints.count, ids),
            control="a set planted for the purpose",
            control_found=await platform.ledger.run(fingerprints.counts_planted),
        )
        return [probe]


def _works(scope: Scope) -> list[int]:
    """A protected work has no chunks."""
    return [version.id for version in scope.versions if not version.chunks]


def _protected(tx: Transaction, sources: set[str]) -> set[str]:
    return {name for name in sources if (one := resources.get(tx, Source, name)) and one.resource.spec.protected}
