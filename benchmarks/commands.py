"""The `rescind` command against a running stack, measured from outside."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.report import memory
from tests.rig import stack


def measured(server, *arguments, every):
    """What it printed, its seconds, and the peak memory of all processes, sampled at that interval."""
    command, began = [stack.RESCIND, *arguments, "-o", "json"], time.perf_counter()
    with (
        subprocess.Popen(command, env=server.environment, stdout=subprocess.PIPE) as process,
        ThreadPoolExecutor() as pool,
    ):
        reading, peak = pool.submit(lambda: (process.stdout.read(), time.perf_counter() - began)), 0
        while not reading.done():
            peak = max(peak, memory(server.process.pid) + memory(process.pid))
            time.sleep(every)
    output, seconds = reading.result()
    assert process.returncode == 0
    return json.loads(output), seconds, peak
