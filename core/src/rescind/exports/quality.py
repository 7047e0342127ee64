"""The quality classifier: a regularised logistic model on hashed words, fitted by Newton's method."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rescind.exports.repeats import words

FEATURES = 1024
PENALTY = 1e-4
HELD_OUT = 10
"""One example in this many."""
MOST_STEPS = 30

Matrix = NDArray[np.float64]


def features(text: str) -> Matrix:
    """Of unit length, with a constant at the end."""
    counts = np.log1p(np.bincount((words(text) % (FEATURES - 1)).astype(np.intp), minlength=FEATURES - 1))
    return np.append(counts / max(np.linalg.norm(counts), 1e-9), 1)


@dataclass(frozen=True)
class Classifier:
    weights: Matrix
    accuracy: float
    """On the examples that were held out, with both kinds counting alike."""

    @classmethod
    def fitted(cls, good: Matrix, poor: Matrix) -> Self:
        held = [some[::HELD_OUT] for some in (good, poor)]
        good, poor = (np.delete(some, np.s_[::HELD_OUT], 0) for some in (good, poor))
        rows, sizes = np.concatenate([good, poor]), [len(good), len(poor)]
        labels, shares = np.repeat([1.0, 0.0], sizes), np.repeat(0.5 / np.array(sizes), sizes)
        weights = np.zeros(FEATURES)
        for _ in range(MOST_STEPS):
            chances = _chance(rows @ weights)
            gradient = rows.T @ (shares * (chances - labels)) + PENALTY * weights
            if np.linalg.norm(gradient) < 1e-9:
                break
            scaled = rows * np.sqrt(shares * chances * (1 - chances))[:, None]
            weights -= np.linalg.solve(scaled.T @ scaled + PENALTY * np.eye(FEATURES), gradient)
        return cls(weights, float(np.mean(held[0] @ weights > 0) + np.mean(held[1] @ weights <= 0)) / 2)

    def score(self, text: str) -> float:
        return float(_chance(features(text) @ self.weights))


def _chance(logits: Matrix) -> Matrix:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)
