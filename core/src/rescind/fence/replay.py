"""What each event of the journal does to a ledger that has not seen it."""

from rescind.ledger import Topic, Transaction, holds, outbox, receipts, resources, tombstones
from rescind.ledger.tombstones import Evidence, Stage, Tombstone
from rescind.receipts import issuing
from rescind.resources import Metadata, Revocation
from rescind.resources.revocation import RevocationSpec, RevocationStatus
from rescind.values import now


def apply(tx: Transaction, event: outbox.Event) -> None:
    match event.kind:
        case "tombstone":
            _bury(
                tx, Tombstone.model_validate(event.body["tombstone"]), RevocationSpec.model_validate(event.body["spec"])
            )
        case "hold":
            holds.put(tx, holds.StoredHold.model_validate(event.body))
        case "backup":
            receipts.put_backup(tx, receipts.Backup.model_validate(event.body))
        case "public-key":
            receipts.put_key(tx, event.body["pem"])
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
    for pem in receipts.listed_keys(tx):
        receipts.journal_key(tx, pem)
    for name, envelope in receipts.envelopes(tx):
        receipts.journal(tx, name, envelope)
    issuing.log_override(tx, now())


def _bury(tx: Transaction, tombstone: Tombstone, spec: RevocationSpec) -> None:
    """The content may be back with the ledger, so whatever had been erased is erased again."""
    epoch, known = tx.advance(), tombstones.get(tx, tombstone.name)
    is_erasing = tombstone.stage in (Stage.ERASING, Stage.ERASED) or (
        known and known.stage in (Stage.ERASING, Stage.ERASED)
    )
    stage = Stage.ERASING if is_erasing and tombstone.matched else tombstone.stage
    replayed = tombstone.model_copy(update={"stage": stage, "blocked_epoch": epoch, "wipe_epoch": epoch})
    (tombstones.change if known else tombstones.add)(tx, replayed)
    tombstones.note(tx, tombstone.name, Evidence(counts={}))
    revocation = Revocation(metadata=Metadata(name=tombstone.name), spec=spec)
    resources.put(tx, revocation, resources.get(tx, Revocation, tombstone.name))
    resources.record_status(tx, Revocation, tombstone.name, RevocationStatus())
