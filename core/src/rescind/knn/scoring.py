"""The loss on a text, with and without each kind of retrieval. These are sums, so that a caller can add up texts."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rescind.generation import Found
from rescind.resources.model import Knn
from rescind.values import Value

WEIGHTS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.98, 1.0)
COUNTS = (8, 16, 32, 64, 128, 256)
TEMPERATURES = (0.007, 0.01, 0.014, 0.02, 0.028, 0.04, 0.056, 0.08)


class Losses(Value):
    """In nats."""

    context: float
    knn: float | None = None


class Trial(Value):
    settings: Knn
    loss: float


class Scores(Value):
    tokens: int
    bare: float
    losses: Losses
    both: float | None = None
    without: dict[str, Losses] = {}
    """For each Source that was drawn on."""
    trials: list[Trial] = []


def loss(logprobs: NDArray[np.float32], found: Found, settings: Knn) -> float:
    return _mixed(logprobs, _chances(found, settings.k, settings.temperature), settings.lambda_)


def trials(logprobs: NDArray[np.float32], found: Found) -> Iterator[Trial]:
    for count, temperature in itertools.product(COUNTS, TEMPERATURES):
        chances = _chances(found, count, temperature)
        for weight in WEIGHTS:
            settings = Knn.model_validate({"lambda": weight, "k": count, "temperature": temperature})
            yield Trial(settings=settings, loss=_mixed(logprobs, chances, weight))


def _chances(found: Found, count: int, temperature: float) -> NDArray[np.float64]:
    """Of each token by its neighbours alone; not a number where it has none."""
    similarities = found.similarities[:, :count].astype(np.float64)
    with np.errstate(invalid="ignore"):
        weights = np.exp((similarities - similarities[:, :1]) / temperature)
        return np.asarray((weights * found.agrees[:, :count]).sum(1) / weights.sum(1))


def _mixed(logprobs: NDArray[np.float32], chances: NDArray[np.float64], weight: float) -> float:
    own = np.exp(logprobs.astype(np.float64))
    return float(-np.log(weight * own + (1 - weight) * np.where(np.isnan(chances), own, chances)).sum())
