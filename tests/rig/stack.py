"""`rescind up` itself, on Ray Serve, with its processes in reach."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import yaml

from rescind.settings import Settings
from rescind_cli import child
from tests.rig import scripted
from tests.rig.api import Api

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
SCRIPTED = {"RESCIND_ENGINE": scripted.ENGINE, "PYTHONPATH": str(Path(__file__).parents[2])}
RESCIND = str(Path(sys.executable).with_name("rescind"))


class Stack(Api):
    def __init__(self, home, process):
        self.home, self.process, self.server = home, process, Settings(home).local_server()
        self.environment = {**os.environ, "RESCIND_HOME": str(home)}
        super().__init__(self.server.url, self.server.key)

    def processes(self, containing=""):
        found = []
        for process in psutil.Process(self.process.pid).children(recursive=True):
            try:
                if containing in " ".join(process.cmdline()) and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
            except psutil.Error:
                continue
        return found

    def replicas(self, application):
        return self.processes(f"ServeReplica:{application}")


@contextmanager
def running(home, resources=(), *arguments, module="rescind_cli", **environment):
    if resources:
        manifest = home.with_suffix(".yaml")
        manifest.write_text(yaml.safe_dump_all(resources))
        arguments += ("-f", str(manifest))
    with child.running(home, *arguments, module=module, environment=environment) as process:
        yield Stack(home, process)
