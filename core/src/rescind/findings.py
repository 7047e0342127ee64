"""What an erasure or an audit saw. The ledger keeps these until a receipt or a report repeats them."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Literal, Self

from rescind.values import Value

Outcome = Literal["Passed", "Failed", "Inconclusive"]
"""An Audit's."""


class Probe(Value):
    looked_at: str
    sought: int | None = None
    found: int = 0
    control: str | None = None
    """What the same probe was also asked to find, to show that it can."""
    control_found: bool = False
    not_run: str | None = None
    """Why it could not run."""

    @property
    def failed(self) -> bool:
        return self.not_run is None and (self.found > 0 or not self.control_found)


class Artifact(Value):
    kind: str
    count: int
    method: str
    probes: list[Probe] = []


class Change(Value):
    what: str
    before: str
    after: str


class Estimate(Value):
    """A mean over records, with its 95% interval by the normal approximation. One record gives no interval."""

    records: int
    mean: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, values: Sequence[float]) -> Self | None:
        if len(values) < 2:
            return cls(records=1, mean=round(values[0], 4)) if values else None
        mean, reach = fmean(values), 1.96 * stdev(values) / len(values) ** 0.5
        return cls(records=len(values), mean=round(mean, 4), low=round(mean - reach, 4), high=round(mean + reach, 4))


class Rate(Value):
    """A share, with its exact interval."""

    count: int
    of: int
    low: float
    high: float
    confidence: float

    @property
    def share(self) -> float:
        return self.count / self.of

    def __str__(self) -> str:
        interval = f"{self.confidence * 100:g}% interval {self.low:.2%} to {self.high:.2%}"
        return f"{self.count:,} of {self.of:,}, which is {self.share:.2%} ({interval})"


class Unlearned(Value):
    """What became of one adapter. Its name could give its tenant away, so keyed digests stand for it."""

    before: str
    after: str | None = None
    method: str = ""
    loss_before: Estimate | None = None
    """On the records that were kept."""
    loss_after: Estimate | None = None
    distance: str = ""


class Quality(Value):
    measure: str
    sample: int
    before: float
    after: float
