"""Ray Serve on this machine alone, on loopback."""

import asyncio
import logging
import os
import pkgutil
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from rescind.applications import LOGGING, RAY_ENVIRONMENT, RAY_SYSTEM, Application, Capacity, Observed
from rescind.limits import MIB

ENVIRONMENT = {
    **RAY_ENVIRONMENT,
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this makes loopback the node's address
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # it takes the signal that stops us for a crash
    "RAY_AUTH_MODE": "token",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
}
OBJECT_STORE_BYTES = 80 * MIB
LOG_HINT = "The engine's log is under ray/session_latest/logs in RESCIND_HOME."


class LocalServe:
    def __init__(self, gateways: int, listener: Path) -> None:
        self.capacity = Capacity(gateways, listener=str(listener))
        self._deployed: dict[str, Application] = {}
        # Ray's processes end with the thread that started them, so this one stays.
        self._thread = ThreadPoolExecutor(1, "ray")

    async def start(self, folder: Path) -> None:
        os.environ.update(ENVIRONMENT, RAY_AUTH_TOKEN=secrets.token_hex(32))
        await self._call(lambda: self._start(folder))

    async def apply(self, applications: Sequence[Application]) -> None:
        await self._call(lambda: self._apply({application.name: application for application in applications}))

    async def observe(self, application: str) -> Observed:
        return await self._call(lambda: _observe(application))

    async def is_alive(self) -> bool:
        return await self._call(_is_alive)

    async def _call[T](self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _start(self, folder: Path) -> None:
        import ray
        from ray import serve
        from ray._private.node import Node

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
            _system_config=RAY_SYSTEM,
        )
        serve.start(proxy_location="Disabled", logging_config=LOGGING)
        gpus = int(ray.cluster_resources().get("GPU", 0))
        self.capacity = replace(self.capacity, nodes=(gpus,) if gpus else ())

    def _apply(self, wanted: dict[str, Application]) -> None:
        from ray import serve

        for name in self._deployed.keys() - wanted.keys():
            serve.delete(name, _blocking=False)
            del self._deployed[name]
        for name, application in wanted.items():
            if self._deployed.get(name) != application:  # deploying again would restart its replicas
                scale = {option: value for option, value in application.deployments[0].items() if option != "name"}
                target = pkgutil.resolve_name(application.import_path)({**application.args, "scale": scale})
                run = serve.RunTarget(target, name, application.route_prefix)
                serve.run_many([run], wait_for_ingress_deployment_creation=False, wait_for_applications_running=False)
                self._deployed[name] = application


def _is_alive() -> bool:
    import ray

    return any(node["Alive"] for node in ray.nodes())


def _observe(name: str) -> Observed:
    from ray import serve

    application = serve.status().applications.get(name)
    deployments = list(application.deployments.values()) if application else []
    if application and application.status == "DEPLOY_FAILED":
        message = " ".join(deployment.message for deployment in deployments) or application.message
        return Observed.failure(message, LOG_HINT)
    # During an update, the replicas that run may still be the old ones.
    is_settled = application is not None and application.status != "DEPLOYING"
    if is_settled and any(deployment.replica_states.get("RUNNING") for deployment in deployments):
        return Observed("running")
    return Observed("starting")
