"""What a layer is taught: to leave its teacher on the text to forget, and to stay with it on the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

BETA = 2.0
DEEPEST = 8.0
"""Nats. Without a floor for each token, a few would fall very far and leave the rest as they were."""
CERTAIN = 1e-6
NEARNESS = 8.0


@dataclass(frozen=True)
class Compared:
    """One lesson's log probabilities, the student's beside its teacher's."""

    own: Tensor
    teachers: Tensor
    everything: Tensor
    teachers_everything: Callable[[], Tensor]

    @cached_property
    def divergence(self) -> Tensor:
        """Kullback and Leibler's, from the teacher."""
        teachers = self.teachers_everything()
        return torch.nn.functional.kl_div(self.everything, teachers, reduction="batchmean", log_target=True)


@dataclass(frozen=True)
class Loss:
    forgotten: Callable[[Compared], Tensor]
    retained: Callable[[Compared], Tensor] | None


def _preference(one: Compared) -> Tensor:
    """NPO's weight, on the mean over tokens so that length does not decide how far a record falls.

    It is applied to the log odds. The log probability of a token that is known by heart has almost no gradient.
    """
    fallen = one.own - one.teachers
    others = (CERTAIN - one.own.expm1()).log()
    odds = torch.where(fallen > -DEEPEST, one.own - others, 0)
    return 2 * torch.sigmoid(BETA * fallen.mean().detach()) * odds.mean()


LOSSES = {
    "NPO": Loss(_preference, lambda one: NEARNESS * one.divergence),
    "EUL": Loss(lambda one: 0.2 * one.own.mean() - one.divergence, lambda one: 0.8 * one.divergence - one.own.mean()),
}
