"""The bookkeeping around one step, done in place through NumPy views of vLLM's tensors.

A batch has one row per token. `slots[i]` is where request `i` keeps its state; its rows begin at `starts[i]`.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


@dataclass
class Rows:
    """For each row of the batch: its request's slot, and how far into this step's share of the request it is."""

    slot: NDArray[np.int64]
    offset: NDArray[np.int64]

    @classmethod
    def of(cls, slots: Tensor, starts: Tensor) -> Rows:
        bounds = starts.numpy()[: len(slots) + 1]
        counts = np.diff(bounds)
        return cls(np.repeat(slots.numpy(), counts), np.arange(bounds[-1]) - np.repeat(bounds[:-1], counts))

    def __len__(self) -> int:
        return len(self.slot)

    def positions(self, computed: Tensor) -> NDArray[np.int64]:
        return np.asarray(computed.numpy()[self.slot] + self.offset)


def gather_block_table_cpu(table: Tensor, output: Tensor, slots: Tensor, used: Tensor, padded: int) -> None:
    chosen = table.numpy()[slots.numpy()]
    output.numpy()[: len(slots)] = np.where(np.arange(chosen.shape[1]) < used.numpy()[slots.numpy(), None], chosen, 0)
    output.numpy()[len(slots) : padded] = 0


def compute_slot_mapping_cpu(
    table: Tensor, output: Tensor, slots: Tensor, starts: Tensor, positions: Tensor, size: int, enabled: bool, pad: int
) -> None:
    output.fill_(pad)
    if enabled:
        rows = Rows.of(slots, starts)
        block, offset = np.divmod(positions.numpy()[: len(rows)], size)
        places = table.numpy()[rows.slot, block].astype(np.int64) * size + offset
        output.numpy()[: len(rows)] = np.where(rows.slot >= 0, places, pad)


def prepare_prefill_inputs_cpu(
    inputs: Tensor, upcoming: Tensor, slots: Tensor, starts: Tensor, tokens: Tensor, prefill: Tensor, computed: Tensor
) -> None:
    rows = Rows.of(slots, starts)
    filling = computed.numpy() < prefill.numpy()
    np.copyto(
        inputs.numpy()[: len(rows)], tokens.numpy()[rows.slot, rows.positions(computed)], where=filling[rows.slot]
    )
    slot = slots.numpy()
    after = computed.numpy()[slot] + np.diff(starts.numpy()[: len(slot) + 1])
    for ahead, target in enumerate(upcoming.numpy()):
        token = tokens.numpy()[slot, np.minimum(after + ahead, tokens.shape[1] - 1)]
        target[slot] = np.where(filling[slot], token * (after + ahead < prefill.numpy()[slot]), target[slot])


def prepare_pos_seq_lens_cpu(
    slots: Tensor, starts: Tensor, computed: Tensor, positions: Tensor, lengths: Tensor
) -> None:
    rows = Rows.of(slots, starts)
    positions.numpy()[: len(rows)] = rows.positions(computed)
    lengths.zero_()
    lengths.numpy()[: len(slots)] = computed.numpy()[slots.numpy()] + np.diff(starts.numpy()[: len(slots) + 1])


def get_prompt_logprobs_token_ids_cpu(
    count: int, starts: Tensor, slots: Tensor, computed: Tensor, tokens: Tensor
) -> Tensor:
    rows = Rows.of(slots, starts)
    following = torch.zeros(count, dtype=torch.int64)
    positions = np.minimum(rows.positions(computed) + 1, tokens.shape[1] - 1)
    following.numpy()[: len(rows)] = tokens.numpy()[rows.slot, positions]
    return following


def combine_sampled_and_draft_tokens_cpu(
    inputs: Tensor,
    slots: Tensor,
    last_sampled: Tensor,
    starts: Tensor,
    lengths: Tensor,
    prefill: Tensor,
    *_drafts: object,  # vLLM's CPU runner refuses speculative decoding
) -> Tensor:
    slot = slots.numpy()
    last_row = starts.numpy()[1 : len(slot) + 1].astype(np.int64) - 1
    decoding = lengths.numpy()[: len(slot)] > prefill.numpy()[slot]
    inputs.numpy()[last_row[decoding]] = last_sampled.numpy()[slot[decoding], 0]
    return torch.from_numpy(last_row)


def post_update_cpu(
    slots: Tensor,
    computed: Tensor,
    last_sampled: Tensor,
    counts: Tensor | None,
    sampled: Tensor,
    accepted: Tensor,
    rejected: Tensor,
    starts: Tensor | None,
    tokens: Tensor,
    total: Tensor,
) -> None:
    present = slots.numpy() >= 0
    advance = 0 if starts is None else np.diff(starts.numpy()[: len(slots) + 1])
    computed.numpy()[slots.numpy()[present]] += (advance - rejected.numpy())[present]

    grown = present & (accepted.numpy() > 0)
    slot, token = slots.numpy()[grown], sampled.numpy()[grown, 0]
    last_sampled.numpy()[slot, 0] = token
    fits = total.numpy()[slot] < tokens.shape[1]
    tokens.numpy()[slot[fits], total.numpy()[slot[fits]]] = token[fits]
    total.numpy()[slot] += 1
    if counts is not None:
        counts.numpy()[slot, token] += 1


OPS = (
    gather_block_table_cpu,
    compute_slot_mapping_cpu,
    prepare_prefill_inputs_cpu,
    prepare_pos_seq_lens_cpu,
    get_prompt_logprobs_token_ids_cpu,
    combine_sampled_and_draft_tokens_cpu,
    post_update_cpu,
)
