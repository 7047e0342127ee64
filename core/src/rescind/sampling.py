"""The statistics of audits: how large a sample must be, and what one shows."""

import math
from collections import Counter
from collections.abc import Iterable
from statistics import NormalDist

from rescind.findings import Rate

HALVINGS = 50


def sample_size(prevalence: float, margin: float, confidence: float) -> int:
    """By the normal approximation, with its quantile rounded up to two decimals as tables give it: 1.96 at 95%."""
    z = math.ceil(NormalDist().inv_cdf((1 + confidence) / 2) * 100) / 100
    return math.ceil(round(z**2 * prevalence * (1 - prevalence) / margin**2, 6))


def rate(count: int, of: int, confidence: float = 0.95) -> Rate:
    """With Clopper and Pearson's interval, which holds for any size of sample."""
    tail = (1 - confidence) / 2
    low, high = _least_share(count, of, tail), 1 - _least_share(of - count, of, tail)
    return Rate(count=count, of=of, low=low, high=high, confidence=confidence)


def richness(sightings: Iterable[int]) -> tuple[int, int]:
    """How many distinct things there are to find, from how often each was seen: the 95% interval of Chao's estimate.

    Where some are far rarer than others, there are more.
    """
    seen = Counter(sightings)
    once, twice, found = seen[1], seen[2] + 1, seen.total()
    if not (unseen := once * (once - 1) / (2 * twice)):
        return found, found
    variance = (
        unseen + once * (2 * once - 1) ** 2 / (4 * twice**2) + once**2 * (twice - 1) * (once - 1) ** 2 / (4 * twice**4)
    )
    spread = math.exp(1.96 * math.sqrt(math.log(1 + variance / unseen**2)))
    return found + math.floor(unseen / spread), found + math.ceil(unseen * spread)


def _least_share(count: int, of: int, tail: float) -> float:
    """That at which this many or more have the tail's probability."""
    low, high = 0.0, count / of if count else 0.0
    for _ in range(HALVINGS if count else 0):
        middle = (low + high) / 2
        low, high = (middle, high) if _at_least(count, of, middle) < tail else (low, middle)
    return low


def _at_least(count: int, of: int, share: float) -> float:
    """The count is above the mean, so the terms only shrink."""
    ways = math.lgamma(of + 1) - math.lgamma(count + 1) - math.lgamma(of - count + 1)
    total = term = math.exp(ways + count * math.log(share) + (of - count) * math.log1p(-share))
    while count < of and term > total * 1e-16:
        term *= (of - count) / (count + 1) * share / (1 - share)
        total, count = total + term, count + 1
    return total
