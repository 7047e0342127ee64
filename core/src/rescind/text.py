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


def decode(data: bytes, encoding: str | None = None, declared: str | None = None) -> tuple[str, str]:
    """The text, and the encoding that it was in. What a file has `declared` counts only if it is not Unicode."""
    try:
        if encoding:
            return clean(data.decode(encoding)), encoding
    except UnicodeError, LookupError:
        raise Invalid(f'it cannot be read as "{encoding}"') from None
    return _first(data, UNICODE, [declared] if declared else WINDOWS)


def exactly(data: bytes) -> str:
    """For files that name people or targets, where no guess is good enough."""
    return _first(data, UNICODE)[0]


def clean(text: str) -> str:
    text = SURROGATES.sub("\ufffd", text).replace("\0", "").replace("\ufeff", "")
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n"))


def _first(data: bytes, *groups: list[str]) -> tuple[str, str]:
    """Odd text speaks against an encoding only where there is another to choose."""
    for encodings in groups:
        if (
            match := from_bytes(data, cp_isolation=encodings, threshold=0.2 if encodings[1:] else 100).best()
        ) is not None:
            return clean(str(match)), match.encoding
    raise Invalid("its encoding is not UTF-8 or UTF-16, and cannot be told. Save it as UTF-8", UNKNOWN_ENCODING)
