"""What goes into an ingestion, and what comes out for each file."""

from typing import Annotated, Literal

from pydantic import Base64Bytes, Field

from rescind import limits
from rescind.resources.revocation import Subject
from rescind.values import Value


class Upload(Value):
    filename: str = Field(min_length=1, max_length=1024)
    content: Annotated[Base64Bytes, Field(repr=False)]
    origin: str | None = Field(None, max_length=4096)
    """Where the file came from; its name by default. Other content from the same origin is a new version."""
    subjects: list[Subject] = Field([], max_length=limits.SUBJECTS)


class Ingested(Value):
    filename: str
    result: Literal["added", "replaced", "unchanged", "failed"]
    document: str | None = None
    chunks: int = 0
    error: str | None = None
    code: str | None = None
