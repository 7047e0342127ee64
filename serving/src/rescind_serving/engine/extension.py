"""Methods that vLLM mixes into each of its workers, for `collective_rpc` to call."""

from typing import Any

import torch

from rescind import processes
from rescind_serving.knn import hooks, keys, shared
from rescind_serving.knn.pages import Pages


class Extension:
    model_runner: Any

    def rescind_end_with_parent(self) -> None:
        processes.end_with_parent()

    def rescind_projection(self) -> str:
        runner = self.model_runner
        identity = torch.eye(
            runner.model_config.get_hidden_size(), dtype=runner.model_config.dtype, device=runner.device
        )
        with torch.inference_mode():
            return bytes(keys.projection(runner.model.compute_logits, identity).numpy()).hex()

    def rescind_install(self, projection: str) -> int:
        matrix = torch.frombuffer(bytearray.fromhex(projection), dtype=torch.float32)
        matrix = matrix.view(self.model_runner.model_config.get_hidden_size(), -1)
        self._rescind_hooks = hooks.Hooks(self.model_runner, matrix)
        return int(matrix.shape[1])

    def rescind_use(self, pages: Any) -> list[str]:
        """Returns the names of all the files of token keys that this process has in its memory."""
        self._rescind_hooks.pages = Pages.over(arrays) if (arrays := shared.opened(pages)) else None
        return sorted(shared.mapped_here(hooks.LABEL))

    def rescind_wipe(self) -> tuple[int, bool, bool]:
        """Resetting the prefix cache only drops its hashes, and removing an adapter only frees its slot.

        This zeroes the cache itself, the stored token ids and every slot. The scheduler must be paused with no request
        running. Returns the cache's bytes, the control's result, and the check's.
        """
        caches = [
            part for cache in self.model_runner.kv_caches for part in (cache if isinstance(cache, list) else [cache])
        ]
        tokens = self.model_runner.req_states.all_token_ids
        slots = self._rescind_slots()
        if slots:
            self._rescind_unload()
        tensors = [*caches, getattr(tokens, "gpu", tokens), *slots]
        with torch.inference_mode():
            controls = [caches[-1], *slots[-1:]]
            for control in controls:
                control.zero_()
                control[(-1,) * control.dim()] = 1
            control_found = all(map(_has_value, controls))
            for tensor in tensors:
                tensor.zero_()
            return sum(cache.nbytes for cache in caches), control_found, not any(map(_has_value, tensors))

    def _rescind_unload(self) -> None:
        """vLLM keeps a copy of each adapter in main memory, which torch would keep for reuse if it is pinned."""
        manager = self.model_runner.lora_manager
        layers = [layer for one in manager._adapter_manager.list_adapters().values() for layer in one.loras.values()]
        halves = [half for layer in layers for half in (layer.lora_a, layer.lora_b)]
        with torch.inference_mode():
            for tensor in (one for half in halves for one in (half if isinstance(half, list) else [half])):
                if tensor is not None and tensor.is_pinned():  # any other may be a view of the file itself
                    tensor.zero_()
        manager.remove_all_adapters()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
            torch.accelerator.empty_host_cache()

    def _rescind_slots(self) -> list[torch.Tensor]:
        if not self.model_runner.lora_config:
            return []
        layers = self.model_runner.lora_manager._adapter_manager.modules.values()
        held = (
            value for layer in layers for name, value in vars(layer).items() if "lora" in name and "stacked" in name
        )
        return [one for value in held for one in (value if isinstance(value, tuple | list) else [value])]


def _has_value(tensor: torch.Tensor) -> bool:
    low, high = (tensor.view(torch.uint8) if tensor.element_size() == 1 else tensor).aminmax()
    return bool(low != 0 or high != 0)
