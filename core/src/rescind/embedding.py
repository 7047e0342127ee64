"""Dense vectors from an ONNX encoder."""

import asyncio
from collections.abc import Sequence

import numpy as np
import onnxruntime
from tokenizers import Encoding, Tokenizer

from rescind import hub
from rescind.errors import Invalid
from rescind.resources.content import Embedding

MOST_TOKENS = 510


class Embedder:
    """Takes one text at a time, from any thread: a quantised model's output varies with the batch around a text."""

    def __init__(self, embedding: Embedding) -> None:
        folder = hub.fetch(embedding.model, ["tokenizer.json", embedding.file])
        for needed in ("tokenizer.json", embedding.file):
            if not (folder / needed).is_file():
                raise Invalid(f'The embedding model "{embedding.model}" has no file "{needed}".')
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a document is text
        frame = self._tokenizer.encode("").ids
        self._opening, self._closing = frame[:-1], frame[-1:]
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(folder / embedding.file, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self.dimensions = len(self.embed([]))

    def tokenize(self, text: str) -> Encoding:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def embed(self, tokens: Sequence[int]) -> np.typing.NDArray[np.float32]:
        ids = np.array([[*self._opening, *tokens[:MOST_TOKENS], *self._closing]], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)


class Embedders:
    """Each model is loaded once in a process."""

    def __init__(self) -> None:
        self._loaded: dict[tuple[str, str], Embedder] = {}
        self._loading = asyncio.Lock()

    async def get(self, embedding: Embedding) -> Embedder:
        key = (embedding.model, embedding.file)
        if key not in self._loaded:
            async with self._loading:
                if key not in self._loaded:
                    self._loaded[key] = await asyncio.to_thread(Embedder, embedding)
        return self._loaded[key]
