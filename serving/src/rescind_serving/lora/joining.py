"""Stored weights that act together, as one LoRA whose rank is the sum of theirs."""

from collections.abc import Sequence

import safetensors.torch
import torch


def joined(some: Sequence[bytes]) -> bytes:
    loaded, tensors = [*map(safetensors.torch.load, some)], {}
    rank = sum(next(len(one) for name, one in own.items() if name.endswith("lora_A.weight")) for own in loaded)
    for name in {name for own in loaded for name in own}:
        axis = int(name.endswith("lora_B.weight"))
        whole = torch.cat([own[name].float() for own in loaded if name in own], axis)
        missing = rank - whole.shape[axis]
        tensors[name] = torch.nn.functional.pad(whole, (0, missing) if axis else (0, 0, 0, missing))
    return bytes(safetensors.torch.save(tensors))
