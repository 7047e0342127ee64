"""From a Revocation's evidence to its receipt. Each sentence here is a claim that someone may rely on in court."""

from rescind.findings import Unlearned
from rescind.ledger import (
    Transaction,
    audits,
    builds,
    derivatives,
    erasing,
    findings,
    outbox,
    receipts,
    resources,
    tombstones,
)
from rescind.ledger.tombstones import Evidence, Stage, Tombstone
from rescind.receipts.prose import checked, counted
from rescind.receipts.statement import Receipt, Times
from rescind.resources import Model, Revocation, Source, Target, conditions
from rescind.revocation import lineage, scheduling
from rescind.revocation.artifacts import Chunks, Keys
from rescind.revocation.audit_findings import AuditFindings
from rescind.revocation.classifiers import Classifiers
from rescind.revocation.fingerprints import Fingerprints
from rescind.revocation.token_keys import TokenKeys
from rescind.revocation.weights import Weights
from rescind.settings import Settings
from rescind.values import now, shown

SELDOM = (Weights.kind, Fingerprints.kind, TokenKeys.kind, AuditFindings.kind, Classifiers.kind)
"""Artifacts that a receipt names only if there were any."""
ALWAYS_REMAINS = (
    "Base weights, which Rescind did not change. If a model was trained on this content, it may still reproduce it.",
    "Text that clients received before the block, still hold, or send again; and the files that were ingested.",
    "Copies made outside Rescind: snapshots of its volumes, and backups taken with other tools.",
)
ALWAYS_NOT_CHECKED = (
    "Memory that processes have freed but not overwritten, swap, and disk blocks that the file system has freed.",
    "Whether any model's weights hold the content.",
)
FORCED_PODS = (
    "The memory of pods that Kubernetes reports as ended or no longer lists. One that was deleted by force, "
    "on a node that cannot be reached, may still be running."
)
WRITTEN_IDS = (
    "Any of the person's identifiers that the Revocation's manifest gave as they are, and not as digests: "
    "in Kubernetes, its audit log and backups, and wherever the manifest is kept."
)


def receipt(tx: Transaction, revocation: Revocation, settings: Settings, adapters: list[Unlearned]) -> Receipt:
    tombstone, evidence = tombstones.require(tx, revocation.name), tombstones.evidence(tx, revocation.name)
    spec, blocked = revocation.spec, revocation.status.condition(conditions.BLOCKED)
    said = Receipt(
        revocation=revocation.name,
        installation=outbox.head(tx).installation,
        outcome="NothingMatched",
        target=spec.target.plain(),
        reason=spec.reason,
        policy=tombstone.schedule.policy,
        times=Times(
            received=tombstone.schedule.received_at,
            blocked=blocked.last_transition_time if blocked and blocked.holds and tombstone.matched else None,
            erased=evidence.erased_at,
            signed=now(),
            deadline=scheduling.deadline(revocation, tombstone.schedule),
        ),
        delays=[f"The deadline was extended by {extension.by}: {extension.reason}" for extension in spec.extensions],
        searched=_searched(spec.target, tombstone),
    )
    if evidence.holds:
        said.delays.append(f"Erasure waited for the end of {counted(len(evidence.holds), 'legal hold')}.")
    if not tombstone.matched:
        said.remains = _kept(spec.target)
    elif tombstone.stage == Stage.WITHDRAWN:
        said.outcome = "Withdrawn"
    else:
        assert tombstone.stage == Stage.ERASED
        said.outcome = "Erased"
        said.artifacts = [one for one in evidence.artifacts if one.kind not in SELDOM or one.count or one.probes]
        said.versions, said.quality = evidence.changes, evidence.quality
        if evidence.erased_earlier or (
            spec.target.is_personal and not (evidence.counts[Keys.kind] or evidence.findings)
        ):
            said.searched.append("Other Revocations had already erased some or all of what matched. It is not counted.")
        said.distance = [
            "Search results and term statistics are computed from the retained chunks alone. "
            "The layout of the index can differ from that of one that never had the content.",
            "For base weights the distance is unknown.",
        ]
        said.adapters, said.classifiers = adapters, evidence.classifiers
        said.suppression = [*evidence.suppressions.values()]
        if since := evidence.suppressing_since:
            said.delays.append(f"From {shown(since)}, erasure waited for the training of an unlearning layer.")
        said.derived = _derived(tx, tombstone, evidence)
        said.remains = [*lineage.remains(tx, tombstone), *_kept(spec.target)]
        said.remains += [*_remains(tx, spec.target, tombstone, evidence, settings), *ALWAYS_REMAINS]
        said.not_checked = [*_not_checked(spec.target, evidence, findings.any_kept(tx)), *ALWAYS_NOT_CHECKED]
        if any(build.is_imported for known in builds.changed(tx, 0) for build in known.kept):
            said.not_checked.append("Whether imported adapters were trained on more than their declared Sources.")
        if settings.namespace:
            said.not_checked.append(FORCED_PODS)
            said.remains += [WRITTEN_IDS] if spec.target.is_personal else []
    return said


def _searched(target: Target, tombstone: Tombstone) -> list[str]:
    if target.is_personal:
        whose = f'that Tenant "{target.tenant}" owns' if target.tenant else "in the installation"
        return [f"The subject tags of all documents {whose}, replaced versions included. Their text was not searched."]
    if target.documents:
        unknown = [f"These ids matched nothing: {', '.join(tombstone.unmatched)}."] if tombstone.unmatched else []
        return ["The ids of all documents, replaced versions included.", *unknown]
    if target.adapter:
        return ["All Adapters, deleted ones included. The documents that it was trained on are not part of the target."]
    if target.tenant:
        return ["All Tenants and the owners of all documents, deleted ones included."]
    own = [] if target.source else [f"Documents' own licences; {len(tombstone.selector.licenses):,} matched."]
    return [f"All Sources, deleted ones included; {len(tombstone.selector.sources):,} matched.", *own]


def _kept(target: Target) -> list[str]:
    kept = [f"Document {entry.document} was excepted: {entry.reason}" for entry in target.except_ or ()]
    if target.is_personal:
        kept.append("A keyed digest of each of the subject's ids, by which later uploads about them are refused.")
    return kept


def _derived(tx: Transaction, tombstone: Tombstone, evidence: Evidence) -> list[str]:
    derived = [
        "Rescind made nothing from the content but what is listed as removed or remaining. It stores no prompts or "
        "answers of its users."
    ]
    marked = lineage.models(tx, tombstone.selector)
    if trained := sum(bool(one.spec.trained_on) and one.name not in marked for one in resources.listed(tx, Model)):
        derived.append(f"Still serving: {counted(trained, 'Model')} whose declared tiers may have included it.")
    selector = tombstone.selector
    partly = (
        {version.source for version in erasing.erased_by(tx, tombstone.name, selector)}
        if derivatives.has_any(tx)
        else set()
    )
    if made := derivatives.descendants(tx, partly) - set(selector.sources):
        derived.append(
            f"Still held: {counted(len(made), 'Source')} declared as derived from those that had the documents. "
            "Only their documents that the target itself covers were erased."
        )
    return derived


def _remains(
    tx: Transaction, target: Target, tombstone: Tombstone, evidence: Evidence, settings: Settings
) -> list[str]:
    remains = ["One keyed digest of each document's text, by which that Source refuses it again, and its opaque id."]
    if tombstone.allows_again:
        remains = ["Each document's opaque id. No digest of its text is kept, so it can be uploaded again."]
    remains.append(
        "The licence that a document declared for itself, if any. Of a synced file that is still at its address, "
        "keyed digests of its path and of its size and time."
    )
    if (target.tier or target.license) and any(one.spec.protected for one in resources.listed(tx, Source, True)):
        remains.append("Keyed fingerprints of protected works, whatever their licence, which keep them out of answers.")
    if target.adapter:
        remains = ["The documents that it was trained on."]
    if evidence.adapters:
        remains.append("A keyed digest of each adapter's earlier weights, and their mean loss, in this receipt.")
    if any(lost.is_imported for lost in evidence.adapters.values()):
        remains.append("The files from which an adapter was imported, at their own address.")
    if sent := audits.disclosed(tx, tombstone):
        remains.append(f"Passages of {counted(sent, 'document')}, which an Audit was to send to another server.")
    if evidence.copies:
        remains.append(f"{counted(evidence.copies, 'other document')} with the same text, outside the target.")
    if evidence.near_copies:
        remains.append(
            f"Near copies outside the target, of {evidence.near_copies:,} of the "
            f"{counted(evidence.compared, 'document')} that were compared."
        )
    if exempt := len(tombstone.selector.exempt):
        remains.append(
            f"Whatever is held under new rights that supersede this Revocation ({counted(exempt, 'Source')})."
        )
    assert evidence.erased_at
    if earlier := [backup for backup in receipts.listed_backups(tx) if backup.taken_at <= evidence.erased_at]:
        expiries = [backup.expires_at for backup in earlier if backup.expires_at]
        last = f"The last is due for deletion on {max(expiries):%Y-%m-%d}." if len(expiries) == len(earlier) else ""
        names = ", ".join(f"{backup.id} of {backup.taken_at:%Y-%m-%d}" for backup in earlier)
        remains.append(
            f"Backups that predate the erasure, unless their keeper has deleted them: {names}. "
            + (last or "Not all have a date for their deletion.")
        )
    if not tx.is_sqlite:
        remains.append("Wrapped keys in PostgreSQL's write-ahead log and its archives, until those are recycled.")
    if settings.qdrant_url:
        remains.append(
            "The old collection's files until the Qdrant server removes them, its full-storage snapshots, "
            "and snapshots or copies on nodes of the server that were not reached."
        )
    return remains


def _not_checked(target: Target, evidence: Evidence, has_findings: bool) -> list[str]:
    probes = [probe for artifact in evidence.artifacts if artifact.count for probe in artifact.probes]
    unchecked = [checked(probe) for probe in probes if probe.not_run]
    for chunks in (artifact for artifact in evidence.artifacts if artifact.kind == Chunks.kind):
        if untraced := max((chunks.count - (probe.sought or 0) for probe in chunks.probes[1:]), default=0):
            unchecked.append(
                f"The vectors of {counted(untraced, 'chunk')}, which were no longer in the index to be traced."
            )
    unchecked.append(
        f"Near copies, beyond one passage from each of {counted(evidence.compared, 'document')}, in its own Datastore."
    )
    if target.is_personal:
        unchecked.append("Documents that mention the person but were not tagged with one of these ids.")
    if has_findings:
        unchecked.append("The text of audits' other findings, which are matched by identifiers and lineage alone.")
    if evidence.quality is None:
        unchecked.append("Quality on retained content, as none could be sampled.")
    return unchecked
