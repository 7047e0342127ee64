"""LoRA for a batch with several adapters. vLLM's own CPU code copies an adapter's matrices once for every token."""

from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from vllm.lora.punica_wrapper.punica_cpu import PunicaWrapperCPU


class Runs(PunicaWrapperCPU):
    def update_metadata(self, *args: Any, **kwargs: Any) -> None:
        super().update_metadata(*args, **kwargs)
        self._runs, start = [], 0
        for slot, tokens in groupby(self.token_lora_indices.tolist()):
            end = start + len([*tokens])
            self._runs += [(slot, slice(start, end))] if slot >= 0 else []
            start = end

    def add_lora_linear(
        self, y: Tensor, x: Tensor, downs: Any, ups: Any, scale: float, sizes: tuple[int, ...], **_: Any
    ) -> None:
        if self._runs:
            for down, up, output in zip(downs, ups, y.split(sizes, 1), strict=True):
                for slot, rows in self._runs:
                    output[rows].addmm_(torch.mm(x[rows], down[slot, 0].T), up[slot, 0].T, alpha=scale)
