"""BM25 terms, stemmed by Qdrant and then keyed, so that the index alone does not tell which words a chunk has."""

import re
import unicodedata

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from qdrant_edge import Bm25, Bm25Config, SparseVector

from rescind import sealing
from rescind.index.interface import Terms
from rescind.letters import UNSPACED

AVERAGE_TERMS = 100

_BM25 = Bm25(Bm25Config(k=0.9, b=0.4, avg_len=AVERAGE_TERMS, ascii_folding=True))


class TermCoder:
    def __init__(self, key: bytes) -> None:
        self._cipher = Cipher(algorithms.AES(key), modes.ECB())  # one block for each term: a keyed function of it

    @classmethod
    def of(cls, digest_key: bytes, collection: str) -> TermCoder:
        return cls(bytes.fromhex(sealing.digest(digest_key, "terms", collection)))

    def of_passage(self, text: str) -> Terms:
        return self._keyed(_BM25.embed_document(_spaced(text)))

    def of_query(self, text: str) -> Terms:
        return self._keyed(_BM25.embed_query(_spaced(text)))

    def _keyed(self, plain: SparseVector) -> Terms:
        blocks = np.zeros((len(plain.indices), 4), "<u4")
        blocks[:, 0] = plain.indices
        keyed = np.frombuffer(self._cipher.encryptor().update(blocks.tobytes()), "<u4")[::4]
        ids, first = np.unique(keyed, return_index=True)
        return Terms(ids.tolist(), np.array(plain.values)[first].tolist())


def weighted(text: str) -> Terms:
    """Not keyed, and so never to be stored unsealed."""
    plain = _BM25.embed_document(_spaced(text))
    return Terms(plain.indices, plain.values)


def stems(text: str) -> set[int]:
    """Not keyed, and so never to be stored."""
    return set(_BM25.embed_query(_spaced(text)).indices)


def _spaced(text: str) -> str:
    """In scripts without spaces, each pair of neighbouring characters is a term."""

    def pairs(run: re.Match[str]) -> str:
        return " ".join(["", *(run[0][at : at + 2] for at in range(max(len(run[0]) - 1, 1))), ""])

    return UNSPACED.sub(pairs, unicodedata.normalize("NFKC", text))
