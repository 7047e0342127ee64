"""Methods that vLLM mixes into each of its workers, for `collective_rpc` to call."""

from typing import Any

import torch

from rescind import processes


class Extension:
    model_runner: Any

    def rescind_end_with_parent(self) -> None:
        processes.end_with_parent()

    def rescind_wipe(self) -> tuple[int, bool, bool]:
        """Resetting the prefix cache only drops its hashes. This zeroes the cache itself, and the stored token ids.

        The scheduler must be paused with no request running. Returns the bytes, the control's result, and the check's.
        """
        caches = [
            part for cache in self.model_runner.kv_caches for part in (cache if isinstance(cache, list) else [cache])
        ]
        tokens = self.model_runner.req_states.all_token_ids
        tensors = [*caches, getattr(tokens, "gpu", tokens)]
        with torch.inference_mode():
            control = caches[-1]
            control.zero_()
            control[(-1,) * control.dim()] = 1
            control_found = _has_value(control)
            for tensor in tensors:
                tensor.zero_()
            return sum(cache.nbytes for cache in caches), control_found, not any(map(_has_value, tensors))


def _has_value(tensor: torch.Tensor) -> bool:
    low, high = (tensor.view(torch.uint8) if tensor.element_size() == 1 else tensor).aminmax()
    return bool(low != 0 or high != 0)
