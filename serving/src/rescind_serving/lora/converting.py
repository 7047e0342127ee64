"""From a PEFT adapter's two files to stored weights. Whatever passes here cannot harm an engine."""

import json
import math
import re
from functools import cache
from typing import Any

import safetensors.torch
import torch
import transformers
from peft.utils.other import get_pattern_key
from safetensors import SafetensorError
from torch import Tensor

from rescind import hub, text
from rescind.adapters.importing import CONFIG, WEIGHTS, Converted, too_high
from rescind.errors import Invalid
from rescind_serving.lora import PREFIX
from rescind_serving.lora.frozen import linear_layers

UNSUPPORTED = (
    "use_dora",
    "lora_bias",
    "modules_to_save",
    "trainable_token_indices",
    "target_parameters",
    "layer_replication",
    "alora_invocation_tokens",
    "use_qalora",
    "use_bdlora",
    "arrow_config",
)
KEEP_THE_BASE = ("true", "false", "gaussian", "eva", "orthogonal", "mica")
"""Other ways to start an adapter change the base's own weights."""
NAME = re.compile(rf"{re.escape(PREFIX)}(.+)\.lora_[AB]\.weight")


def convert(config: bytes, weights: bytes, base: str, most_rank: int) -> Converted:
    settings, layers = _settings(config, base), _layers(base)
    try:
        tensors = safetensors.torch.load(weights)
    except SafetensorError, KeyError, RuntimeError:
        raise _corrupt(f"{WEIGHTS} is damaged or cut short") from None
    modules = {_module(name, layers, base) for name in tensors}
    if not modules:
        raise _corrupt(f"{WEIGHTS} has no tensors")
    pairs = {module: _pair(module, tensors, layers[module], settings, base) for module in modules}
    if (rank := max(len(down) for down, _ in pairs.values())) > most_rank:
        raise too_high(rank, most_rank)
    stored = {}
    for module, (down, up) in pairs.items():
        stored[f"{PREFIX}{module}.lora_A.weight"] = torch.nn.functional.pad(down, (0, 0, 0, rank - len(down)))
        stored[f"{PREFIX}{module}.lora_B.weight"] = torch.nn.functional.pad(up, (0, rank - len(down)))
    return Converted(safetensors.torch.save(stored), rank)


def _settings(config: bytes, base: str) -> dict[str, Any]:
    try:
        settings = json.loads(text.exactly(config))
    except Invalid, ValueError, RecursionError:
        settings = None
    if not isinstance(settings, dict):
        raise _corrupt(f"{CONFIG} is not a JSON object")
    used = [name for name in UNSUPPORTED if settings.get(name)]
    used += ["peft_type"] * (settings.get("peft_type") != "LORA") + ["bias"] * (settings.get("bias", "none") != "none")
    used += ["init_lora_weights"] * (str(settings.get("init_lora_weights", True)).lower() not in KEEP_THE_BASE)
    if used:
        raise Invalid(f"Only plain LoRA can be served, and its {CONFIG} sets {', '.join(used)}.", "Unsupported")
    named = str(settings.get("base_model_name_or_path"))
    repositories = [match[1].lower() for one in (named, base) if (match := re.fullmatch(r"\w[\w.-]*/([\w.-]+)", one))]
    if len(set(repositories)) > 1:
        raise Invalid(
            f'It was trained on "{named[:100]}", and the Model has "{base}". '
            f"If those are the same weights, correct base_model_name_or_path in {CONFIG}.",
            "Mismatched",
        )
    return settings


def _module(name: str, layers: dict[str, tuple[int, int]], base: str) -> str:
    if (match := NAME.fullmatch(name)) and match[1] in layers:
        return match[1]
    raise Invalid(
        f'Its tensor "{name[:120]}" belongs to no linear layer of "{base}". Embeddings and the head cannot be adapted.',
        "Mismatched",
    )


def _pair(
    module: str, tensors: dict[str, Tensor], sizes: tuple[int, int], settings: dict[str, Any], base: str
) -> tuple[Tensor, Tensor]:
    down, up = (tensors.get(f"{PREFIX}{module}.lora_{half}.weight") for half in "AB")
    if down is None or up is None or not (down.is_floating_point() and up.is_floating_point()):
        raise _corrupt(f'"{module}" lacks lora_A or lora_B, or they are not floating-point numbers')
    try:
        rank, alpha = (_setting(settings, module, *names) for names in (("r", "rank"), ("lora_alpha", "alpha")))
        scale = float(alpha / (math.sqrt(rank) if settings.get("use_rslora") else rank))
    except KeyError, TypeError, ValueError, AttributeError, ArithmeticError, re.error:
        raise _corrupt(f"{CONFIG} gives no usable r and lora_alpha") from None
    if (down.shape, up.shape) != ((rank, sizes[0]), (sizes[1], rank)):
        found = f"{[*down.shape]} and {[*up.shape]}"
        raise Invalid(f'The shapes of "{module}", {found}, do not fit "{base}" at rank {rank}.', "Mismatched")
    down, scaled = down.float() if down.itemsize != 2 else down, up.float() * scale
    if not all(half.float().abs().max() <= torch.finfo(torch.float16).max for half in (down, scaled)):
        raise _corrupt(f'"{module}" has values that are not numbers, or are too large for an engine')
    is_exact = up.itemsize == 2 and torch.equal(scaled.to(up.dtype).float(), scaled)
    return down, scaled.to(up.dtype) if is_exact else scaled


def _setting(settings: dict[str, Any], module: str, name: str, pattern: str) -> Any:
    own = settings.get(f"{pattern}_pattern") or {}
    return own.get(get_pattern_key(own.keys(), module), settings[name])


@cache
def _layers(base: str) -> dict[str, tuple[int, int]]:
    config = transformers.AutoConfig.from_pretrained(hub.fetch(base, ["config.json"]))
    with torch.device("meta"):
        return linear_layers(transformers.AutoModelForCausalLM.from_config(config))


def _corrupt(cause: str) -> Invalid:
    return Invalid(f"Its {cause}. Save it again with PEFT, and change spec.import.version.", "Corrupt")
