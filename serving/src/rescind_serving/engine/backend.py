"""vLLM: on a GPU as it comes, and on a CPU through our platform plugin."""

import asyncio
import os
import secrets
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from typing import Any

import psutil

from rescind import hub
from rescind.applications import EngineArguments
from rescind.errors import Invalid, Unavailable
from rescind.generation import Completion, Form, Piece, Prompt, Weights
from rescind.ledger.leases import Wipe
from rescind.limits import MIB
from rescind.resources.model import LAYER_RANK, Slots
from rescind.settings import NO_TELEMETRY
from rescind_serving import cpu
from rescind_serving.engine.sidings import AFTER_ALL_ANSWERS, MOST_ON_A_CPU
from rescind_serving.engine.template import ChatTemplate, common_start
from rescind_serving.engine.turns import Turns
from rescind_serving.engine.unsealed import Unsealed

ON_CPU = {
    "dtype": "float32",
    "enforce_eager": True,
    "compilation_config": {"custom_ops": ["none"]},
    "kv_cache_memory_bytes": 512 * MIB,
    "max_num_seqs": MOST_ON_A_CPU,
    "max_num_batched_tokens": 2048,
}
RANKS = (16, 32, 64, 128, 256, 320)
"""Those that vLLM's slots can have."""
FOR_A_LAYER = Slots(slots=2, cached=2)
LONGEST_TOKEN = 32
"""Characters. A prompt longer than this for each token of the context is refused without being tokenised."""


class VllmBackend:
    def __init__(self, arguments: EngineArguments) -> None:
        self._arguments = arguments
        self._wiping = asyncio.Lock()
        self._running = Counter[str]()

    async def start(self) -> list[int]:
        """Blocks its thread, which must outlive vLLM's processes: they end when it does."""
        arguments = self._arguments
        folder = self._folder = hub.language_model(arguments.base)
        # vLLM reads its environment, and picks its platform, when it is first imported.
        os.environ.update(NO_TELEMETRY, VLLM_WORKER_MULTIPROC_METHOD="spawn", VLLM_USE_V2_MODEL_RUNNER="1")
        options = engine_options(arguments)
        if not arguments.gpus:
            _choose_cpu()

        from transformers import AutoTokenizer
        from vllm import AsyncEngineArgs
        from vllm.v1.engine.async_llm import AsyncLLM

        from rescind_serving.engine.decoding import tool_parser

        tokenizer = AutoTokenizer.from_pretrained(folder)
        if not tokenizer.chat_template:
            raise Invalid(f'"{arguments.base}" has no chat template. Choose an instruction-tuned spec.base.')
        self._template = ChatTemplate(tokenizer)
        self._tool_parser = tool_parser(arguments.engine.tool_parser, tokenizer)
        before = set(psutil.Process().children(recursive=True))
        self._llm = AsyncLLM.from_engine_args(
            AsyncEngineArgs(
                model=str(folder),
                enable_prefix_caching=True,
                enable_extensible_kv_cache=False,  # its tensors span unmapped memory, which a wipe cannot write
                worker_extension_cls="rescind_serving.engine.extension.Extension",
                disable_log_stats=True,
                scheduling_policy="priority",
                **options,
            )
        )
        slots = _slots(arguments) or Slots()
        self._unsealed, self._turns = Unsealed(self._llm, slots.cached), Turns(slots.slots)
        await self._llm.collective_rpc("rescind_end_with_parent")
        await self.wipe()  # an engine that cannot be wiped must not serve
        return [child.pid for child in psutil.Process().children(recursive=True) if child not in before]

    async def generate(self, prompt: Prompt, weights: Weights | None) -> AsyncGenerator[Piece]:
        from vllm.exceptions import VLLMClientError

        from rescind_serving.engine.decoding import Decoding

        tokens, salt = self._tokens(prompt), prompt.cache_salt
        request: Any = {"type": "token", "prompt_token_ids": tokens, "cache_salt": salt}
        # The lowest goes first, so a tenant's first request passes another's hundredth.
        priority = self._running[salt]
        self._running[salt] += 1
        try:
            decoding = Decoding(prompt, tokens, self._llm, self._tool_parser)
            async with self._adapted(weights) as (lora, begin):
                options = {"priority": priority, "lora_request": lora}
                outputs = self._llm.generate(request, decoding.parameters, secrets.token_hex(8), **options)
                async with aclosing(outputs):
                    async for output in outputs:
                        begin()
                        if piece := decoding.piece(output):
                            yield piece
        except ValueError, VLLMClientError:
            if prompt.form == Form():
                raise
            raise Invalid("The engine cannot follow the schema of these tools or this format. Simplify it.") from None
        finally:
            self._running[salt] -= 1

    async def complete(self, prompt: Prompt, weights: Weights | None, forced: str | None) -> Completion:
        from vllm import SamplingParams
        from vllm.sampling_params import RequestOutputKind

        own, sampling = self._tokens(prompt), prompt.sampling
        whole = (
            replace(prompt, begun=forced or "")
            if prompt.opening is None
            else replace(prompt, opening=prompt.opening + (forced or ""))
        )
        tokens = self._tokens(whole) if forced else own
        parameters = SamplingParams(
            max_tokens=1 if forced else min(sampling.max_tokens, self._llm.model_config.max_model_len - len(tokens)),
            temperature=sampling.temperature,
            seed=sampling.seed,
            prompt_logprobs=0 if forced else None,
            output_kind=RequestOutputKind.FINAL_ONLY,
        )
        request: Any = {"type": "token", "prompt_token_ids": tokens, "cache_salt": prompt.cache_salt}
        async with self._adapted(weights) as (lora, _):
            options = {"priority": AFTER_ALL_ANSWERS, "lora_request": lora}
            async with aclosing(self._llm.generate(request, parameters, secrets.token_hex(8), **options)) as outputs:
                *_, last = [output async for output in outputs]
        if (choice := last.outputs[0]).finish_reason not in ("stop", "length"):
            raise Unavailable("The engine gave up on this answer.")
        scored = range(max(common_start(own, tokens), 1), len(tokens))
        logprob = sum(last.prompt_logprobs[at][tokens[at]].logprob for at in scored) if forced else None
        return Completion(choice.text, len(tokens) + len(choice.token_ids), logprob, choice.finish_reason == "length")

    def reading(self) -> Any:
        from rescind_serving.knn.reading import VllmReading

        return VllmReading(self._llm, self._template, self._folder, self._arguments.engine.quantization)

    async def wipe(self) -> Wipe:
        """Requests that are running are set aside, and computed again afterwards."""
        async with self._wiping:
            await self._llm.pause_generation(mode="keep", clear_cache=True)
            try:
                sizes, controls, checks = zip(*await self._llm.collective_rpc("rescind_wipe"), strict=True)
                no_files = self._unsealed.drop_idle()
            finally:
                await self._llm.resume_generation()
        return Wipe(cache_bytes=sum(sizes), control_found=all(controls), clean=all(checks) and no_files)

    async def check_health(self) -> None:
        await self._llm.check_health()

    @asynccontextmanager
    async def _adapted(self, weights: Weights | None) -> AsyncIterator[tuple[Any, Callable[[], None]]]:
        if weights is None:
            yield None, lambda: None
            return
        if not (_slots(self._arguments) and weights.base == self._arguments.base):
            raise Unavailable("The engine is being replaced by one that takes these weights. Ask again shortly.")
        async with self._turns.taken(weights.id) as begin, self._unsealed.using(weights) as lora:
            yield lora, begin

    def _tokens(self, prompt: Prompt) -> list[int]:
        limit = self._llm.model_config.max_model_len
        if sum(len(message.content) for message in prompt.messages) + len(prompt.opening or "") < limit * LONGEST_TOKEN:
            if prompt.opening is None:
                tokens = self._template.tokens(prompt.messages, prompt.form.tools)
            else:
                tokens = self._template.continuing(prompt.messages[0].content, prompt.opening)
            tokens += self._template.following(prompt.begun)
            if len(tokens) < limit:
                return tokens
        raise Invalid(
            f"The messages and retrieved passages do not fit the model's context of {limit:,} tokens. Send less.",
            "context_length_exceeded",
        )


def engine_options(arguments: EngineArguments) -> dict[str, Any]:
    """What a Model's spec says, in vLLM's words."""
    engine = arguments.engine
    given = {
        "max_model_len": engine.context_tokens or -1,
        "kv_cache_memory_bytes": engine.cache_mi_b and engine.cache_mi_b * MIB,
        "quantization": engine.quantization,
        "tensor_parallel_size": engine.tensor_parallel,
        # vLLM would take the Ray that it finds itself in, and put its workers where our lease does not know them.
        "distributed_executor_backend": "mp" if engine.tensor_parallel > 1 else None,
        **engine.arguments.model_dump(by_alias=False),
    }
    if slots := _slots(arguments):
        needed = LAYER_RANK * arguments.has_layer + (slots.rank if engine.adapters else 0)
        rank = min(rank for rank in RANKS if rank >= needed)
        given |= {"enable_lora": True, "max_lora_rank": rank, "max_loras": slots.slots}
        given["max_cpu_loras"] = max(slots.cached, slots.slots)
    return ({} if arguments.gpus else ON_CPU) | {name: value for name, value in given.items() if value is not None}


def _slots(arguments: EngineArguments) -> Slots | None:
    return arguments.engine.adapters or (FOR_A_LAYER if arguments.has_layer else None)


def _choose_cpu() -> None:
    threads = os.environ.get("RESCIND_CPU_THREADS") or str(len(os.sched_getaffinity(0)))  # Ray gives each actor one
    os.environ.update({cpu.SWITCH: "1", "VLLM_CPU_OMP_THREADS_BIND": "nobind", "OMP_NUM_THREADS": threads})
    os.environ["TORCHDYNAMO_DISABLE"] = "1"  # or the first request for logprobs stops the engine, for a C++ compiler
    if not os.environ.get("TRITON_INTERPRET"):
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)  # when it is empty, vLLM expects Triton to find a GPU later
