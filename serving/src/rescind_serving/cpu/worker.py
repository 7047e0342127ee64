"""vLLM's CPU worker, with each weight matrix laid out once for oneDNN instead of at every product."""

import os
from collections.abc import Callable
from typing import Any

import torch
from vllm.model_executor.layers.linear import LinearBase
from vllm.v1.worker.cpu_worker import CPUWorker

Linear = Callable[[torch.Tensor, torch.Tensor, torch.Tensor | None], torch.Tensor]

# Generation fills every core. The gateway and the fence must still get one at once.
NICENESS = 10


class PackingWorker(CPUWorker):
    def load_model(self, *args: Any, **kwargs: Any) -> None:
        super().load_model(*args, **kwargs)
        for layer in self.model_runner.model.modules():
            if hasattr(layer, "cpu_linear"):
                layer.cpu_linear = packed(layer.weight.detach())
                if isinstance(layer, LinearBase):  # an output head may share its matrix with the embedding
                    layer.weight = torch.nn.Parameter(layer.weight.new_empty(0), requires_grad=False)
        for thread in os.listdir("/proc/self/task"):
            os.setpriority(os.PRIO_PROCESS, int(thread), max(NICENESS, os.nice(0)))


def packed(weight: torch.Tensor) -> Linear:
    matrix = torch.ops.mkldnn._reorder_linear_weight(weight, 32)
    product = torch.ops.mkldnn._linear_pointwise.default
    return lambda rows, _, bias: product(rows, matrix, bias, "none", [], "")
