"""The RayService: the chart's cluster, with the applications that the Models need."""

import asyncio
import copy
import json
import time
from collections.abc import Sequence
from typing import Any

from rescind.applications import KEEP_ALIVE_SECONDS, LOGGING, RAY_ENVIRONMENT, Application, Capacity, Observed
from rescind_operator.cluster import installation
from rescind_operator.cluster.api import CONFIG_MAP, RAY_SERVICE, Kubernetes, Object, Refused
from rescind_operator.cluster.installation import LABELS, NAME, Installation

GPU = "nvidia.com/gpu"
PORT = 8000
FRESH_SECONDS = 0.5
SETTLE_SECONDS = 6.0
"""KubeRay reads Serve's status before it submits a config, and again 2 s later. Until then, that is of the old one."""
SERVING = ("HEALTHY", "UPSCALING", "DOWNSCALING")
LOG_HINT = "The engine's log is under /tmp/ray/session_latest/logs in its pod."
NO_KUBERAY = "KubeRay is not installed: the cluster has no RayService kind. Install its operator, 1.7 or later."


class RayService:
    def __init__(self, kubernetes: Kubernetes, given: Installation) -> None:
        groups = given.ray_service["rayClusterConfig"]["workerGroupSpecs"]
        nodes = (_gpus(group) for group in groups for _ in range(group["maxReplicas"]))
        self.capacity = Capacity(given.gateways, tuple(filter(None, nodes)), has_pods=True)
        self.trouble: str | None = None
        self._kubernetes, self._given = kubernetes, given
        self._turn = asyncio.Lock()
        self._live: Object | None = None
        self._read_at = self._applied = 0.0
        self._configured: dict[str, Any] | None = None
        self._changed_at: dict[str, float] = {}

    async def apply(self, applications: Sequence[Application]) -> None:
        async with self._turn:
            live, config = await self._read(), serve_config(applications)
            # Any change by someone else raises the generation, and is undone.
            if live and (live["metadata"]["generation"], live["spec"].get("serveConfigV2")) == (self._applied, config):
                return
            release = await installation.read(self._kubernetes)
            if not release.is_ours:
                return
            owner = {"apiVersion": CONFIG_MAP.api_version, "kind": CONFIG_MAP.name, "name": NAME, "uid": release.uid}
            metadata = {"name": NAME, "labels": LABELS, "ownerReferences": [owner]}
            spec = {**_with_environment(self._given.ray_service), "serveConfigV2": config}
            try:
                self._note(await self._kubernetes.apply(RAY_SERVICE, {"metadata": metadata, "spec": spec}))
            except Refused as error:
                if error.answer >= 500:
                    raise
                self.trouble = NO_KUBERAY if error.answer == 404 else str(error)
            else:
                assert self._live
                self.trouble, self._applied = None, self._live["metadata"]["generation"]

    async def observe(self, application: str) -> Observed:
        async with self._turn:
            live = await self._read()
        status = live.get("status", {}) if live else {}
        invalid = [one["message"] for one in status.get("conditions", ()) if one["reason"] == "ValidationFailed"]
        if not status.get("observedGeneration"):
            trouble = self.trouble or next(iter(invalid), None)
            waiting = Observed("starting", f"Waiting for KubeRay's operator to take up RayService {NAME}.")
            return Observed("unserved", trouble) if trouble else waiting
        # The active cluster is the one that answers. In an upgrade, the pending one is ahead of it.
        clusters = (status.get(f"{which}ServiceStatus", {}) for which in ("active", "pending"))
        active, pending = (cluster.get("applicationStatuses", {}).get(application) for cluster in clusters)
        if time.monotonic() < self._changed_at.get(application, 0) + SETTLE_SECONDS or not (found := active or pending):
            return Observed("unserved", self.trouble) if self.trouble else Observed("starting")
        deployments = found.get("serveDeploymentStatuses", {}).values()
        if found["status"] == "DEPLOY_FAILED":
            return Observed.failure("\n".join(one.get("message", "") for one in (found, *deployments)), LOG_HINT)
        if active and any(one["status"] in SERVING for one in deployments):
            return Observed("running")
        # Its other replicas may be answering, and KubeRay does not say.
        return Observed("running") if active and found["status"] == "UNHEALTHY" else Observed("starting")

    async def _read(self) -> Object | None:
        if time.monotonic() > self._read_at + FRESH_SECONDS:
            self._note(await self._kubernetes.get(RAY_SERVICE, NAME))
        return self._live

    def _note(self, live: Object | None) -> None:
        before, config = (one["spec"].get("serveConfigV2", "") if one else "" for one in (self._live, live))
        self._live, self._read_at = live, time.monotonic()
        if config != before or self._configured is None:
            configured = _arguments(config)
            for name, args in configured.items():
                if self._configured is not None and self._configured.get(name) != args:
                    self._changed_at[name] = self._read_at
            self._configured = configured


def serve_config(applications: Sequence[Application]) -> str:
    config = {
        "proxy_location": "EveryNode",
        "http_options": {"host": "0.0.0.0", "port": PORT, "keep_alive_timeout_s": KEEP_ALIVE_SECONDS},
        "logging_config": LOGGING,
        "applications": [application.model_dump() for application in applications],
    }
    # KubeRay reads YAML 1.1, where a Model named "no" or "1e3" is not text. JSON is YAML with every string quoted.
    return json.dumps(config, indent=2)


def _arguments(config: str) -> dict[str, Any]:
    try:
        return {one["name"]: one["args"] for one in json.loads(config)["applications"]}
    except (ValueError, LookupError, TypeError):  # not ours, and about to be replaced
        return {}


def _gpus(group: Object) -> int:
    return int(group["template"]["spec"]["containers"][0]["resources"].get("limits", {}).get(GPU, 0))


def _with_environment(given: Object) -> Object:
    """What the promises rest on does not depend on the chart's values."""
    spec = copy.deepcopy(given)
    cluster = spec["rayClusterConfig"]
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        container = group["template"]["spec"]["containers"][0]
        container["env"] = [variable for variable in container["env"] if variable["name"] not in RAY_ENVIRONMENT]
        container["env"] += [{"name": name, "value": value} for name, value in RAY_ENVIRONMENT.items()]
    return spec
