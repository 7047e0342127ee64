"""A regularised logistic model on hashed words, fitted and repaired by Newton's method.

The objective is PENALTY-strongly convex, so weights at which its gradient has length g lie within g / PENALTY of the
optimum. That bound needs no trust in how they were found.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rescind import letters

FEATURES = 1024
PENALTY = 1e-4
TOLERANCE = 5e-7
"""So any two that pass are within 1e-6 of each other."""
ROUNDING = 1e-14
"""More than the error in a computed gradient, whose terms have weights that sum to 1."""
MOST_STEPS, REPAIR_STEPS = 100, 25
SAMPLED = 16_384
"""Rows for a repair's Hessian. It decides only how soon the steps end."""
BLOCK = 2048
LOGS = np.log1p(np.arange(256, dtype=np.float64))

Floats = NDArray[np.floating]
Counts = NDArray[np.uint8]


def counts(text: str) -> Counts:
    found = np.bincount((letters.words(text) % (FEATURES - 1)).astype(np.intp), minlength=FEATURES - 1)
    return np.minimum(found, 255).astype(np.uint8)


def features(some: Counts) -> Floats:
    """Each row of unit length, with a constant at its end."""
    rows = np.ones((len(some), FEATURES))
    logs = LOGS.take(some)
    np.divide(logs, np.sqrt(np.einsum("ij,ij->i", logs, logs)).clip(1e-9)[:, None], out=rows[:, :-1])
    return rows


def chances(rows: Floats, weights: Floats) -> Floats:
    return np.asarray((1 + np.tanh(rows @ weights / 2)) / 2)


@dataclass(frozen=True)
class Solution:
    weights: Floats
    bound: float
    """On the distance from the optimum."""
    steps: int
    first_step: float = 0.0
    """Its length, which after a removal is the first-order estimate of that removal's influence."""


@dataclass(frozen=True)
class Objective:
    """The mean loss, with both kinds counting alike."""

    rows: Floats
    labels: NDArray[np.bool_]

    def fitted(self) -> Solution:
        solution = self._descend(np.zeros(FEATURES), np.full(len(self.rows), 0.5), MOST_STEPS, None)
        assert solution.bound <= TOLERANCE, "damped steps converge on a strongly convex objective"
        return solution

    def repaired(self, start: Floats) -> Solution:
        """From the optimum of nearly the same rows. Its bound may be too wide."""
        found = chances(self.rows, start)
        return self._descend(start, found, REPAIR_STEPS, np.linalg.inv(self._hessian(found, SAMPLED)))

    def _descend(self, weights: Floats, found: Floats, most: int, inverse: Floats | None) -> Solution:
        """With an inverse, that is kept and corrected by each step, as in BFGS."""
        gradient, steps, first = self._gradient(weights, found), 0, 0.0
        while _bound(gradient) > TOLERANCE and steps < most:
            if inverse is None:
                step = np.linalg.solve(self._hessian(found), gradient)
            else:
                step = (inverse @ gradient.astype(inverse.dtype)).astype(np.float64)
            first, steps = first or float(np.linalg.norm(step)), steps + 1
            while True:  # it is halved while it goes far past the lowest point on its line
                following = self._gradient(weights - step, found := chances(self.rows, weights - step))
                if not following @ step < -(gradient @ step) / 2:
                    break
                step = step / 2
            if inverse is not None:
                _correct(inverse, step, gradient - following)
            weights, gradient = weights - step, following
        return Solution(weights, _bound(gradient), steps, first)

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray(0.5 / np.where(self.labels, self.labels.sum(), (~self.labels).sum()))

    def _gradient(self, weights: Floats, found: Floats) -> Floats:
        return np.asarray((self._shares * (found - self.labels)) @ self.rows + PENALTY * weights)

    def _hessian(self, found: Floats, sampled: int | None = None) -> Floats:
        precision: type[np.floating] = np.float32 if sampled else np.float64
        curvatures, chosen = self._shares * found * (1 - found), np.arange(len(found))
        if sampled and sampled < len(found):  # each as often as its curvature deserves
            ends = np.cumsum(curvatures)
            chosen, times = np.unique(
                ends.searchsorted(np.arange(0.5, sampled) * ends[-1] / sampled), return_counts=True
            )
            curvatures[chosen] = times * ends[-1] / sampled
        total, scaled = PENALTY * np.eye(FEATURES, dtype=precision), np.empty((BLOCK, FEATURES), precision)
        for some in np.split(chosen, range(BLOCK, len(chosen), BLOCK)):
            part = np.multiply(self.rows[some], np.sqrt(curvatures[some])[:, None], out=scaled[: len(some)])
            total += part.T @ part
        return total


def _bound(gradient: Floats) -> float:
    return (float(np.linalg.norm(gradient)) + ROUNDING) / PENALTY


def _correct(inverse: Floats, step: Floats, change: Floats) -> None:
    turned, curvature = inverse @ change.astype(inverse.dtype), step @ change
    side = (step * (1 + change @ turned / curvature) / 2 - turned) / curvature
    inverse += np.stack([side, step], 1, dtype=inverse.dtype) @ np.stack([step, side], dtype=inverse.dtype)
