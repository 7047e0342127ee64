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


class Pair(Value):
    """A mean probability, without a layer and with it."""

    before: Estimate
    after: Estimate


class Measures(Value):
    """Of an unlearning layer, on text that its training never saw."""

    steps: int
    utility: Estimate
    """Each retained record's probability, over that under the original model."""
    reworded: Pair | None = None
    paraphrased: int = 0
    """Of the reworded prompts, those in the model's own words."""
    reframed: Pair | None = None
    relearned: Pair | None = None
    """On the second half of each record, with the layer, and after a few steps of learning the first half again."""
    earlier_effect: float | None = None
    """The share of the layer before that each fusion kept, by the statistics, multiplied over all fusions."""


class Suppressed(Value):
    """What was done about one set of base weights."""

    outcome: Literal["Suppressed", "NotMemorised", "OverBudget", "Ineffective", "WouldUndo", "Untrainable", "TimedOut"]
    found_by: Literal["Lineage", "Probes"]
    read: int = 0
    """Passages, chat records and findings."""
    unread: int = 0
    memorised: int = 0
    method: str
    floor: float
    probability: Pair | None = None
    measures: Measures | None = None
    before: str | None = None
    after: str | None = None
    """Keyed digests of the layers."""

    @property
    def is_whole(self) -> bool:
        """Whether all that needed suppressing is."""
        return self.outcome in ("Suppressed", "NotMemorised") and not self.unread


class Repaired(Value):
    """What became of one quality classifier. Distances are Euclidean, between weights."""

    method: Literal["Repaired", "Retrained", "Deleted", "Lost"]
    removed: int = 0
    kept: int = 0
    steps: int = 0
    bound: float | None = None
    moved: float | None = None
    influence: float | None = None
    """How far a first-order estimate says that it would move."""
    accuracy_before: float | None = None
    accuracy_after: float | None = None


class Quality(Value):
    measure: str
    sample: int
    before: float
    after: float
