"""A log's size and root, as a C2SP checkpoint in a signed note."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from rescind.errors import Invalid
from rescind.receipts import keys

ED25519 = b"\x01"


@dataclass(frozen=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes


def origin(installation: str) -> str:
    return f"rescind.dev/log/{installation}"


def sign(checkpoint: Checkpoint, key: Ed25519PrivateKey) -> str:
    text = f"{checkpoint.origin}\n{checkpoint.size}\n{base64.b64encode(checkpoint.root).decode()}\n"
    signature = _key_hash(checkpoint.origin, key.public_key()) + key.sign(text.encode())
    return f"{text}\n— {checkpoint.origin} {base64.b64encode(signature).decode()}\n"


def note_text(note: str, trusted: Sequence[Ed25519PublicKey]) -> str:
    text, _, signatures = note.rpartition("\n\n")
    for line in signatures.splitlines():
        _, name, encoded = line.split(" ")
        signature = base64.b64decode(encoded)
        for key in trusted:
            if signature[:4] == _key_hash(name, key) and keys.signed(key, signature[4:], f"{text}\n".encode()):
                return text
    raise Invalid("The log's checkpoint was not signed with this key.", "bad_signature")


def verify(note: str, trusted: Sequence[Ed25519PublicKey]) -> Checkpoint:
    name, size, root = note_text(note, trusted).split("\n")
    return Checkpoint(name, int(size), base64.b64decode(root))


def _key_hash(name: str, key: Ed25519PublicKey) -> bytes:
    return hashlib.sha256(f"{name}\n".encode() + ED25519 + key.public_bytes_raw()).digest()[:4]
