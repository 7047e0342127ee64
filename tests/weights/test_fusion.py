"""The closed form in which unlearning layers fuse, and the cut to their rank."""

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from rescind_serving.suppression import fusion
from rescind_serving.suppression.fusion import Factors, Fusion

INPUTS, OUTPUTS = 12, 7


def dense(factors):
    return factors.up @ factors.down


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(2, 5))
def test_statistics_alone_give_the_least_squares_fit_to_every_layer_on_its_own_inputs(seed, requests):
    lots = torch.Generator().manual_seed(seed)
    fused, statistics, seen, wanted, ridge = None, None, [], [], fusion.RIDGE
    for _ in range(requests):
        forgotten, retained = torch.randn(2, 40, INPUTS, generator=lots) * (torch.rand(INPUTS, generator=lots) + 0.5)
        fusion.RIDGE = 1e-9
        try:
            step = Fusion(forgotten.T @ forgotten, retained.T @ retained, statistics)
        finally:
            fusion.RIDGE = ridge
        directions, up = step.directions(2, lots), torch.randn(OUTPUTS, 2, generator=lots)
        own = up @ step._unwhitened(directions.T).T + (dense(fused) if fused else 0)
        fused, statistics = Factors(step.damped(directions), up).joined(fused), step.statistics
        seen.append(torch.cat([forgotten, retained]))
        wanted.append(seen[-1] @ own.T)

    inputs = torch.cat(seen)
    assert torch.allclose(dense(fused), torch.linalg.lstsq(inputs, torch.cat(wanted)).solution.T, atol=1e-4)
    outputs = inputs @ dense(fused).T
    lost = torch.linalg.norm(outputs - inputs @ dense(step.cut(fused, 3)).T)
    assert torch.isclose(lost, torch.linalg.svdvals(outputs)[3:].norm(), rtol=1e-2)
