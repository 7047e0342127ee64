"""Text as people save it."""

import unicodedata

from charset_normalizer import from_bytes

from rescind.errors import Invalid

# Single-byte encodings cannot be told apart with certainty, and a wrong guess would hide a name from every search.
ENCODINGS = ["utf_8", "utf_16", "utf_32"]
UNKNOWN_ENCODING = "unknown_encoding"
SUFFIXES = (".txt", ".text", ".md", ".markdown")


def decode(data: bytes) -> str:
    match = from_bytes(data, cp_isolation=ENCODINGS).best()
    if match is None:
        raise Invalid(
            "its encoding is not UTF-8 or UTF-16, and could only be guessed. Save it as UTF-8", UNKNOWN_ENCODING
        )
    return unicodedata.normalize("NFC", "\n".join(str(match).replace("\0", "").replace("\ufeff", "").splitlines()))
