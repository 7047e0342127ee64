"""What goes into an ingestion, and what comes out for each document."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, Base64Bytes, BeforeValidator, Field

from rescind import limits
from rescind.filters import Scalar
from rescind.formats import records
from rescind.resources.revocation import Subject
from rescind.values import Value


def _short(value: Any) -> Any:
    if len(str(value)) > limits.METADATA_CHARACTERS:
        raise ValueError(f"a value can have {limits.METADATA_CHARACTERS} characters at most")
    return value


def _listed(value: Any) -> Any:
    return records.subjects(value)


Line = Annotated[str, Field(max_length=2000, coerce_numbers_to_str=True)]
Fields = Annotated[
    dict[
        Annotated[str, Field(max_length=limits.METADATA_NAME)], Annotated[Scalar | list[Scalar], AfterValidator(_short)]
    ],
    Field(max_length=limits.METADATA_FIELDS),
]
Subjects = Annotated[list[Subject], Field(max_length=limits.SUBJECTS)]


class About(Value):
    """What a request, a sidecar or a record says of a document."""

    id: Line | None = None
    title: Line | None = None
    url: Line | None = None
    license: Line | None = Field(None, validation_alias=AliasChoices("license", "licence"))
    subjects: Annotated[Subjects, BeforeValidator(_listed)] = []
    metadata: Fields = {}


class Upload(About):
    filename: str = Field(min_length=1, max_length=1024)
    content: Annotated[Base64Bytes, Field(repr=False)]
    origin: str | None = Field(None, max_length=4096)
    """Where the file came from; its name by default. Other content from the same origin is a new version."""
    encoding: str | None = Field(None, max_length=40)
    sidecar: Base64Bytes | None = Field(None, repr=False)


class Ingested(Value):
    filename: str
    record: str | None = None
    """Its place in the file."""
    result: Literal["added", "replaced", "unchanged", "failed"]
    document: str | None = None
    chunks: int = 0
    error: str | None = None
    code: str | None = None
    notes: list[str] | None = None


class Estimate(Value):
    documents: int = 0
    chunks: int = 0
    seconds: float = 0
    index_bytes: int = 0
    failed: list[Ingested] = []
