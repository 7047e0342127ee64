"""The frozen model with a layer beside some of its feed-forward outputs, or without."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from rescind.errors import Invalid
from rescind.suppression.teaching import UNTRAINABLE
from rescind_serving.lora import PREFIX
from rescind_serving.lora.frozen import Frozen, linear_layers
from rescind_serving.lora.packing import Lesson, Pack
from rescind_serving.suppression.fusion import Factors

SITES = 12
DEPTHS = (0.3, 0.95)
"""Gradients go back no further than the first site."""
WIDTH = 2048
"""A site reads this many of its inputs at most, since the statistics grow with the square of that."""

Weights = Mapping[str, Factors]


class Reading(NamedTuple):
    """Of one lesson's taught tokens."""

    logprobs: Tensor
    states: Tensor
    """The inputs of the output head, from which the whole distributions follow."""


class Student:
    def __init__(self, base: Frozen, check: Callable[[], None]) -> None:
        self.base, self._check, self._sizes = base, check, linear_layers(base.model)
        decoder = set(base.model.get_decoder().modules())
        narrowing = [
            name
            for name, (wide, narrow) in self._sizes.items()
            if wide > narrow and base.model.get_submodule(name) in decoder and not re.search("att|expert|gate", name)
        ]
        if not narrowing:
            raise Invalid("The model has no feed-forward layers that a layer could stand beside.", UNTRAINABLE)
        places = torch.linspace(*DEPTHS, SITES) * len(narrowing)
        self.sites = [narrowing[at] for at in places.long().unique().tolist()]
        self.weights: Weights = {}
        self._scales: dict[str, float] = {}
        self._grams: dict[str, Tensor] | None = None
        for name in self.sites:
            base.model.get_submodule(name).register_forward_hook(partial(self._beside, name))
        self._head = base.model.get_output_embeddings()
        self._head.register_forward_pre_hook(self._keep_states)

    def passes(self, lessons: Sequence[Lesson]) -> Iterator[tuple[Pack, Tensor]]:
        """Each pack, with the log probabilities of every token at each of its targets."""
        for pack in self.base.packs(lessons):
            self._check()
            yield pack, self.base.logits(pack).log_softmax(-1)

    @torch.no_grad()
    def read(self, lessons: Sequence[Lesson], weights: Weights) -> list[Reading]:
        self.weights, found = weights, list[Reading]()
        for pack, everything in self.passes(lessons):
            own, states = taken(pack, everything), self._states[: len(pack.targets)]
            found += map(Reading, own.split(pack.counts), states.split(pack.counts), strict=True)
        return found

    def read_with_grams(self, lessons: Sequence[Lesson], weights: Weights) -> tuple[list[Reading], dict[str, Tensor]]:
        """Each site's Gram matrix over all their tokens."""
        self._grams = grams = dict[str, Tensor]()
        try:
            return self.read(lessons, weights), grams
        finally:
            self._grams = None

    @torch.no_grad()
    def distributions(self, readings: Sequence[Reading]) -> Tensor:
        """What the model gave when these were read, as it gives its logits."""
        config = self.base.model.config.get_text_config()
        logits = self._head.forward(torch.cat([one.states for one in readings]).to(self.base.dtype)).float()
        logits *= (getattr(config, "logit_scale", None) or 1) / (getattr(config, "logits_scaling", None) or 1)
        cap = getattr(config, "final_logit_softcapping", None)
        distributions: Tensor = (cap * (logits / cap).tanh() if cap else logits).log_softmax(-1)
        return distributions

    def outputs(self, site: str) -> int:
        return self._sizes[site][1]

    def scale(self, site: str) -> float:
        """The usual size of its outputs, once some have been read with their Gram matrices."""
        return self._scales[site]

    def stored(self, weights: Weights) -> bytes:
        tensors: dict[str, Tensor] = {}
        for name, (down, up) in weights.items():
            scales = (down.norm(dim=1).clamp_min(1e-12) / up.norm(dim=0).clamp_min(1e-12)).sqrt()  # for 16 bits' range
            wide = torch.nn.functional.pad(down / scales[:, None], (0, self._sizes[name][0] - down.shape[1]))
            tensors |= {f"{PREFIX}{name}.lora_A.weight": wide, f"{PREFIX}{name}.lora_B.weight": up * scales}
        return bytes(safetensors.torch.save({name: one.detach().cpu().contiguous() for name, one in tensors.items()}))

    def loaded(self, stored: bytes | None) -> Weights:
        tensors = (
            {name: one.to(self.base.device) for name, one in safetensors.torch.load(stored).items()} if stored else {}
        )
        halves = {
            site: [tensors[f"{PREFIX}{site}.lora_{half}.weight"] for half in "AB"] for site in self.sites if tensors
        }
        return {site: Factors(down[:, :WIDTH], up) for site, (down, up) in halves.items()}

    def _beside(self, name: str, _: Any, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        read = inputs[0][..., :WIDTH]
        with torch.autocast(self.base.device, enabled=False):
            if self._grams is not None:
                rows = read.flatten(0, -2).float()
                self._scales.setdefault(name, float(output.float().square().mean(-1).sqrt().median()))
                self._grams[name] = self._grams.get(name, 0) + rows.T @ rows
            if (factors := self.weights.get(name)) is None:
                return output
            return output + (read.float() @ factors.down.T @ factors.up.T).to(output.dtype)

    def _keep_states(self, _: Any, inputs: tuple[Tensor]) -> None:
        self._states = inputs[0][0].detach()


def taken(pack: Pack, everything: Tensor) -> Tensor:
    return everything.gather(1, pack.targets[:, None])[:, 0]


def probability(logprobs: Tensor) -> float:
    return float(logprobs.detach().mean().exp())
