"""vLLM's side of token keys, as the replica calls it."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import aclosing, closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rescind import hub
from rescind.adapters.planning import fingerprint
from rescind.blocks import Block
from rescind.errors import RescindError
from rescind.generation import Window
from rescind_serving.engine.sidings import AFTER_ALL_ANSWERS
from rescind_serving.engine.template import ChatTemplate, common_start
from rescind_serving.knn.hooks import CAPTURE
from rescind_serving.knn.shared import Handle, Shared

METHOD = 1
"""Raise it with any change to how keys are made, so that all are made again."""
AT_ONCE = 4
"""Few, so that a step which answers share is not long."""


class VllmReading:
    def __init__(self, llm: Any, template: ChatTemplate, folder: Path, quantization: str | None) -> None:
        self._llm, self._template, self._folder, self._quantization = llm, template, folder, quantization
        self._turns = asyncio.Semaphore(AT_ONCE)

    async def digest(self) -> str:
        return fingerprint(METHOD, self._quantization, await asyncio.to_thread(hub.digests, self._folder))

    async def projection(self) -> bytes:
        return bytes.fromhex((await self._llm.collective_rpc("rescind_projection"))[0])

    async def install(self, projection: bytes) -> int:
        self._dimensions, *_ = await self._llm.collective_rpc("rescind_install", args=(projection.hex(),))
        return int(self._dimensions)

    async def use(self, pages: Handle) -> None:
        if any(held != [pages[1]] for held in await self._llm.collective_rpc("rescind_use", args=(pages,))):
            raise RescindError("a worker still has earlier token keys in its memory")

    async def read(self, window: Window, with_logprobs: bool) -> tuple[Block, NDArray[np.float32]]:
        """A text's very first token has no key, as nothing comes before it."""
        tokens = self._template.text(window.lead + window.text)
        start = max(common_start(tokens, self._template.text(window.lead)), 1)
        keys, logprobs = [np.empty((0, self._dimensions), np.int8)], list[float]()
        for begin, first, end in _passes(len(tokens), start, self._llm.model_config.max_model_len - 1):
            own_keys, own_logprobs = await self._pass(tokens[begin:end], with_logprobs)
            keys.append(own_keys[first - begin - 1 : -1])
            logprobs += own_logprobs[first - begin - 1 :]
        return Block(np.concatenate(keys), np.array(tokens[start:], np.int32)), np.array(logprobs, np.float32)

    async def _pass(self, tokens: list[int], with_logprobs: bool) -> tuple[NDArray[np.int8], list[float]]:
        """With a salt of its own, since a cached prefix would leave no hidden states."""
        from vllm import SamplingParams

        async with self._turns:
            with closing(Shared("rescind-capture", ("i1", (len(tokens), self._dimensions)))) as captured:
                request = {"type": "token", "prompt_token_ids": tokens, "cache_salt": secrets.token_hex(16)}
                options = {"prompt_logprobs": 0 if with_logprobs else None, "extra_args": {CAPTURE: captured.handle}}
                parameters = SamplingParams(max_tokens=1, temperature=0, detokenize=False, **options)
                outputs = self._llm.generate(request, parameters, secrets.token_hex(8), priority=AFTER_ALL_ANSWERS)
                async with aclosing(outputs):
                    *_, last = [output async for output in outputs]
                if not captured.arrays[0].any(1).all():
                    raise RescindError("The engine did not give the hidden state of every token.")
                found = zip(tokens[1:], last.prompt_logprobs[1:], strict=True) if with_logprobs else ()
                return captured.arrays[0].copy(), [likeliest[token].logprob for token, likeliest in found]


def _passes(length: int, start: int, limit: int) -> Iterator[tuple[int, int, int]]:
    """Where each begins, where its new tokens do, and where it ends. One is enough for what fits the context."""
    while start < length:
        begin = max(min(length - limit, start - limit // 2), 0)
        yield begin, start, (start := min(begin + limit, length))
