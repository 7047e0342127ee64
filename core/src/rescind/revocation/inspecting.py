"""Looking without changing anything: what a Revocation would take, and whether what one took is still gone."""

from datetime import datetime

from rescind import binding
from rescind.errors import Invalid
from rescind.findings import Probe
from rescind.ledger import Transaction, catalog, erasing, parts, tombstones
from rescind.ledger.tombstones import Stage
from rescind.platform import Platform
from rescind.provenance import EXPORT
from rescind.resources import Revocation
from rescind.revocation import lineage, requests
from rescind.revocation.artifacts import ARTIFACTS, Chunks, Keys
from rescind.revocation.audit_findings import AuditFindings
from rescind.revocation.classifiers import Classifiers
from rescind.revocation.fingerprints import Fingerprints
from rescind.revocation.scope import Scope
from rescind.revocation.token_keys import TokenKeys
from rescind.revocation.weights import Weights
from rescind.values import Value


class Preview(Value):
    matched: bool
    unmatched: list[str]
    sources: list[str]
    documents: int
    artifacts: dict[str, int]
    exports: list[str]
    models_stopped: list[str]
    models_marked: list[str]
    adapters_retrained: list[str]
    adapters_retired: list[str]
    holds: list[str]
    policy: str
    erase_after: datetime
    deadline: datetime


async def preview(platform: Platform, revocation: Revocation) -> Preview:
    scope, holds = await platform.ledger.run(_draft, revocation)
    tombstone, schedule = scope.tombstone, scope.tombstone.schedule
    touched = set((await platform.ledger.run(parts.touched, tombstone.selector)).values())
    models = await platform.ledger.run(lineage.models, tombstone.selector)
    retired = set(tombstone.selector.adapters)
    return Preview(
        matched=tombstone.matched,
        unmatched=tombstone.unmatched,
        sources=sorted({*tombstone.selector.sources, *(version.source for version in scope.versions)}),
        documents=len({version.document for version in scope.versions}),
        artifacts={artifact.kind: await artifact.count(platform, scope) for artifact in ARTIFACTS if tombstone.matched},
        exports=[one.removeprefix(EXPORT) for one in tombstone.selector.weights if one.startswith(EXPORT)],
        models_stopped=[] if tombstone.selector.serves_on else models,
        models_marked=models if tombstone.selector.serves_on else [],
        adapters_retrained=[] if tombstone.selector.tenants else sorted(touched - retired),
        adapters_retired=sorted(touched if tombstone.selector.tenants else retired),
        holds=holds,
        policy=schedule.policy,
        erase_after=schedule.bound_at if revocation.spec.immediate else schedule.grace_ends,
        deadline=schedule.deadline,
    )


async def probe_again(platform: Platform, name: str) -> list[Probe]:
    """The vectors' traces were destroyed with them, so the index's files cannot be scanned a second time."""
    scope = await platform.ledger.run(_erased, name)
    others = [
        (await artifact.verify(platform, [scope]))[0]
        for artifact in (TokenKeys(), Fingerprints(), Keys(), Classifiers(), Weights(), AuditFindings())
    ]
    return [*await Chunks().look_up(platform, [scope]), *(probe for probes in others for probe in probes)]


def _draft(tx: Transaction, revocation: Revocation) -> tuple[Scope, list[str]]:
    tombstone = requests.draft(tx, revocation, tx.epoch())
    return Scope(tombstone, catalog.matching(tx, tombstone.selector)), binding.holds_on(tx, tombstone.selector)


def _erased(tx: Transaction, name: str) -> Scope:
    tombstone = tombstones.get(tx, name)
    if tombstone is None or tombstone.stage != Stage.ERASED:
        raise Invalid(f'This server has no finished erasure for Revocation "{name[:64]}".')
    selector = tombstone.selector
    return Scope(tombstone, [*erasing.erased_by(tx, name, selector), *catalog.matching(tx, selector)])
