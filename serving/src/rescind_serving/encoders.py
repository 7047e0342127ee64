"""Encoders that come as safetensors, on a GPU if this process was given one."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rescind.embedding import Encoders, Floats
from rescind.errors import Invalid

GPU_BATCH = 64


class TorchNetwork:
    def __init__(self, folder: Path, is_cross_encoder: bool, device: str) -> None:
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        kind = transformers.AutoModelForSequenceClassification if is_cross_encoder else transformers.AutoModel
        has_halves = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
        dtype = torch.float16 if device == "cuda" else torch.bfloat16 if has_halves else torch.float32
        model, found = kind.from_pretrained(folder, dtype=dtype, output_loading_info=True)
        if is_cross_encoder and found["missing_keys"]:  # they would be drawn at random
            raise Invalid("The reranker's weights have no scoring layer. Choose a cross-encoder.")
        torch.set_num_threads(1)  # each of our threads runs a text of its own
        self._model, self._device, self._torch = model.to(device).eval(), device, torch
        self._unused = () if getattr(model.config, "type_vocab_size", 1) > 1 else ("token_type_ids",)
        self.batch = GPU_BATCH if device == "cuda" else 1

    def __call__(self, inputs: dict[str, NDArray[np.int64]]) -> Floats:
        torch: Any = self._torch
        tensors = {
            name: torch.from_numpy(ids).to(self._device) for name, ids in inputs.items() if name not in self._unused
        }
        with torch.inference_mode():
            return np.asarray(self._model(**tensors)[0].float().cpu().numpy())


def encoders(has_gpu: bool = False) -> Encoders:
    return Encoders(lambda folder, is_cross: TorchNetwork(folder, is_cross, "cuda" if has_gpu else "cpu"), has_gpu)
