"""The findings of audits as an artifact."""

from collections.abc import Sequence

from rescind.findings import Probe
from rescind.ledger import Transaction, findings, rings, tombstones
from rescind.ledger.tombstones import Evidence, Tombstone
from rescind.platform import Platform
from rescind.revocation.scope import Scope


class AuditFindings:
    kind = "audit finding"
    method = (
        "These are answers that a probe drew out of weights that had seen the content, or that named the subject. "
        "Each was deleted, and so were its key and the key that wrapped that."
    )

    async def count(self, platform: Platform, scope: Scope) -> int:
        return len(await platform.ledger.run(findings.touched, scope.tombstone.selector))

    async def erase(self, platform: Platform, scopes: Sequence[Scope]) -> None:
        await platform.ledger.run(_destroy, [scope.tombstone for scope in scopes])

    async def verify(self, platform: Platform, scopes: Sequence[Scope]) -> list[list[Probe]]:
        return [await self._probes(platform, scope) for scope in scopes]

    async def _probes(self, platform: Platform, scope: Scope) -> list[Probe]:
        sought, left = await platform.ledger.run(_counts, scope.tombstone)
        if not sought:
            return []
        probe = Probe(
            looked_at="Those findings, asked of the ledger with no filter",
            sought=sought,
            found=left,
            control="a finding planted for the purpose",
            control_found=await platform.ledger.run(findings.opens_planted),
        )
        return [probe]


def _theirs(tx: Transaction, tombstone: Tombstone) -> list[int]:
    return sorted({*tombstones.evidence(tx, tombstone.name).findings, *findings.touched(tx, tombstone.selector)})


def _counts(tx: Transaction, tombstone: Tombstone) -> tuple[int, int]:
    return len(ids := _theirs(tx, tombstone)), len(findings.opened(tx, ids))


def _destroy(tx: Transaction, due: Sequence[Tombstone]) -> None:
    if doomed := {tombstone.name: ids for tombstone in due if (ids := _theirs(tx, tombstone))}:
        for name, ids in doomed.items():
            tombstones.note(tx, name, Evidence(findings=ids))
            findings.destroy(tx, ids)
        rings.scrub(tx)
