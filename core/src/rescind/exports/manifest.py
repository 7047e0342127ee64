"""What an administrator asks of an export, and what its signed manifest says."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from rescind.values import Name, Value

TYPE = "https://rescind.dev/export/v1"
MANIFEST, ATTRIBUTION, CARD = "manifest.json", "ATTRIBUTION.txt", "README.md"


class Examples(Value):
    good: list[Name] = Field(min_length=1)
    poor: list[Name] = Field(min_length=1)
    least: float = Field(0.5, gt=0, lt=1)


class Order(Value):
    name: Name
    format: Literal["parquet", "jsonl"] = "parquet"
    up_to: Name | None = None
    sources: list[Name] | None = None
    deduplicate: bool = True
    without: list[Annotated[str, Field(max_length=200)]] = Field([], max_length=10_000)
    quality: Examples | None = None


class Stage(Value):
    removes: str
    removed: int
    left: int


class Shard(Value):
    file: str
    documents: list[str]
    """In the order of its rows."""


class Manifest(Value):
    name: str
    installation: str
    finished: datetime
    tiers: list[str]
    sources: dict[str, str]
    """Each with its licence."""
    considered: int
    funnel: list[Stage]
    repeated_paragraphs: int
    characters: int
    extractors: dict[str, int]
    """How many documents each read."""
    thresholds: dict[str, str | float | list[str]]
    shards: list[Shard]

    def funnel_lines(self) -> list[str]:
        lines = [f"{self.considered:>12,}  documents"]
        lines += [f"{one.left:>12,}  without {one.removed:,} {one.removes}" for one in self.funnel]
        return [*lines, f"Repeated paragraphs cut from the rest: {self.repeated_paragraphs:,}."]
