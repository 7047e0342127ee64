"""The real backend, which also saves each hidden state that it makes a key of, for the exact baseline."""

import hashlib
import os
import pickle
from pathlib import Path

import numpy as np

from rescind_serving.engine.backend import VllmBackend


def environment(folder):
    return {"RESCIND_ENGINE": f"{__name__}:Tapped", "VLLM_ALLOW_INSECURE_SERIALIZATION": "1", "TAPPED": str(folder)}


def take(folder):
    """What was read since the last time: hidden states, keys, next tokens and log probabilities."""
    rows = []
    with (path := folder / "read").open("rb") as file:
        while file.peek(1):
            rows.append(pickle.load(file))
    path.unlink()
    return [np.concatenate(parts) for parts in zip(*rows, strict=True)]


def _file(tokens):
    return Path(os.environ["TAPPED"], hashlib.sha256(str(tokens).encode()).hexdigest() + ".npy")


def _tap(worker):
    hooks, parts = worker._rescind_hooks, {}
    prepare = hooks._prepare

    def tapped(hidden, batch):
        prepare(hidden, batch)
        for row, id in enumerate(batch.req_ids if hooks._captured else ()):
            if id in hooks._captured:
                start, end = batch.query_start_loc_np[row : row + 2]
                tokens, states = parts.setdefault(id, ([], []))
                tokens += batch.input_ids[start:end].tolist()
                states.append(hidden[start:end].half().numpy())
                if len(tokens) >= len(hooks._captured[id]):
                    np.save(_file(tokens), np.concatenate(parts.pop(id)[1]))

    hooks._prepare = tapped


class Tapped(VllmBackend):
    def reading(self):
        reading = super().reading()
        install, read = reading.install, reading.read

        async def installing(projection):
            dimensions = await install(projection)
            await self._llm.collective_rpc(_tap)
            return dimensions

        async def saving(window, with_logprobs):
            block, logprobs = await read(window, with_logprobs)
            hidden = np.load(_file(self._template.text(window.lead + window.text)))[-len(block.values) - 1 : -1]
            with Path(os.environ["TAPPED"], "read").open("ab") as file:
                pickle.dump((hidden, block.keys, block.values, logprobs), file)
            return block, logprobs

        reading.install, reading.read = installing, saving
        return reading
