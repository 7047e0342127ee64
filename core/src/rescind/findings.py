"""What an erasure did and saw. The ledger keeps these until the receipt repeats them."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Self

from rescind.values import Value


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
