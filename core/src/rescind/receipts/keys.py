"""Ed25519 public keys as people exchange them."""

import hashlib
import re

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_pem_public_key

from rescind.errors import Invalid


def pem(key: Ed25519PublicKey) -> str:
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def from_pem(text: str) -> list[Ed25519PublicKey]:
    blocks = re.findall(r"-----BEGIN PUBLIC KEY-----.+?-----END PUBLIC KEY-----", text, re.DOTALL)
    try:
        keys = [key for block in blocks if isinstance(key := load_pem_public_key(block.encode()), Ed25519PublicKey)]
    except ValueError, UnsupportedAlgorithm:
        keys = []
    if not keys:
        raise Invalid("The key is not an Ed25519 public key in PEM. `rescind receipt key` prints the right one.")
    return keys


def key_id(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()


def signed(key: Ed25519PublicKey, signature: bytes, message: bytes) -> bool:
    try:
        key.verify(signature, message)
    except InvalidSignature:
        return False
    return True
