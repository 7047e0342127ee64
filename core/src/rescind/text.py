"""Text as people save it."""

import unicodedata

from charset_normalizer import from_bytes

from rescind.errors import Invalid

# Single-byte encodings cannot be told apart with any certainty, so only the one that Windows writes is on offer.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
SUFFIXES = (".txt", ".text", ".md", ".markdown")


def decode(data: bytes) -> str:
    match = from_bytes(data, cp_isolation=ENCODINGS).best()
    if match is None:
        raise Invalid("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8")
    return unicodedata.normalize("NFC", "\n".join(str(match).replace("\0", "").replace("\ufeff", "").splitlines()))
