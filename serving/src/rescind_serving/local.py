"""Ray Serve on this machine alone, on loopback."""

import asyncio
import logging
import os
import pkgutil
import re
import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from rescind.applications import Application, Capacity, Observed
from rescind.limits import MIB, UPLOAD_BYTES
from rescind.settings import NO_TELEMETRY

T = TypeVar("T")

ENVIRONMENT = {
    **NO_TELEMETRY,
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this makes loopback the node's address
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # it takes the signal that stops us for a crash
    "RAY_AUTH_MODE": "token",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    # Requests go from replica to replica over gRPC, and so never enter the object store, which can spill to disk.
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",
    "RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH": str(UPLOAD_BYTES * 4),
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}
SYSTEM = {"automatic_object_spilling_enabled": False}
OBJECT_STORE_BYTES = 80 * MIB
RETRY_SECONDS = 30
LOG_HINT = "The engine's log is under ray/session_latest/logs in RESCIND_HOME."


class LocalServe:
    def __init__(self, gateways: int, listener: Path) -> None:
        self.capacity = Capacity(gateways, listener=str(listener))
        self._deployed: dict[str, Application | None] = {}
        self._retry_at: dict[str, float] = {}
        # Ray's processes end with the thread that started them, so this one stays.
        self._thread = ThreadPoolExecutor(1, "ray")

    async def start(self, folder: Path) -> None:
        os.environ.update(ENVIRONMENT, RAY_AUTH_TOKEN=secrets.token_hex(32))
        await self._call(lambda: self._start(folder))

    async def apply(self, applications: Sequence[Application]) -> None:
        await self._call(lambda: self._apply({application.name: application for application in applications}))

    async def observe(self, application: str) -> Observed:
        observed, may_pass = await self._call(lambda: _observe(application))
        if may_pass and time.monotonic() > self._retry_at.setdefault(application, time.monotonic() + RETRY_SECONDS):
            del self._retry_at[application]
            self._deployed[application] = None  # Serve has given up, so the next `apply` deploys it again
        return observed

    async def is_alive(self) -> bool:
        return await self._call(_is_alive)

    async def _call(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _start(self, folder: Path) -> None:
        import ray
        from ray import serve
        from ray._private.node import Node

        from rescind_serving.deployments import LOGGING

        # Without a dashboard that process only gathers usage: it asks cloud metadata addresses, reporting off or not.
        Node.start_api_server = lambda *_, **__: None
        logging.getLogger("ray.serve").addFilter(lambda record: record.levelno >= logging.ERROR)
        ray.init(
            address="local",
            num_cpus=1,
            object_store_memory=OBJECT_STORE_BYTES,
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.ERROR,
            _temp_dir=str(folder),
            _system_config=SYSTEM,
        )
        # Ray links by way of `folder`, which may be a short alias that goes when we do.
        latest = folder / "session_latest"
        session = latest.readlink().name
        latest.unlink()
        latest.symlink_to(session)
        serve.start(proxy_location="Disabled", logging_config=LOGGING)
        self.capacity = replace(self.capacity, gpus=int(ray.cluster_resources().get("GPU", 0)))

    def _apply(self, wanted: dict[str, Application]) -> None:
        from ray import serve

        for name in self._deployed.keys() - wanted.keys():
            serve.delete(name, _blocking=False)
            del self._deployed[name]
        for name, application in wanted.items():
            if self._deployed.get(name) != application:  # deploying again would restart its replicas
                target = pkgutil.resolve_name(application.import_path)(application.args)
                run = serve.RunTarget(target, name, application.route_prefix)
                serve.run_many([run], wait_for_ingress_deployment_creation=False, wait_for_applications_running=False)
                self._deployed[name] = application


def _is_alive() -> bool:
    import ray

    return any(node["Alive"] for node in ray.nodes())


def _observe(name: str) -> tuple[Observed, bool]:
    """Also says whether a failure may pass by itself, as one of the network does."""
    from ray import serve

    application = serve.status().applications.get(name)
    deployments = list(application.deployments.values()) if application else []
    if application and application.status == "DEPLOY_FAILED":
        message = " ".join(deployment.message for deployment in deployments) or application.message
        return Observed("failed", _cause(message)), "rescind.errors.Unavailable" in message
    # During an update, the replicas that run may still be the old ones.
    is_settled = application is not None and application.status != "DEPLOYING"
    if is_settled and any(deployment.replica_states.get("RUNNING") for deployment in deployments):
        return Observed("running"), False
    return Observed("starting"), False


def _cause(message: str) -> str:
    """Serve reports a whole traceback. Its last exception is the cause."""
    raised = re.findall(r"^([\w.]+(?:Error|Exception)|rescind\.errors\.\w+): (.+)$", message, re.MULTILINE)
    kind, text = raised[-1] if raised else ("", "The replica could not start.")
    return str(text) if kind.startswith("rescind.") else f"{text[:300]} {LOG_HINT}"
