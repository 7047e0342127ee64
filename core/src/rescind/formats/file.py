"""What every reader takes and gives."""

import platform
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import IO, Any

from rescind import limits, text
from rescind.errors import TooLarge


@dataclass
class File:
    name: str
    stream: IO[bytes]
    encoding: str | None = None
    is_whole: bool = False
    """Rows that would be documents of their own stay one document."""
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

    def decoded(self, data: bytes) -> str:
        decoded, encoding = text.decode(data, self.encoding)
        self.settings.append(f"encoding={encoding}")
        if not self.encoding and not encoding.startswith(("utf", "ascii")):
            self.notes.append(f"it is not Unicode, and was read as {encoding}. If that is wrong, name its encoding")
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


@cache
def tool(*distributions: str) -> str:
    named = [f"{name} {version(name)}" for name in distributions] or [f"Python {platform.python_version()}"]
    return ", ".join([*named, f"rescind {version('rescind')}"])
