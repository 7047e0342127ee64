"""One stage of training with PEFT, such that the same input gives the same bits."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.metadata import version
from typing import Any

import peft
import safetensors.torch
import torch
import transformers
from peft.helpers import disable_input_dtype_casting
from torch import Tensor

from rescind import hub, processes
from rescind.adapters.planning import Example, fingerprint
from rescind.errors import Invalid
from rescind.limits import MIB
from rescind.resources.adapter import Training
from rescind_serving.engine.template import ChatTemplate
from rescind_serving.lora.packing import Lesson, packs

METHOD = 1
"""Raise it with any change here that alters the weights, so that no checkpoint of the old kind is built on."""
LIBRARIES = ("torch", "transformers", "peft", "tokenizers")
WARM_UP = 0.1
WORKING_BYTES = 1024 * MIB


class PeftLearner:
    def __init__(self, base: str, settings: Training, has_gpu: bool) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
        torch.use_deterministic_algorithms(has_gpu)
        torch.set_num_threads(settings.threads)
        self._settings, self._device, self._folder = settings, "cuda" if has_gpu else "cpu", hub.language_model(base)
        units = [name for name, is_there in torch.cpu.get_capabilities().items() if is_there is True]
        has_halves = torch.cuda.is_bf16_supported() if has_gpu else bool({"avx512_bf16", "amx_bf16"} & set(units))
        self._dtype = torch.bfloat16 if has_halves else torch.float32
        device = torch.cuda.get_device_name() if has_gpu else sorted(units)
        self.recipe = fingerprint(METHOD, [*map(version, LIBRARIES)], device, hub.digests(self._folder))

    def train(self, start: bytes | None, batches: Sequence[Sequence[Example]], step: Callable[[float], None]) -> bytes:
        """Nothing but the weights passes from one stage to the next. `step` gets each loss, and raises to stop."""
        with self._loaded(start) as parameters:
            optimizer = torch.optim.AdamW(parameters, weight_decay=0, fused=True)
            for number, batch in enumerate(batches):
                rise, fall = (number + 1) / (WARM_UP * len(batches) + 1), 1 - number / len(batches)
                optimizer.param_groups[0]["lr"] = self._settings.learning_rate * min(rise, fall)
                lessons = [lesson for example in batch for lesson in self._lessons(example)]
                total, taught = 0.0, max(sum(len(lesson.taught) for lesson in lessons), 1)
                for losses in self._losses(lessons):
                    loss = torch.cat(losses).sum() / taught
                    loss.backward()
                    total += loss.item()
                torch.nn.utils.clip_grad_norm_(parameters, 1, foreach=True)
                optimizer.step()
                optimizer.zero_grad()
                step(total)
            state = peft.get_peft_model_state_dict(self._model, save_embedding_layers=False)
            return bytes(safetensors.torch.save({name: one.to("cpu", torch.bfloat16) for name, one in state.items()}))

    def losses(self, weights: bytes | None, examples: Sequence[Example], step: Callable[[], None]) -> list[float]:
        """The mean for each token that is taught. Without weights, the base's."""
        lessons, found = [*map(self._lessons, examples)], list[float]()
        with self._loaded(weights), torch.no_grad():
            for losses in self._losses([lesson for own in lessons for lesson in own]):
                found += [one.sum().item() for one in losses]
                step()
        sums = iter(found)
        return [sum(next(sums) for _ in own) / max(sum(len(one.taught) for one in own), 1) for own in lessons]

    def _losses(self, lessons: Sequence[Lesson]) -> Iterator[Sequence[Tensor]]:
        for pack in packs(lessons, self._device, self._sees_all):
            halves = torch.autocast(self._device, self._dtype, enabled=self._dtype != torch.float32)
            with halves, disable_input_dtype_casting(self._model):
                logits = self._model(**pack.inputs, use_cache=False).logits[0, : len(pack.targets)]
            yield torch.nn.functional.cross_entropy(logits.float(), pack.targets, reduction="none").split(pack.counts)

    def _lessons(self, example: Example) -> list[Lesson]:
        with suppress(Invalid):  # the template refuses this order of roles
            if example.is_chat and (rows := self._template.taught(example.turns)):
                return [Lesson(*row).within(self._settings.tokens) for row in rows]
        tokens = self._template.text(example.text)
        return [Lesson(tokens, [*range(1, len(tokens))]).within(self._settings.tokens)]

    @cached_property
    def _sees_all(self) -> bool:
        """A mask of ours would do away with a sliding window, and means nothing to a recurrent layer."""
        config = self._model.config.get_text_config()
        kinds = set(getattr(config, "layer_types", None) or getattr(config, "layers_block_type", None) or ())
        has_window = getattr(config, "sliding_window", None) and not kinds
        return not (has_window or kinds - {"full_attention"} or hasattr(config, "state_size"))

    @contextmanager
    def _loaded(self, weights: bytes | None) -> Iterator[list[Tensor]]:
        """Afterwards the model holds nothing of any record."""
        named = {name: one for name, one in self._model.named_parameters() if one.requires_grad}
        lots, stored = torch.Generator().manual_seed(self._settings.seed), weights and safetensors.torch.load(weights)
        try:
            for name, one in named.items():
                if stored:
                    one.data.copy_(stored[name.replace(".default", "")])
                elif "lora_A" in name:
                    one.data.copy_((torch.rand(one.shape, generator=lots) * 2 - 1) / one.shape[1] ** 0.5)
                else:
                    one.data.zero_()
            yield [*named.values()]
        finally:
            for one in named.values():
                one.data.zero_()
                one.grad = None

    @cached_property
    def _model(self) -> Any:
        """It stays in evaluation mode, so that no dropout draws lots."""
        size = sum(path.stat().st_size for path in self._folder.glob("*.safetensors")) * self._dtype.itemsize // 2
        if self._device == "cpu" and (free := processes.free_memory()) < size + WORKING_BYTES:
            need = f"{(size + WORKING_BYTES) // MIB:,} MiB of memory, and {free // MIB:,} are free"
            raise Invalid(f"No GPU is free. On a CPU, training needs about {need}. Add either.", "TooLittleMemory")
        attention = "sdpa" if self._device == "cuda" else "eager"  # on a CPU its gradient is the quicker
        base = transformers.AutoModelForCausalLM.from_pretrained(
            self._folder, dtype=self._dtype, use_safetensors=True, attn_implementation=attention
        )
        rank = self._settings.rank
        config = peft.LoraConfig(r=rank, lora_alpha=rank, target_modules=[*linear_layers(base)])
        return peft.get_peft_model(base, config).to(self._device).eval()

    @cached_property
    def _template(self) -> ChatTemplate:
        return ChatTemplate(transformers.AutoTokenizer.from_pretrained(self._folder), has_clock=False)


def linear_layers(model: Any) -> dict[str, tuple[int, int]]:
    """Those that an adapter may change, each with the sizes of its input and output."""
    found = ((name, one) for name, one in model.named_modules() if isinstance(one, torch.nn.Linear))
    return {
        name: (one.in_features, one.out_features) for name, one in found if one is not model.get_output_embeddings()
    }
