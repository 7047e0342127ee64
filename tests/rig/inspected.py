"""The real vLLM backend, which also answers one prompt with what its workers' slots hold."""

from rescind.generation import Piece, Usage
from rescind_serving.engine.backend import VllmBackend

ENVIRONMENT = {"RESCIND_ENGINE": f"{__name__}:Inspected", "VLLM_ALLOW_INSECURE_SERIALIZATION": "1"}
COUNT_SLOTS = "count the values in your slots"


def _values(worker):
    layers = [layer for layer in worker.model_runner.model.modules() if hasattr(layer, "lora_a_stacked")]
    return sum(int(one.count_nonzero()) for layer in layers for one in (*layer.lora_a_stacked, *layer.lora_b_stacked))


class Inspected(VllmBackend):
    async def generate(self, prompt, weights):
        if prompt.opening == COUNT_SLOTS:
            yield Piece(str(sum(await self._llm.collective_rpc(_values))), "stop", Usage(0, 0, 0))
            return
        pieces = super().generate(prompt, weights)
        try:
            async for piece in pieces:
                yield piece
        finally:
            await pieces.aclose()
