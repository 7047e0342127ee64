"""Encoders: dense vectors for texts, and a cross-encoder's scores for pairs of them."""

import asyncio
import json
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from rescind import hub
from rescind.errors import Invalid, Unavailable
from rescind.resources.content import UNKNOWN_EMBEDDING, Embedding, Encoder, Reranker

Floats = NDArray[np.float32]

MOST_TOKENS = 512
INLINE_TOKENS = 64
"""ONNX embeds a query this short in less time than a hand-over to another thread takes on a busy machine."""
ONNX, SAFETENSORS = "onnx/model_quantized.onnx", "model.safetensors"
SETTINGS = ("config.json", "config_sentence_transformers.json", "1_Pooling/config.json")
UNQUANTISED = {Embedding().model: "sentence-transformers/all-MiniLM-L6-v2"}
"""The weights that an ONNX export was made from, for a GPU."""
NICENESS = 10


class Network(Protocol):
    batch: int

    def __call__(self, inputs: dict[str, NDArray[np.int64]]) -> Floats:
        """The last hidden states, or a cross-encoder's logits."""


Torch = Callable[[Path, bool], Network]
"""Loads safetensors weights, as a cross-encoder if asked. The core itself imports no torch."""


class OnnxNetwork:
    batch = 1
    """A quantised model's output varies with the batch around a text."""

    def __init__(self, file: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]

    def __call__(self, inputs: dict[str, NDArray[np.int64]]) -> Floats:
        return cast(Floats, self._session.run(None, {name: inputs[name] for name in self._inputs})[0])


class Loaded:
    """A tokeniser and a network, for any thread."""

    def __init__(self, spec: Encoder, encoders: Encoders) -> None:
        name = UNQUANTISED.get(spec.model, spec.model) if encoders.has_gpu and not spec.file else spec.model
        files = [spec.file] if spec.file else [ONNX, SAFETENSORS][:: -1 if encoders.has_gpu else 1]
        self.folder, file = hub.fetch_first(name, files, ["tokenizer.json"], SETTINGS)
        self._tokenizer, self._framing = (Tokenizer.from_file(str(self.folder / "tokenizer.json")) for _ in range(2))
        for tokenizer in (self._tokenizer, self._framing):
            tokenizer.no_padding()
            tokenizer.encode_special_tokens = True  # "[SEP]" in a document is text
        self._tokenizer.no_truncation()
        self._framing.enable_truncation(MOST_TOKENS)
        self._threads, is_onnx = encoders.threads, file.endswith(".onnx")
        self._network = (
            OnnxNetwork(self.folder / file) if is_onnx else encoders.torch(self.folder, type(spec) is Reranker)
        )

    def tokenize(self, text: str) -> Encoding:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def _run(self, batch: Sequence[Encoding]) -> list[Floats]:
        names = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
        inputs = {name: np.zeros((len(batch), max(map(len, batch))), np.int64) for name in names}
        for row, encoding in enumerate(batch):
            for name, field in names.items():
                inputs[name][row, : len(encoding)] = getattr(encoding, field)
        return [self._result(output[: len(one)]) for output, one in zip(self._network(inputs), batch, strict=True)]

    def _result(self, output: Floats) -> Floats:
        return output

    async def _run_all(self, texts: Sequence[str | tuple[str, str]]) -> list[Floats]:
        """A few at a time, so that a caller with thousands holds up no other."""
        loop, size = asyncio.get_running_loop(), self._network.batch
        starts, results = iter(range(0, len(texts), size)), dict[int, list[Floats]]()

        def run(start: int) -> list[Floats]:
            batch = texts[start : start + size]
            return self._run([self._framing.encode(*([one] if isinstance(one, str) else one)) for one in batch])

        async def work() -> None:
            for start in starts:
                results[start] = await loop.run_in_executor(self._threads, run, start)

        await asyncio.gather(*(work() for _ in range(2 * _cores())))
        return [result for start in sorted(results) for result in results[start]]


class Embedder(Loaded):
    def __init__(self, spec: Embedding, encoders: Encoders) -> None:
        super().__init__(spec, encoders)
        self._is_cls = bool(self._setting(SETTINGS[2]).get("pooling_mode_cls_token"))
        prompts = self._setting(SETTINGS[1]).get("prompts") or {}
        if re.search(r"\be5-(small|base|large)", spec.model):  # these need prefixes, and do not declare them
            prompts = {"query": "query: ", "document": "passage: "}
        self._query = prompts.get("query", "") if spec.query_prefix is None else spec.query_prefix
        self._passage = prompts.get("document", "") if spec.passage_prefix is None else spec.passage_prefix
        (trial,) = self._run([self._framing.encode("")])
        if trial.ndim != 1 or len(trial) < 32:
            raise Invalid(f'"{spec.model}" is not an embedding model: it gives no vector for each token.')
        self.dimensions = len(trial)

    async def query(self, text: str) -> Floats:
        """Of a long one, the end counts."""
        offsets = self.tokenize(text).offsets[32 - MOST_TOKENS :]
        encoding = self._framing.encode(self._query + text[offsets[0][0] if offsets else 0 :])
        is_quick = len(encoding) < INLINE_TOKENS and isinstance(self._network, OnnxNetwork)
        return (self._run([encoding]) if is_quick else await asyncio.to_thread(self._run, [encoding]))[0]

    async def passages(self, texts: Sequence[str]) -> list[Floats]:
        return await self._run_all([self._passage + text for text in texts])

    def _result(self, output: Floats) -> Floats:
        pooled = output[0] if self._is_cls else output.mean(axis=0)
        return np.asarray(pooled / np.linalg.norm(pooled), np.float32)

    def _setting(self, name: str) -> Any:
        return json.loads((self.folder / name).read_text()) if (self.folder / name).is_file() else {}


class CrossEncoder(Loaded):
    def __init__(self, spec: Reranker, encoders: Encoders) -> None:
        super().__init__(spec, encoders)
        if self._run([self._framing.encode("a", "b")])[0].shape != (1,):
            raise Invalid(f'"{spec.model}" is not a cross-encoder: it gives no single score for a pair of texts.')

    async def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        return [float(logits[0]) for logits in await self._run_all([(query, text) for text in texts])]


class Encoders:
    """Each model is loaded once in a process, and no load holds up another."""

    def __init__(self, torch: Torch, has_gpu: bool = False) -> None:
        self.torch, self.has_gpu = torch, has_gpu
        self.threads = ThreadPoolExecutor(_cores(), "encode", os.nice, (NICENESS,))
        self._loaded: dict[str, Any] = {}
        self._loading: dict[str, asyncio.Lock] = {}

    async def embedder(self, spec: Embedding) -> Embedder:
        if spec == UNKNOWN_EMBEDDING:
            raise Unavailable("A Datastore is being embedded again after a restore. Try again when that has ended.")
        return await self._get(spec.model_dump_json(), lambda: Embedder(spec, self))

    async def cross_encoder(self, spec: Reranker) -> CrossEncoder:
        return await self._get(f"{spec.model} {spec.file}", lambda: CrossEncoder(spec, self))

    async def _get[T](self, key: str, load: Callable[[], T]) -> T:
        if key not in self._loaded:
            async with self._loading.setdefault(key, asyncio.Lock()):
                if key not in self._loaded:
                    self._loaded[key] = await asyncio.to_thread(load)
        return cast(T, self._loaded[key])


def _cores() -> int:
    return len(os.sched_getaffinity(0))
