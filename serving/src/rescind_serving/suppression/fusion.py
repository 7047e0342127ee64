"""Layers of successive requests as one, in closed form.

With G the Gram matrix of a request's inputs, the fused weights are (Σ Wᵢ Gᵢ)(Σ Gᵢ + ridge)⁻¹: those that act most
like each layer on its own inputs. A new layer starts from the fused W, as W + D, so this comes to
W + D G (S + G + ridge)⁻¹, where S is the sum of the earlier Gram matrices. Only W and S are kept.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor

RIDGE = 0.01
"""Of the mean eigenvalue."""
POWER_STEPS = 6


class Factors(NamedTuple):
    """Weights of low rank: `up @ down`."""

    down: Tensor
    up: Tensor

    def joined(self, other: Self | None) -> Self:
        if other is None:
            return self
        return type(self)(torch.cat([self.down, other.down]), torch.cat([self.up, other.up], 1))


class Fusion:
    """For one linear layer of the model."""

    def __init__(self, forgotten: Tensor, retained: Tensor, earlier: Tensor | None) -> None:
        self._forgotten, self._own, self._earlier = forgotten, forgotten + retained, earlier
        self.statistics = self._own if earlier is None else self._own + earlier
        ridge = torch.eye(len(forgotten), device=forgotten.device) * (RIDGE * self._own.diagonal().median() + 1e-12)
        self._root: Tensor = torch.linalg.cholesky((self.statistics + ridge).double()).float()
        self._damping = self._whitened(torch.cholesky_solve(self._own, self._root).T)

    def directions(self, rank: int, lots: torch.Generator) -> Tensor:
        """Those in which the forgotten inputs stand out most from all others, each with an output of length 1 on them.

        They are rows in whitened coordinates, where a step of any direction disturbs the other inputs as much.
        """
        found = torch.randn(len(self._root), 4 * rank, generator=lots).to(self._root.device)
        for _ in range(POWER_STEPS):
            found = torch.linalg.qr(self._whitened(self._forgotten @ self._unwhitened(found))).Q
        plain = self._unwhitened(found)
        sizes, turns = torch.linalg.eigh(plain.T @ self._forgotten @ plain)
        best: Tensor = (found @ turns / sizes.clamp_min(1e-6).sqrt())[:, -rank:].T
        return best.contiguous()

    def damped(self, directions: Tensor) -> Tensor:
        """The `down` of a new layer that reads these, as it is once fused."""
        return directions @ self._damping

    def cut(self, factors: Factors, rank: int) -> Factors:
        """The weights of that rank which act most like these, on all inputs so far."""
        if len(factors.down) <= rank:
            return factors
        basis, mixing = torch.linalg.qr(factors.up)
        down = mixing @ factors.down
        turns = torch.linalg.eigh(down @ self.statistics @ down.T).eigenvectors[:, -rank:]
        return Factors(turns.T @ down, basis @ turns)

    def overlap(self, first: Factors, second: Factors) -> float:
        """The inner product of their outputs on the earlier requests' inputs."""
        assert self._earlier is not None
        return float(((first.down @ self._earlier @ second.down.T) * (first.up.T @ second.up)).sum())

    def _whitened(self, columns: Tensor) -> Tensor:
        whitened: Tensor = torch.linalg.solve_triangular(self._root, columns, upper=False)
        return whitened

    def _unwhitened(self, columns: Tensor) -> Tensor:
        unwhitened: Tensor = torch.linalg.solve_triangular(self._root.T, columns, upper=True)
        return unwhitened
