"""AES-GCM sealing, keyed digests, and the master key that wraps every other key."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from rescind.errors import Invalid
from rescind.files import write_durably

NONCE_BYTES = 12
KEY_BYTES = 32
KEY_ID_BYTES = 4


def new_key() -> bytes:
    return os.urandom(KEY_BYTES)


def seal(key: bytes, data: bytes, place: object) -> bytes:
    """`place` says where the sealed bytes belong. Moved anywhere else, they do not open."""
    nonce = os.urandom(NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, data, str(place).encode())


def unseal(key: bytes, sealed: bytes, place: object) -> bytes:
    return AESGCM(key).decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], str(place).encode())


def digest(key: bytes, purpose: str, text: str) -> str:
    data = text.encode(errors="surrogatepass")
    return hashlib.blake2b(data, key=key, person=purpose.encode(), digest_size=16).hexdigest()


class MasterKey:
    """A file of hexadecimal keys, one a line. The first wraps; the others are there only during a rotation."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._keys: dict[bytes, bytes] = {}

    def wrap(self, key: bytes, place: str) -> bytes:
        name, master = next(iter(self._read().items()))
        return name + seal(master, key, place)

    def unwrap(self, wrapped: bytes, place: str) -> bytes:
        name = wrapped[:KEY_ID_BYTES]
        master = self._keys.get(name) or self._read().get(name)
        if master is None:
            raise Invalid(f"The master key in {self.path} is not this ledger's. Put back the one that is.")
        return unseal(master, wrapped[KEY_ID_BYTES:], place)

    def __len__(self) -> int:
        return len(self._read())

    def add(self) -> None:
        self._write([new_key(), *(self._read().values() if self.path.exists() else ())])

    def keep_only(self, wrapped: Iterable[bytes]) -> None:
        """Forget each key that wraps none of these."""
        used = {key[:KEY_ID_BYTES] for key in wrapped}
        self._write([key for name, key in self._read().items() if name in used])

    def _write(self, keys: list[bytes]) -> None:
        write_durably(self.path, "".join(f"{key.hex()}\n" for key in keys).encode())

    def _read(self) -> dict[bytes, bytes]:
        try:
            keys = [bytes.fromhex(line) for line in self.path.read_text().split()]
        except FileNotFoundError:
            raise Invalid(f"The master key {self.path} is missing. Put it back: the ledger needs it.") from None
        except ValueError:
            keys = []
        if {len(key) for key in keys} != {KEY_BYTES}:
            raise Invalid(f"The master key {self.path} is damaged: each line must be 64 hexadecimal digits.")
        self._keys = {hashlib.sha256(key).digest()[:KEY_ID_BYTES]: key for key in keys}
        return self._keys
