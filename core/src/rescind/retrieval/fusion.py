"""One ranking from the dense one and BM25's."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TypeVar

K = TypeVar("K", bound=Hashable)


def fuse(rankings: Sequence[Sequence[tuple[K, float]]], limit: int) -> list[tuple[K, float]]:
    """Average the scores, each scaled to between 0 and 1 within its own ranking.

    A ranking that was cut at `limit` is scaled from its last score, the most that an unlisted passage can have.
    """
    fused: dict[K, float] = defaultdict(float)
    for ranking in filter(None, rankings):
        scores = [score for _, score in ranking]
        floor = min(scores) if len(scores) >= limit else min(0.0, *scores)
        spread = max(scores) - floor
        for key, score in ranking:
            fused[key] += ((score - floor) / spread if spread else 1.0) / len(rankings)
    return sorted(fused.items(), key=lambda item: -item[1])
