"""`rescind up` as a child process, for whatever drives a whole installation from outside."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rescind import processes
from rescind.errors import Unavailable


@contextmanager
def running(
    home: Path, *arguments: str, module: str = "rescind_cli", environment: Mapping[str, str] = {}
) -> Iterator[subprocess.Popen[str]]:
    """Enters when the server can answer. No setting of another installation reaches it."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RESCIND_")}
    with subprocess.Popen(
        [sys.executable, "-P", "-m", module, "up", "--port", "0", "-o", "json", *arguments],
        env={**inherited, "RESCIND_HOME": str(home), **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: processes.end_with_parent(signal.SIGTERM),
    ) as server:
        try:
            assert server.stdout
            announced = next((line for line in server.stdout if line.startswith('{"url"')), None)
            if announced is None or json.loads(announced)["problems"]:
                raise Unavailable("Rescind could not start. The lines above say why.")
            yield server
        finally:
            server.terminate()
            server.wait()
