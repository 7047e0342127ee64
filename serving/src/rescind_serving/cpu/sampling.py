"""Choosing the next token. Each row of logits belongs to the request whose state is in `slots[row]`."""

import numpy as np
import torch
from torch import Tensor


def gumbel_sample_cpu(
    logits: Tensor, slots: Tensor, temperatures: Tensor, seeds: Tensor, positions: Tensor, scale: bool, *_: bool
) -> Tensor:
    """The noise depends on the request's seed and position alone, so its neighbours in a batch change nothing."""
    chosen = []
    for scores, slot, position in zip(logits.numpy(), slots.tolist(), positions.tolist(), strict=False):
        temperature = temperatures[slot].item() if slot >= 0 else 0
        if temperature:
            noise = np.random.default_rng([int(seeds[slot]) % 2**64, position]).gumbel(size=len(scores))
            scores = (scores / temperature if scale else scores) + noise
        chosen.append(scores.argmax())
    return torch.tensor(chosen, dtype=torch.int64)


def apply_logit_bias_cpu(
    logits: Tensor,
    slots: Tensor,
    positions: Tensor,
    allowed_counts: Tensor,
    allowed: Tensor,
    bias_counts: Tensor,
    biased: Tensor,
    biases: Tensor,
    minimum_lengths: Tensor,
    stop_counts: Tensor,
    restorable: Tensor,
    stops: Tensor,
    restore: bool,
) -> None:
    for scores, slot, position in zip(logits.numpy(), slots.tolist(), positions.tolist(), strict=False):
        if allowed_counts[slot]:
            banned = np.ones(len(scores), dtype=bool)
            banned[allowed[slot, : allowed_counts[slot]].numpy()] = False
            scores[banned] = -np.inf
        scores[biased[slot, : bias_counts[slot]].numpy()] += biases[slot, : bias_counts[slot]].numpy()
        if position + 1 < minimum_lengths[slot]:
            early = stops[slot, : stop_counts[slot]].numpy()
            before = scores[early]
            scores[early] = -np.inf
            if restore and restorable[slot] and scores.max() == -np.inf:
                scores[early] = before


OPS = (gumbel_sample_cpu, apply_logit_bias_cpu)
