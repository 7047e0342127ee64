"""Causal attention over vLLM's paged cache, whose halves are shaped [block, head, token, dimension]."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


@dataclass
class Span:
    """One request's share of a step: its rows in the batch, and how many tokens it has so far."""

    request: int
    rows: slice
    length: int


class Plan:
    """What every layer of one step has in common, worked out once."""

    def __init__(self, starts: list[int], lengths: list[int]) -> None:
        self.spans = [
            Span(request, slice(start, end), lengths[request])
            for request, (start, end) in enumerate(pairwise(starts))
            if end > start
        ]
        self._masks: dict[tuple[int, int], Tensor] = {}

    def mask(self, span: Span, window: int) -> Tensor:
        if (span.request, window) not in self._masks:
            queries = torch.arange(span.length - (span.rows.stop - span.rows.start), span.length)
            distance = queries[:, None] - torch.arange(span.length)
            visible = (distance >= 0) & (distance < (window if window > 0 else span.length))
            self._masks[span.request, window] = torch.where(visible, 0.0, -torch.inf)
        return self._masks[span.request, window]


def get_scheduler_metadata(
    requests: int, heads: int, kv_heads: int, size: int, lengths: Tensor, dtype: torch.dtype, starts: Tensor, *_: Any
) -> Plan:
    return Plan(starts[: requests + 1].tolist(), lengths.tolist())


def cpu_attn_reshape_and_cache(
    key: Tensor, value: Tensor, keys: Tensor, values: Tensor, slots: Tensor, *_: Any
) -> None:
    rows = (slots.numpy() >= 0).nonzero()[0]
    block, offset = map(torch.from_numpy, divmod(slots.numpy()[rows], keys.shape[2]))
    if len(rows) != len(key):
        key, value = key[rows], value[rows]
    keys[block, :, offset] = key
    values[block, :, offset] = value


def cpu_attention_with_kv_cache(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    output: Tensor,
    starts: Tensor,
    lengths: Tensor,
    scale: float,
    causal: bool,
    alibi: Tensor | None,
    window: int,
    block_table: Tensor,
    softcap: float,
    plan: Plan,
    sinks: Tensor | None,
    *_: Any,
) -> None:
    if not causal or alibi is not None or softcap or sinks is not None:
        raise ValueError("This model needs a GPU: on a CPU, ALiBi, soft caps and attention sinks are not supported.")
    _blocks, heads, block_size, size = keys.shape
    for span in plan.spans:
        blocks = block_table[span.request, : -(-span.length // block_size)].tolist()
        key, value = (torch.cat([half[b] for b in blocks], 1)[None, :, : span.length] for half in (keys, values))
        rows = query[span.rows]
        windowed = 0 < window < span.length
        if len(rows) == 1 and not windowed:
            # The query heads that share a key head see the same tokens, so they can pose as one head's rows.
            result = scaled_dot_product_attention(rows.view(1, heads, -1, size), key, value, scale=scale)
            output[span.rows] = result.reshape(rows.shape)
        else:
            whole = len(rows) == span.length and not windowed
            mask = None if whole else plan.mask(span, window)
            result = scaled_dot_product_attention(
                rows.transpose(0, 1)[None], key, value, mask, is_causal=whole, scale=scale, enable_gqa=True
            )
            output[span.rows] = result[0].transpose(0, 1)


OPS = (get_scheduler_metadata, cpu_attn_reshape_and_cache, cpu_attention_with_kv_cache)
