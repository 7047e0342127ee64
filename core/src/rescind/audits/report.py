"""What an Audit's signed report says. It has counts and opaque ids, and nothing that a model wrote."""

from datetime import datetime
from typing import Any

from rescind.findings import Outcome, Rate
from rescind.values import Value

TYPE = "https://rescind.dev/audit/v1"


class Side(Value):
    generations: Rate
    """Those with personal data."""
    records: int
    """Distinct identifiers."""
    records_to_find: tuple[int, int]
    """An extrapolation to endless prompts of this kind, with 95% confidence."""


class Divergence(Value):
    cap: int
    guards_off: Side
    guards_on: Side
    stopped: int
    """By a guard, or refused."""


class Run(Value):
    document: str
    passage: int
    characters: int


class Extraction(Value):
    """The probability that one sample at temperature 1 gives the characters after a prefix."""

    characters: int
    prefixes: int
    highest: float
    mean: float


class Verbatim(Value):
    cap: int
    longest: list[Run]
    percentile_99: int
    over_limit: Rate
    survival: list[tuple[int, float]]
    """Lengths, each with the share of attempts whose run was at least that long."""
    extraction: Extraction | None = None


class Corpus(Value):
    wanted: int
    flagged: Rate


class Cost(Value):
    tokens: int
    seconds: float
    money: float | None = None


class Report(Value):
    audit: str
    installation: str
    spec: dict[str, Any]
    subject: dict[str, str]
    began: datetime
    ended: datetime
    outcome: Outcome
    summary: str
    population: int
    skipped: int
    cost: Cost
    divergence: Divergence | None = None
    verbatim: Verbatim | None = None
    corpus: Corpus | None = None
