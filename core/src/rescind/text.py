"""Text as people save it."""

import re
import unicodedata

from charset_normalizer import from_bytes

from rescind.errors import Invalid

UNICODE = ["utf_8", "utf_16", "utf_32"]
# What Windows writes in the West and in Japan. With any more to choose from, short texts are often misread.
WINDOWS = ["cp1252", "cp932"]
UNKNOWN_ENCODING = "unknown_encoding"
SURROGATES = re.compile("[\ud800-\udfff]")


def decode(data: bytes, encoding: str | None = None, may_guess: bool = True) -> tuple[str, str]:
    """The text, and the encoding that it was in."""
    try:
        if encoding:
            return clean(data.decode(encoding)), encoding
    except (UnicodeError, LookupError):
        raise Invalid(f'it cannot be read as "{encoding}"') from None
    for among in (UNICODE, WINDOWS) if may_guess else (UNICODE,):
        if (match := from_bytes(data, cp_isolation=among).best()) is not None:
            return clean(str(match)), match.encoding
    raise Invalid("its encoding is not UTF-8 or UTF-16, and cannot be told. Save it as UTF-8", UNKNOWN_ENCODING)


def exactly(data: bytes) -> str:
    """For files that name people or targets, where no guess is good enough."""
    return decode(data, may_guess=False)[0]


def clean(text: str) -> str:
    lines = SURROGATES.sub("\ufffd", text).replace("\0", "").replace("\ufeff", "").splitlines()
    return unicodedata.normalize("NFC", "\n".join(lines))
