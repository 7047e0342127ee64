"""Checking a receipt with nothing but public keys."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from rescind.errors import Invalid
from rescind.receipts import checkpoints, dsse, merkle
from rescind.receipts.checkpoints import Checkpoint
from rescind.receipts.statement import PREDICATE_TYPE, Receipt, log_entry


@dataclass(frozen=True)
class Verified:
    receipt: Receipt
    checkpoint: Checkpoint


def verify(envelope: str | bytes, trusted: Sequence[Ed25519PublicKey]) -> Verified:
    payload, key = dsse.verify(envelope, trusted)
    said = json.loads(payload)
    if said.get("predicateType") != PREDICATE_TYPE:
        raise Invalid("The signature is good, but this Rescind does not know the receipt's format. Upgrade it.")
    receipt = Receipt.model_validate(said["predicate"])
    if receipt.log:
        checkpoint = checkpoints.verify(receipt.log.checkpoint, [key])
        proof, leaf = [base64.b64decode(hash) for hash in receipt.log.proof], merkle.leaf_hash(log_entry(said))
        if merkle.includes(checkpoint.root, checkpoint.size, receipt.log.position, leaf, proof):
            return Verified(receipt, checkpoint)
    raise Invalid("The receipt does not verify: it is not in the log that it names.", "bad_signature")


def attested(
    envelope: str | bytes, trusted: Sequence[Ed25519PublicKey], type: str, noun: str
) -> tuple[dict[str, Any], dict[str, str]]:
    """What an export's manifest or an Audit's report says, and the SHA-256 of each of its subjects."""
    said = json.loads(dsse.verify(envelope, trusted, noun)[0])
    if said.get("predicateType") != type:
        raise Invalid(f"The signature is good, but this is no {noun} that this Rescind knows.")
    return said["predicate"], {one["name"]: one["digest"]["sha256"] for one in said["subject"]}


def verify_growth(
    earlier: Checkpoint, note: str, proof: Sequence[str], trusted: Sequence[Ed25519PublicKey]
) -> Checkpoint:
    """Check that the log at a later checkpoint still begins with all that it held at the earlier one."""
    later, hashes = checkpoints.verify(note, trusted), [base64.b64decode(hash) for hash in proof]
    if later.origin != earlier.origin or not merkle.extends(later.root, later.size, earlier.root, earlier.size, hashes):
        raise Invalid("The server's log no longer holds what it held when this receipt was signed.", "log_rewritten")
    return later
