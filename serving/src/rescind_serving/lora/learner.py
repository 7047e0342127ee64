"""One stage of training with PEFT, such that the same input gives the same bits."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import version
from typing import Any

import peft
import safetensors.torch
import torch
from peft.helpers import disable_input_dtype_casting
from torch import Tensor

from rescind import hub
from rescind.adapters.planning import Example, fingerprint
from rescind.resources.adapter import Training
from rescind_serving.lora.frozen import Frozen, linear_layers
from rescind_serving.lora.packing import Lesson

METHOD = 1
"""Raise it with any change here that alters the weights, so that no checkpoint of the old kind is built on."""
LIBRARIES = ("torch", "transformers", "peft", "tokenizers")
WARM_UP = 0.1


class PeftLearner:
    def __init__(self, base: str, settings: Training, has_gpu: bool) -> None:
        self._settings, self.base = settings, Frozen(base, settings.tokens, settings.threads, has_gpu)
        self.recipe = fingerprint(METHOD, [*map(version, LIBRARIES)], self.base.hardware, hub.digests(self.base.folder))

    def train(self, start: bytes | None, batches: Sequence[Sequence[Example]], step: Callable[[float], None]) -> bytes:
        """Nothing but the weights passes from one stage to the next. `step` gets each loss, and raises to stop."""
        with self._loaded(start) as parameters:
            optimizer = torch.optim.AdamW(parameters, weight_decay=0, fused=True)
            for number, batch in enumerate(batches):
                rise, fall = (number + 1) / (WARM_UP * len(batches) + 1), 1 - number / len(batches)
                optimizer.param_groups[0]["lr"] = self._settings.learning_rate * min(rise, fall)
                lessons = [lesson for example in batch for lesson in self.base.lessons(example)]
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
        lessons, found = [*map(self.base.lessons, examples)], list[float]()
        with self._loaded(weights), torch.no_grad():
            for losses in self._losses([lesson for own in lessons for lesson in own]):
                found += [one.sum().item() for one in losses]
                step()
        sums = iter(found)
        return [sum(next(sums) for _ in own) / max(sum(len(one.taught) for one in own), 1) for own in lessons]

    def _losses(self, lessons: Sequence[Lesson]) -> Iterator[Sequence[Tensor]]:
        for pack in self.base.packs(lessons):
            with disable_input_dtype_casting(self._model):
                logits = self.base.logits(pack)
            yield torch.nn.functional.cross_entropy(logits, pack.targets, reduction="none").split(pack.counts)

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
        """PEFT changes the base in place."""
        rank = self._settings.rank
        config = peft.LoraConfig(r=rank, lora_alpha=rank, target_modules=[*linear_layers(self.base.model)])
        return peft.get_peft_model(self.base.model, config).eval()
