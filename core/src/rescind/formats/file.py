"""What every reader takes and gives."""

import platform
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import IO, Any

import webencodings

from rescind import limits, text
from rescind.errors import TooLarge


@dataclass
class File:
    name: str
    stream: IO[bytes]
    encoding: str | None = None
    settings: list[str] = field(default_factory=list)
    """What the reader chose, for the record."""
    notes: list[str] = field(default_factory=list)
    """What whoever sent the file should know."""

    def data(self) -> bytes:
        data = self.stream.read(limits.FILE_BYTES + 1)
        if len(data) > limits.FILE_BYTES:
            raise TooLarge(limits.FILE_TOO_LARGE)
        return data

    def text(self) -> str:
        return self.decoded(self.data())

    def decoded(self, data: bytes, label: str | None = None) -> str:
        """`label` is the charset that a page or an e-mail declares, which means what it does to a browser."""
        named = webencodings.lookup(label or "")
        declared = named.codec_info.name.replace("-", "_") if named and not named.name.startswith("utf") else None
        is_escaped = declared is not None and declared.startswith("iso2022")  # and so looks like ASCII
        decoded, encoding = text.decode(data, declared if is_escaped else self.encoding, declared)
        self.settings.append(f"encoding={encoding}")
        if encoding not in (self.encoding, declared) and not encoding.startswith(("utf", "ascii")):
            self.notes.append(f"it is not Unicode, and was read as {encoding}. If that is wrong, save it as UTF-8")
        return decoded


@dataclass
class Parsed:
    """One document: a whole file, or one of its records."""

    pages: list[str]
    is_paged: bool = False
    """Whether a citation can name the page."""
    title: str | None = None
    place: str | None = None
    """Of a record, such as "row 7"."""
    about: dict[str, Any] = field(default_factory=dict)
    """What a record says of itself."""
    error: str | None = None
    turns: tuple[tuple[str, str], ...] = ()
    """The roles and contents, if it is a conversation."""


@cache
def tool(*distributions: str) -> str:
    named = [f"{name} {version(name)}" for name in distributions] or [f"Python {platform.python_version()}"]
    return ", ".join([*named, f"rescind {version('rescind')}"])
