"""vLLM's own engine in a process of its own, with Rescind's options and the CPU plugin, and no HTTP."""

import asyncio
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

from rescind.applications import EngineArguments
from rescind.resources.model import Engine
from tests.rig import stack

_started = {}


@contextmanager
def running(**engine):
    """Yields a function that awaits `work(llm, *arguments)` there."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:

        def run(work, *arguments):
            return process.submit(_run, work, *arguments).result()

        process.submit(_start, engine).result()
        try:
            yield run
        finally:
            run(_stop)


def _start(engine):
    from rescind_serving.engine import backend

    os.environ.update(VLLM_WORKER_MULTIPROC_METHOD="spawn", VLLM_USE_V2_MODEL_RUNNER="1")
    os.environ.update(VLLM_HOST_IP="127.0.0.1", GLOO_SOCKET_IFNAME="lo", VLLM_LOGGING_LEVEL="ERROR")
    backend._choose_cpu()
    from vllm import AsyncEngineArgs
    from vllm.v1.engine.async_llm import AsyncLLM

    options = backend.engine_options(EngineArguments(model="bare", base=stack.BASE, engine=Engine(**engine), gpus=0))
    _started["loop"] = asyncio.new_event_loop()
    _started["llm"] = AsyncLLM.from_engine_args(AsyncEngineArgs(model=stack.BASE, disable_log_stats=True, **options))


def _run(work, *arguments):
    return _started["loop"].run_until_complete(work(_started["llm"], *arguments))


async def _stop(llm):
    llm.shutdown()
