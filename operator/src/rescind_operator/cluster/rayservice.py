"""The RayService: the chart's cluster, with the applications that the Models need."""

import asyncio
import copy
import json
import shlex
import time
from collections.abc import Sequence
from dataclasses import replace

from rescind.applications import (
    ENGINE_PODS,
    GATEWAY,
    KEEP_ALIVE_SECONDS,
    LOGGING,
    RAY_ENVIRONMENT,
    RAY_SYSTEM,
    WORKER,
    Application,
    Capacity,
    Observed,
)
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
        pods = [_gpus(one) for one in groups if ENGINE_PODS in one["resources"] for _ in range(one["maxReplicas"])]
        self.capacity = Capacity(given.gateways, tuple(filter(None, pods)), engine_pods=len(pods))
        self.trouble: str | None = None
        self._kubernetes, self._given = kubernetes, given
        self._turn = asyncio.Lock()
        self._live: Object = {}
        self._read_at = self._applied = 0.0
        self._configured: dict[str, Object] = {}
        self._settled_at: dict[str, float] = {}

    async def apply(self, applications: Sequence[Application]) -> None:
        async with self._turn:
            await self._read()
            # KubeRay makes the Service only when all applications run, which an engine without a pod never does.
            is_up = self._cluster("active").get("rayClusterName")
            config = serve_config([one for one in applications if is_up or one.name in (GATEWAY, WORKER)])
            # Any change by someone else raises the generation, and is undone.
            if self._live and (self._generation, self._live["spec"].get("serveConfigV2")) == (self._applied, config):
                return
            release = await installation.read(self._kubernetes)
            if not release.is_ours:
                return
            owner = {"apiVersion": CONFIG_MAP.api_version, "kind": CONFIG_MAP.name, "name": NAME, "uid": release.uid}
            metadata = {"name": NAME, "labels": LABELS, "ownerReferences": [owner]}
            spec = {**_with_our_settings(self._given.ray_service), "serveConfigV2": config}
            try:
                self._note(await self._kubernetes.apply(RAY_SERVICE, {"metadata": metadata, "spec": spec}))
                self.trouble, self._applied = None, self._generation
            except Refused as error:
                self.trouble = NO_KUBERAY if error.answer == 404 else str(error)

    async def observe(self, application: str) -> Observed:
        async with self._turn:
            await self._read()
        status, active, pending = self._live.get("status", {}), self._cluster("active"), self._cluster("pending")
        invalid = (one["message"] for one in status.get("conditions", ()) if one["reason"] == "ValidationFailed")
        trouble, is_up = self.trouble or next(invalid, None), bool(active.get("rayClusterName"))
        if trouble:
            return Observed("unserved", trouble, may_still_run=is_up)
        if not is_up:
            return Observed("starting", f"Waiting for KubeRay to start RayService {NAME}.")
        if status.get("observedGeneration") != self._generation or time.monotonic() < self._settled_at.get(
            application, 0
        ):
            return Observed("starting", may_still_run=True)
        if not pending.get("rayClusterName") and active.get("applicationStatuses"):
            return self._observed(application, active)
        # In an upgrade the active cluster goes on answering, but KubeRay neither configures it nor looks at it.
        coming = self._observed(application, pending)
        if coming.phase == "failed":
            return replace(coming, message=f"In the new Ray cluster: {coming.message}", may_still_run=True)
        return Observed("starting", "A new Ray cluster is starting.", may_still_run=True)

    def _observed(self, application: str, cluster: Object) -> Observed:
        found = cluster.get("applicationStatuses", {}).get(application, {})
        deployments = found.get("serveDeploymentStatuses", {}).values()
        if found.get("status") == "DEPLOY_FAILED":
            return Observed.failure("\n".join(one.get("message", "") for one in (found, *deployments)), LOG_HINT)
        if any(one["status"] in SERVING for one in deployments):
            return Observed("running")
        if found.get("status") == "UNHEALTHY":  # KubeRay does not say how many of its replicas are
            has_others = self._configured.get(application, {}).get("num_replicas") != 1
            return Observed("starting", "A replica is being started again.", may_still_run=has_others)
        return Observed("starting")

    @property
    def _generation(self) -> int:
        return int(self._live["metadata"]["generation"])

    def _cluster(self, which: str) -> Object:
        return dict(self._live.get("status", {}).get(f"{which}ServiceStatus", {}))

    async def _read(self) -> None:
        if time.monotonic() > self._read_at + FRESH_SECONDS:
            self._note(await self._kubernetes.get(RAY_SERVICE, NAME) or {})

    def _note(self, live: Object) -> None:
        before, config = (one.get("spec", {}).get("serveConfigV2", "") for one in (self._live, live))
        was_behind = bool(self._live) and self._live.get("status", {}).get("observedGeneration") != self._generation
        self._live, self._read_at = live, time.monotonic()
        configured = _configured(config) if config != before else self._configured
        for name, settings in configured.items():
            is_unsettled = was_behind and name in self._settled_at  # the time runs from when KubeRay took it up
            if is_unsettled or settings != self._configured.get(name):
                self._settled_at[name] = self._read_at + SETTLE_SECONDS
            elif self._settled_at.get(name, self._read_at) < self._read_at:
                del self._settled_at[name]
        self._configured = configured


def serve_config(applications: Sequence[Application]) -> str:
    config = {
        "proxy_location": "EveryNode",
        "http_options": {"host": "0.0.0.0", "port": PORT, "keep_alive_timeout_s": KEEP_ALIVE_SECONDS},
        "logging_config": LOGGING,
        "applications": [application.model_dump() for application in applications],
    }
    # JSON is YAML with every string quoted, so no parser takes a Model named "no" or "1e3" for anything but text.
    return json.dumps(config, indent=2)


def _configured(config: str) -> dict[str, Object]:
    try:
        return {one["name"]: {**one["args"], **one["deployments"][0]} for one in json.loads(config)["applications"]}
    except ValueError, LookupError, TypeError:  # not ours, and about to be replaced
        return {}


def _gpus(group: Object) -> int:
    return int(group["template"]["spec"]["containers"][0]["resources"].get("limits", {}).get(GPU, 0))


def _with_our_settings(given: Object) -> Object:
    """What the promises rest on does not depend on the chart's values."""
    spec = copy.deepcopy(given)
    cluster = spec["rayClusterConfig"]
    cluster["headGroupSpec"]["rayStartParams"]["system-config"] = shlex.quote(
        json.dumps(RAY_SYSTEM)
    )  # KubeRay uses bash
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        container = group["template"]["spec"]["containers"][0]
        container["env"] = [variable for variable in container["env"] if variable["name"] not in RAY_ENVIRONMENT]
        container["env"] += [{"name": name, "value": value} for name, value in RAY_ENVIRONMENT.items()]
    return spec
