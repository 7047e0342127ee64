"""DSSE envelopes (version 1) around in-toto statements."""

import base64
import json
from collections.abc import Sequence
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from rescind.errors import Invalid
from rescind.receipts import keys

PAYLOAD_TYPE = "application/vnd.in-toto+json"


def pre_authentication(payload_type: str, payload: bytes) -> bytes:
    return b"DSSEv1 %d %b %d %b" % (len(payload_type.encode()), payload_type.encode(), len(payload), payload)


def sign(payload: bytes, key: Ed25519PrivateKey) -> str:
    signature = key.sign(pre_authentication(PAYLOAD_TYPE, payload))
    return json.dumps(_envelope(payload, keys.key_id(key.public_key()), signature), separators=(",", ":"))


def unverified_payload(envelope: str | bytes) -> bytes:
    return _parts(envelope)[0]


def verify(
    envelope: str | bytes, trusted: Sequence[Ed25519PublicKey], noun: str = "receipt"
) -> tuple[bytes, Ed25519PublicKey]:
    payload, signer, signature = _parts(envelope, noun)
    key = next((key for key in trusted if keys.key_id(key) == signer), None)
    if key is None:
        raise Invalid(f"The {noun} does not verify: it was not signed with this key.", "bad_signature")
    if not keys.signed(key, signature, pre_authentication(PAYLOAD_TYPE, payload)):
        raise Invalid(f"The {noun} does not verify: it was changed after it was signed.", "bad_signature")
    return payload, key


def _envelope(payload: bytes, signer: str, signature: bytes) -> dict[str, Any]:
    return {
        "payloadType": PAYLOAD_TYPE,
        "payload": base64.b64encode(payload).decode(),
        "signatures": [{"keyid": signer, "sig": base64.b64encode(signature).decode()}],
    }


def _parts(envelope: str | bytes, noun: str = "receipt") -> tuple[bytes, str, bytes]:
    """Base64 has spare bits and JSON has room for more fields. Neither may carry a change that goes unnoticed."""
    try:
        given = json.loads(envelope)
        (first,) = given["signatures"]
        parts = base64.b64decode(given["payload"]), first["keyid"], base64.b64decode(first["sig"])
        if given == _envelope(*parts):
            return parts
    except ValueError, KeyError, TypeError, RecursionError:
        pass
    raise Invalid(f"The {noun} does not verify: it is not an intact DSSE envelope.", "bad_signature")
