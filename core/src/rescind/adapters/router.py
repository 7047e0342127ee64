"""The choice of one shard for a request: that of the learned record which shares the most telling words with it.

A word tells as much as it is rare among shards. So a name counts in full, however many records of one shard have it.
"""

from collections.abc import Sequence

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from rescind.adapters.planning import Shard
from rescind.index import terms

EARLIER_TURNS = 0.5


def build(shards: Sequence[Shard]) -> bytes:
    """BM25 postings. The terms are not keyed, so that two installations make the same bytes: seal them."""
    learned = [(number, example) for number, shard in enumerate(shards) for example in shard.learned]
    vectors = [terms.weighted(example.text) for _, example in learned if len(shards) > 1]
    ids = np.array([id for vector in vectors for id in vector.ids], np.uint32)
    order = np.argsort(ids, kind="stable")
    return safetensors.numpy.save(
        {
            "terms": ids[order],
            "weights": np.array([weight for vector in vectors for weight in vector.weights], np.float32)[order],
            "records": np.repeat(np.arange(len(vectors), dtype=np.uint32), [len(one.ids) for one in vectors])[order],
            "shards": np.array([number for number, _ in learned[: len(vectors)]], np.uint16),
        }
    )


class Router:
    def __init__(self, data: bytes) -> None:
        self._arrays = safetensors.numpy.load(data)

    def shard(self, question: str, earlier: str = "") -> int:
        shards = self._arrays["shards"]
        if not len(shards):
            return 0
        return int(shards[(self._scores(question) + EARLIER_TURNS * self._scores(earlier)).argmax()])

    def _scores(self, text: str) -> NDArray[np.float64]:
        arrays, asked = self._arrays, np.array(sorted(terms.stems(text)), np.uint32)
        scores, shards = np.zeros(len(arrays["shards"])), int(arrays["shards"][-1]) + 1
        for start, end in zip(*(arrays["terms"].searchsorted(asked, side) for side in ("left", "right")), strict=True):
            records = arrays["records"][start:end]
            having = np.count_nonzero(np.bincount(arrays["shards"][records]))
            scores[records] += np.log1p((shards - having + 0.5) / (having + 0.5)) * arrays["weights"][start:end]
        return scores
