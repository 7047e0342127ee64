"""Text as quotes are matched: letters and digits, without case or accents. And keyed fingerprints of their runs."""

import hashlib
import re
import unicodedata
import zlib
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

GRAM = 32
"""A shorter run is a turn of phrase, and no quote."""
STRIDE = 8
"""One run in this many is kept of a protected work, so any of GRAM + STRIDE - 1 letters has a fingerprint in it."""
PRINT_BYTES = 8

ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
OPEN_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{0,3})?\Z")
PLAIN = str.maketrans(
    {"’": "'", "‘": "'", "“": '"', "”": '"', "‐": "-", "–": "-", "—": "-", "ı": "i", "ł": "l", "ø": "o"}
)
MARKS = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u2060*_`]")
UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
WORD = re.compile(rf"{UNSPACED.pattern[:-1]}|[^\W{UNSPACED.pattern[1:-2]}]+")
"""In scripts without spaces, each character."""


class _Folded(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", chr(code)).casefold()))
        return self[code]


FOLDED = _Folded()


def words(text: str) -> NDArray[np.uint64]:
    """A hash of each."""
    return np.fromiter(map(zlib.crc32, map(str.encode, WORD.findall(text.casefold()))), np.uint64) + 1


def unescaped(text: str) -> str:
    """As it reads inside a JSON string, with every character left in its place."""
    return ESCAPE.sub(lambda match: (chr(int(match[1], 16)) if match[1] else "").ljust(len(match[0])), text)


def of(text: str) -> str:
    return unescaped(text).translate(FOLDED)


def loosely(text: str) -> str:
    """For finding a phrase: without case, accents, emphasis marks or odd spacing."""
    return " ".join(MARKS.sub("", unicodedata.normalize("NFKD", text).casefold().translate(PLAIN)).split())


def printer(key: bytes) -> Callable[[str], bytes]:
    keyed = hashlib.blake2b(key=key, person=b"quote", digest_size=PRINT_BYTES)

    def fingerprint(gram: str) -> bytes:
        own = keyed.copy()
        own.update(gram.encode())
        return own.digest()

    return fingerprint


def fingerprints(key: bytes, text: str) -> bytes:
    """Sorted, so that they do not tell the order of the text."""
    letters, fingerprint = of(text), printer(key)
    return b"".join(sorted({fingerprint(letters[at : at + GRAM]) for at in range(0, len(letters) - GRAM + 1, STRIDE)}))
