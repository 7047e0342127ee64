"""Ledger operations that sign a receipt and enter it in the log, once."""

import base64
import json
from collections.abc import Mapping
from datetime import datetime
from functools import partial

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from rescind.ledger import Transaction, outbox, receipts, rings
from rescind.receipts import checkpoints, dsse, keys, merkle
from rescind.receipts.statement import Inclusion, Receipt, Times, canonical, in_toto, log_entry, statement
from rescind.values import Value


def issue(tx: Transaction, receipt: Receipt) -> None:
    tx.lock()
    if receipts.envelope(tx, receipt.revocation):
        return
    position, key = receipts.count(tx), _signing_key(tx)
    new = merkle.appended(partial(receipts.nodes, tx), position, log_entry(statement(receipt)))

    def nodes(places: list[merkle.Place]) -> dict[merkle.Place, bytes]:
        return receipts.nodes(tx, places) | new

    proof = _encoded(merkle.inclusion_proof(nodes, position, position + 1))
    log = Inclusion(position=position, proof=proof, checkpoint=_checkpoint(tx, nodes, position + 1))
    envelope = dsse.sign(canonical(statement(receipt.model_copy(update={"log": log}))), key)
    receipts.add(tx, receipt.revocation, position, envelope, new)
    receipts.journal(tx, receipt.revocation, envelope)


def attest(tx: Transaction, type: str, subjects: Mapping[str, str], said: Value) -> str:
    """Sign something that is no receipt, and enters no log. Each subject is a name and its SHA-256."""
    return dsse.sign(canonical(in_toto(type, subjects, said)), _signing_key(tx))


def restore(tx: Transaction, name: str, envelope: str) -> None:
    """Put back a receipt that the journal has and the ledger lost."""
    if not receipts.envelope(tx, name):
        position, entry = receipts.count(tx), log_entry(json.loads(dsse.unverified_payload(envelope)))
        receipts.add(tx, name, position, envelope, merkle.appended(partial(receipts.nodes, tx), position, entry))


def log_override(tx: Transaction, moment: datetime) -> None:
    remains = ["Revocations that only the lost journal recorded are no longer in force."]
    name, installation = f"journal-override:{receipts.count(tx)}", outbox.head(tx).installation
    times = Times(signed=moment)
    issue(
        tx,
        Receipt(revocation=name, installation=installation, outcome="JournalOverridden", times=times, remains=remains),
    )


def growth(tx: Transaction, since: int) -> tuple[str, list[str]]:
    """The log's checkpoint now, and the proof that it extends the log of an earlier size."""
    nodes, size = partial(receipts.nodes, tx), receipts.count(tx)
    proof = merkle.consistency_proof(nodes, since, size) if 0 < since <= size else []
    return _checkpoint(tx, nodes, size), _encoded(proof)


def public_keys(tx: Transaction) -> list[str]:
    """The one in use, then all earlier ones."""
    current = keys.pem(_signing_key(tx).public_key())
    return [current, *(pem for pem in receipts.listed_keys(tx) if pem != current)]


def rotate(tx: Transaction) -> None:
    """Destroy the signing key and make another."""
    tx.lock()
    retired = public_keys(tx)[0]
    rings.drop(tx, rings.SIGNING)
    for pem in (retired, public_keys(tx)[0]):
        receipts.put_key(tx, pem)
        receipts.journal_key(tx, pem)
    rings.scrub(tx)


def _signing_key(tx: Transaction) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(rings.key(tx, rings.SIGNING))


def _checkpoint(tx: Transaction, nodes: merkle.Nodes, size: int) -> str:
    origin = checkpoints.origin(outbox.head(tx).installation)
    return checkpoints.sign(checkpoints.Checkpoint(origin, size, merkle.root(nodes, size)), _signing_key(tx))


def _encoded(hashes: list[bytes]) -> list[str]:
    return [base64.b64encode(hash).decode() for hash in hashes]
