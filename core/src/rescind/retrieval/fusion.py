"""One ranking from the dense one and BM25's."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

RERANKER_SHARE = 0.4


def fuse[K: Hashable](rankings: Sequence[tuple[Sequence[tuple[K, float]], float]], limit: int) -> list[tuple[K, float]]:
    """Add up the scores, each scaled to between 0 and the weight of its ranking.

    A ranking that was cut at `limit` is scaled from its last score, the most that an unlisted passage can have.
    """
    fused: dict[K, float] = defaultdict(float)
    for ranking, weight in (one for one in rankings if one[0]):
        scores = [score for _, score in ranking]
        floor = min(scores) if len(scores) >= limit else min(0.0, *scores)
        spread = max(scores) - floor
        for key, score in ranking:
            fused[key] += ((score - floor) / spread if spread else 1.0) * weight
    return sorted(fused.items(), key=lambda item: -item[1])


def blend(fused: Sequence[float], judged: Sequence[float]) -> list[float]:
    """A cross-encoder's scores for the first candidates, mixed in: it does better with the two rankings than alone."""
    low, spread = min(judged), max(judged) - min(judged) or 1
    scaled = [(score - low) / spread for score in judged] + [0.0] * (len(fused) - len(judged))
    return [(1 - RERANKER_SHARE) * ours + RERANKER_SHARE * theirs for ours, theirs in zip(fused, scaled, strict=True)]
