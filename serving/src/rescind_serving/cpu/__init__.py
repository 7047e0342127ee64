"""A vLLM platform plugin that lets the official wheel generate without a GPU.

That wheel holds vLLM's CPU backend but not its compiled ops. We supply them in PyTorch and NumPy. Each has the
name, signature and meaning of the op in vLLM (Apache-2.0). These are private interfaces, so vLLM is pinned exactly.
"""

import os

SWITCH = "RESCIND_VLLM_CPU"


def register() -> str | None:
    """Stay out of the way of any other vLLM in this environment unless our engine asked for the CPU."""
    return "rescind_serving.cpu.platform.TorchPlatform" if os.environ.get(SWITCH) == "1" else None
