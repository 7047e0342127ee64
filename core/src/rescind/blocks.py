"""One passage's token keys and values, as the index holds them: sealed together under the document's key."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rescind import sealing

VALUE = np.dtype("<i4")


@dataclass(frozen=True)
class Block:
    keys: NDArray[np.int8]
    values: NDArray[np.int32]
    """The token that came next."""

    def sealed(self, key: bytes, point: int) -> bytes:
        return sealing.seal(key, self.values.astype(VALUE).tobytes() + self.keys.tobytes(), f"tokens {point}")

    @classmethod
    def unsealed(cls, key: bytes, sealed: bytes, point: int, dimensions: int) -> Block:
        data = sealing.unseal(key, sealed, f"tokens {point}")
        count = len(data) // (dimensions + VALUE.itemsize)
        keys = np.frombuffer(data, np.int8, offset=count * VALUE.itemsize).reshape(count, dimensions)
        return cls(keys, np.frombuffer(data, VALUE, count))


def stored_bytes(tokens: int, dimensions: int) -> int:
    """Qdrant's payloads are JSON, so a block is in base64."""
    return tokens * (dimensions + VALUE.itemsize) * 4 // 3
