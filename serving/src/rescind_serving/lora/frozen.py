"""A base model as training reads it: frozen, with records as its tokens."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import torch
import transformers

from rescind import hub, processes
from rescind.adapters.planning import Example
from rescind.errors import Invalid
from rescind.limits import MIB
from rescind_serving.engine.template import ChatTemplate
from rescind_serving.lora.packing import Lesson, Pack, packs

WORKING_BYTES = 1024 * MIB


class Frozen:
    def __init__(self, base: str, most_tokens: int, threads: int, has_gpu: bool) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
        torch.use_deterministic_algorithms(has_gpu)
        torch.set_num_threads(threads)
        self._most_tokens, self.device, self.folder = (
            most_tokens,
            "cuda" if has_gpu else "cpu",
            hub.language_model(base),
        )
        units = [name for name, is_there in torch.cpu.get_capabilities().items() if is_there is True]
        has_halves = torch.cuda.is_bf16_supported() if has_gpu else bool({"avx512_bf16", "amx_bf16"} & set(units))
        self.dtype = torch.bfloat16 if has_halves else torch.float32
        self.hardware = torch.cuda.get_device_name() if has_gpu else sorted(units)

    @cached_property
    def model(self) -> Any:
        """It stays in evaluation mode, so that no dropout draws lots."""
        size = sum(path.stat().st_size for path in self.folder.glob("*.safetensors")) * self.dtype.itemsize // 2
        if self.device == "cpu" and (free := processes.free_memory()) < size + WORKING_BYTES:
            need = f"{(size + WORKING_BYTES) // MIB:,} MiB of memory, and {free // MIB:,} are free"
            raise Invalid(f"No GPU is free. On a CPU, training needs about {need}. Add either.", "TooLittleMemory")
        attention = "sdpa" if self.device == "cuda" else "eager"  # on a CPU its gradient is the quicker
        model = transformers.AutoModelForCausalLM.from_pretrained(
            self.folder, dtype=self.dtype, use_safetensors=True, attn_implementation=attention
        )
        return model.requires_grad_(False).to(self.device).eval()

    @cached_property
    def tokenizer(self) -> Any:
        return transformers.AutoTokenizer.from_pretrained(self.folder)

    @cached_property
    def template(self) -> ChatTemplate:
        return ChatTemplate(self.tokenizer, has_clock=False)

    def lessons(self, example: Example) -> list[Lesson]:
        with suppress(Invalid):  # the template refuses this order of roles
            if example.is_chat and (rows := self.template.taught(example.turns)):
                return [Lesson(*row).within(self._most_tokens) for row in rows]
        tokens = self.template.text(example.text)
        return [Lesson(tokens, [*range(1, len(tokens))]).within(self._most_tokens)]

    def packs(self, lessons: Sequence[Lesson]) -> Iterator[Pack]:
        return packs(lessons, self.device, self._sees_all)

    def logits(self, pack: Pack) -> torch.Tensor:
        """For each of its targets."""
        with torch.autocast(self.device, self.dtype, enabled=self.dtype != torch.float32):
            logits: torch.Tensor = self.model(**pack.inputs, use_cache=False).logits[0, : len(pack.targets)]
        return logits.float()

    @cached_property
    def _sees_all(self) -> bool:
        """A mask of ours would do away with a sliding window, and means nothing to a recurrent layer."""
        config = self.model.config.get_text_config()
        kinds = set(getattr(config, "layer_types", None) or getattr(config, "layers_block_type", None) or ())
        has_window = getattr(config, "sliding_window", None) and not kinds
        return not (has_window or kinds - {"full_attention"} or hasattr(config, "state_size"))


def linear_layers(model: Any) -> dict[str, tuple[int, int]]:
    """Those that an adapter may change, each with the sizes of its input and output."""
    found = ((name, one) for name, one in model.named_modules() if isinstance(one, torch.nn.Linear))
    return {
        name: (one.in_features, one.out_features) for name, one in found if one is not model.get_output_embeddings()
    }
