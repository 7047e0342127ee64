"""A Ray cluster of one node, on loopback, that stands for all the pods of a RayService."""

import json
import os
import secrets
import shlex
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil
from ray._common.usage import usage_lib

from rescind.settings import NO_TELEMETRY
from tests.rig.api import eventually
from tests.rig.cluster.control_plane import process
from tests.rig.postgres import free_port

LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
PORTS = ("port", "dashboard-port", "dashboard-agent-listen-port", "ray-client-server-port", "metrics-export-port")


class RayCluster:
    def __init__(self, kubelet, pods, spec, adjust=lambda environment: environment):
        head, *workers = (kubelet.environment(pod) for pod in pods)
        environment = adjust({**workers[-1], **head})
        # Before anything starts: without these, Ray calls hosts outside.
        assert environment.items() >= NO_TELEMETRY.items()
        assert "://" not in usage_lib._usage_stats_report_url()
        assert Path(environment["HOME"], "ray_bootstrap_config.yaml").is_file()

        self._parts, ports, token = ExitStack(), {name: free_port() for name in PORTS}, secrets.token_hex(32)
        self.folder = Path(self._parts.enter_context(tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp")))
        self.environment = {**environment, **LOOPBACK, "TMPDIR": str(self.folder), "PYTHONUNBUFFERED": "1"}
        self.environment |= {"RAY_AUTH_MODE": spec["authOptions"]["mode"], "RAY_AUTH_TOKEN": token}
        resources = {
            name: int(count) for group in spec["workerGroupSpecs"] for name, count in group["resources"].items()
        }
        given = {name: shlex.split(value)[0] for name, value in spec["headGroupSpec"]["rayStartParams"].items()}
        flags = {**given, **ports, "resources": json.dumps(resources)}
        flags |= {"node-ip-address": "127.0.0.1", "min-worker-port": 0, "max-worker-port": 0}
        command = ["ray", "start", "--head", "--block", *(f"--{flag}={value}" for flag, value in flags.items())]
        self._node = self._parts.enter_context(process(command, self.folder / "start.log", env=self.environment))

        self._port = free_port()
        self.url, self.dashboard = f"http://127.0.0.1:{self._port}", f"http://127.0.0.1:{ports['dashboard-port']}"
        self._http = httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False)
        eventually(self._is_up, 300)

    def applications(self):
        return self._http.get(f"{self.dashboard}/api/serve/applications/").raise_for_status().json()["applications"]

    def submit(self, config):
        config["http_options"] |= {"host": "127.0.0.1", "port": self._port}
        submitted = self._http.put(f"{self.dashboard}/api/serve/applications/", json=config)
        assert submitted.is_success, submitted.text

    def processes(self, containing=""):
        found = []
        for one in psutil.Process(self._node.pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [one] if containing in " ".join(one.cmdline()) and one.status() != "zombie" else []
        return found

    def object_store(self):
        """Its file in shared memory has no name any more."""
        (raylet,) = self.processes("raylet/raylet ")
        return next(
            one for one in Path(f"/proc/{raylet.pid}/fd").iterdir() if "plasma" in os.path.realpath(one)
        ).read_bytes()

    def stop(self):
        if self._node.poll() is None:
            everything = [psutil.Process(self._node.pid), *self.processes()]
            for one in everything:
                with suppress(psutil.NoSuchProcess):
                    one.kill()
            psutil.wait_procs(everything, timeout=5)
        self._parts.close()

    def _is_up(self):
        assert self._node.poll() is None, (self.folder / "start.log").read_text()
        with suppress(httpx.HTTPError):
            return "Ray runtime started" in (self.folder / "start.log").read_text() and self.applications() == {}
