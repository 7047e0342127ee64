"""What each event of the journal does to a ledger that has not seen it."""

from dataclasses import replace
from datetime import datetime

from rescind.ledger import (
    Topic,
    Transaction,
    api_keys,
    derivatives,
    exports,
    holds,
    outbox,
    receipts,
    resources,
    tombstones,
)
from rescind.ledger.tombstones import Evidence, Stage, Tombstone
from rescind.provenance import BASE
from rescind.receipts import issuing
from rescind.resources import Metadata, Revocation
from rescind.resources.revocation import RevocationSpec, RevocationStatus
from rescind.values import now

PROGRESS = {Stage.BLOCKED: 0, Stage.WITHDRAWN: 1, Stage.ERASING: 2, Stage.ERASED: 2}


def apply(tx: Transaction, event: outbox.Event) -> None:
    match event.kind:
        case "tombstone":
            _bury(
                tx, Tombstone.model_validate(event.body["tombstone"]), RevocationSpec.model_validate(event.body["spec"])
            )
        case "hold":
            _hold(tx, holds.StoredHold.model_validate(event.body))
        case "backup":
            receipts.put_backup(tx, receipts.Backup.model_validate(event.body))
        case "public-key":
            receipts.put_key(tx, event.body["pem"])
        case "key-ended":
            api_keys.expire(tx, event.body["id"], datetime.fromisoformat(event.body["moment"]))
        case "export":
            exports.recall(tx, exports.Export.model_validate(event.body))
        case "receipt":
            issuing.restore(tx, event.body["name"], event.body["envelope"])


def record_everything(tx: Transaction) -> None:
    tx.advance(Topic.RESOURCES)
    for tombstone in tombstones.changed(tx, 0):
        tombstones.journal(tx, tombstone)
    for hold in holds.listed(tx):
        holds.journal(tx, hold)
    for backup in receipts.listed_backups(tx):
        receipts.journal_backup(tx, backup)
    for export in exports.listed(tx):
        exports.journal(tx, export)
    for pem in receipts.listed_keys(tx):
        receipts.journal_key(tx, pem)
    for name, envelope in receipts.envelopes(tx):
        receipts.journal(tx, name, envelope)
    issuing.log_override(tx, now())


def _bury(tx: Transaction, tombstone: Tombstone, spec: RevocationSpec) -> None:
    """Only ever forwards, since after an override the ledger can be ahead of the journal."""
    epoch, known = tx.advance(), tombstones.get(tx, tombstone.name)
    stored = resources.get(tx, Revocation, tombstone.name)
    is_news = known is None or PROGRESS[tombstone.stage] > PROGRESS[known.stage]
    if is_news:
        # The content may be back with the ledger, so whatever had been erased is erased again.
        stage = Stage.ERASING if tombstone.stage == Stage.ERASED else tombstone.stage
        tombstone = tombstone.model_copy(update={"stage": stage, "blocked_epoch": epoch, "wipe_epoch": epoch})
    if known is None:  # this ledger may have builds, and derived Sources, that the other had no longer or not yet
        tombstone.selector = derivatives.included(tx, tombstone.selector, tombstone.schedule.adapters)
    if known and stored:
        exempt = tuple(dict.fromkeys((*known.selector.exempt, *tombstone.selector.exempt)))
        selector, standings = replace(known.selector, exempt=exempt), known.standings | tombstone.standings
        if holding := {BASE + base for base, one in standings.items() if one.is_memorised}:
            selector = replace(selector, weights=tuple(sorted({*selector.weights, *holding})), serves_on=True)
        tombstone = (tombstone if is_news else known).model_copy(update={"selector": selector, "standings": standings})
        spec.extensions = max(spec.extensions, stored.resource.spec.extensions, key=len)
        spec.immediate |= stored.resource.spec.immediate
    spec.withdrawn = tombstone.stage == Stage.WITHDRAWN
    (tombstones.widen if known else tombstones.add)(tx, tombstone)
    resources.put(tx, Revocation(metadata=Metadata(name=tombstone.name), spec=spec), stored)
    if is_news:
        tombstones.note(tx, tombstone.name, Evidence(counts={}))
        resources.record_status(tx, Revocation, tombstone.name, RevocationStatus())


def _hold(tx: Transaction, hold: holds.StoredHold) -> None:
    if not any(known.name == hold.name and known.revision >= hold.revision for known in holds.listed(tx)):
        holds.put(tx, hold)
