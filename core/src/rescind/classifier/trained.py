"""A classifier with its examples' counts of words, from which it can be repaired without reading them again."""

import io
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rescind.classifier import logistic
from rescind.classifier.logistic import Counts, Floats, Objective
from rescind.findings import Repaired

HELD_OUT = 10
"""One example in this many."""
LEAST_EXAMPLES = 20
"""Of each kind."""


@dataclass(frozen=True)
class Classifier:
    versions: NDArray[np.int64]
    counts: Counts
    labels: NDArray[np.bool_]
    weights: Floats

    @classmethod
    def fitted(cls, good: dict[int, Counts], poor: dict[int, Counts]) -> Self:
        labels = np.repeat([True, False], [len(good), len(poor)])
        counts = np.array([*good.values(), *poor.values()])
        untrained = cls(np.array([*good, *poor], np.int64), counts, labels, np.zeros(0))
        return replace(untrained, weights=untrained.objective().fitted().weights)

    @classmethod
    def load(cls, data: bytes) -> Self:
        return cls(**np.load(io.BytesIO(data)))

    def dump(self) -> bytes:
        np.savez(file := io.BytesIO(), **vars(self))
        return file.getvalue()

    @property
    def held_out(self) -> NDArray[np.bool_]:
        """By their ids, which are random, so that a retrain on fewer holds out the same ones."""
        return np.asarray(self.versions % HELD_OUT == 0)

    def objective(self) -> Objective:
        return Objective(logistic.features(self.counts[~self.held_out]), self.labels[~self.held_out])

    def score(self, text: str) -> float:
        return float(logistic.chances(logistic.features(logistic.counts(text)[None]), self.weights)[0])

    def accuracy(self) -> float | None:
        """On the examples that are held out, with both kinds counting alike."""
        labels = self.labels[self.held_out]
        is_right = (logistic.features(self.counts[self.held_out]) @ self.weights > 0) == labels
        if labels.all() or not labels.any():
            return None
        return round(float(is_right[labels].mean() + is_right[~labels].mean()) / 2, 4)

    def without(self, doomed: Collection[int]) -> tuple[Classifier | None, Repaired]:
        """None if too few examples are left."""
        is_kept = ~np.isin(self.versions, np.fromiter(doomed, np.int64))
        rest = replace(self, **{one.name: getattr(self, one.name)[is_kept] for one in fields(self)[:-1]})
        said = Repaired(method="Deleted", removed=int((~is_kept).sum()), kept=int(is_kept.sum()))
        learned = rest.labels[~rest.held_out]
        if min(rest.labels.sum(), (~rest.labels).sum()) < LEAST_EXAMPLES or learned.all() or not learned.any():
            return None, said
        objective = rest.objective()
        solution = repair = objective.repaired(self.weights)
        if not repair.bound <= logistic.TOLERANCE:
            solution = objective.fitted()
        repaired = replace(rest, weights=solution.weights)
        found = {
            "method": "Repaired" if solution is repair else "Retrained",
            "steps": solution.steps,
            "bound": solution.bound,
            "moved": float(np.linalg.norm(solution.weights - self.weights)),
            "influence": repair.first_step,
            "accuracy_before": rest.accuracy(),
            "accuracy_after": repaired.accuracy(),
        }
        return repaired, said.model_copy(update=found)
