"""vLLM's GPU model runner, on the CPU in Triton's interpreter. The engine does not start with any other."""

from rescind_serving.engine.backend import VllmBackend
from tests.rig import stack

ENVIRONMENT = stack.SCRIPTED | {
    "RESCIND_ENGINE": f"{__name__}:Checked",
    "TRITON_INTERPRET": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "VLLM_ALLOW_INSECURE_SERIALIZATION": "1",
}


def _sampled_in(worker):
    return type(worker.model_runner).sample.__module__


class Checked(VllmBackend):
    async def start(self):
        helpers = await super().start()
        assert await self._llm.collective_rpc(_sampled_in) == ["vllm.v1.worker.gpu.model_runner"]
        return helpers
