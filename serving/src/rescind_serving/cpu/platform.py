"""The platform that vLLM loads in place of its compiled CPU backend."""

from typing import TYPE_CHECKING

import torch
from vllm.platforms import CpuArchEnum
from vllm.platforms.cpu import CpuPlatform

from rescind_serving.cpu import attention, batch, sampling

if TYPE_CHECKING:  # vLLM loads this module while it is importing its own configuration
    from vllm.config import VllmConfig


class TorchPlatform(CpuPlatform):
    @classmethod
    def get_cpu_architecture(cls) -> CpuArchEnum:
        # On x86 vLLM insists on Triton's CPU build; elsewhere it has a model runner that needs none.
        return CpuArchEnum.OTHER

    @classmethod
    def get_punica_wrapper(cls) -> str:
        return "rescind_serving.cpu.lora.Runs"

    @classmethod
    def import_kernels(cls) -> None:
        for op in (*attention.OPS, *batch.OPS, *sampling.OPS, init_cpu_memory_env):
            setattr(torch.ops._C, op.__name__, op)

    @classmethod
    def check_and_update_config(cls, vllm_config: VllmConfig) -> None:
        parallel = vllm_config.parallel_config
        executor = parallel.distributed_executor_backend
        parallel.worker_cls = "rescind_serving.cpu.worker.PackingWorker"
        super().check_and_update_config(vllm_config)
        # vLLM would start one more process only to pin threads, which we leave to the kernel.
        parallel.distributed_executor_backend = executor


def init_cpu_memory_env(nodes: list[int]) -> None:
    """Leave NUMA placement to the kernel."""
