"""The Serve applications, as the operator declares them and as the serving side builds them."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel

from rescind.limits import UPLOAD_BYTES
from rescind.resources.model import Engine
from rescind.settings import NO_TELEMETRY
from rescind.values import Value, now

GATEWAY = "gateway"
WORKER = "worker"
ENGINE = "engine"

SERVICE_PODS = "rescind-services"
ENGINE_PODS = "rescind-engines"
"""Ray resources, which on a cluster the worker groups offer."""
SHARE_OF_A_POD = 0.001

RETRY_SOON, RETRY_LATER = timedelta(seconds=30), timedelta(minutes=10)
LOGGING = {"enable_access_log": False, "log_level": "WARNING"}
KEEP_ALIVE_SECONDS = 90
"""Longer than clients and proxies keep an idle connection, so that it is never closed under a request."""

RAY_ENVIRONMENT = {
    **NO_TELEMETRY,
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    # Requests go from replica to replica over gRPC, and so never enter the object store, which can spill to disk.
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",
    "RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH": str(UPLOAD_BYTES * 4),
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}
RAY_SYSTEM = {
    "automatic_object_spilling_enabled": False,
    # Serve's proxy hands over a request's body as a call's result, and a large one would go into the object store.
    "max_direct_call_object_size": UPLOAD_BYTES * 4,
    "task_rpc_inlined_bytes_limit": UPLOAD_BYTES * 4,
}


def engine_application(slot: str) -> str:
    return f"{ENGINE}-{slot}"


class Arguments(Value):
    """Whatever restarts an application's replicas when it changes."""

    pods: str | None = None
    """The Ray resource of the nodes that may run them. Replicas without a GPU take a node each."""
    scale: dict[str, Any] = {}
    """Serve's own options for their number, where no config sets them."""


class GatewayArguments(Arguments):
    listener: str | None = None
    """Where to get a listening socket. Without one, requests come through Serve's proxy."""


class EngineArguments(Arguments):
    model: str
    base: str
    engine: Engine
    gpus: int
    has_layer: bool = False
    """Whether its slots need room for an unlearning layer."""


class Application(BaseModel):
    """One entry of a Serve config's `applications`."""

    name: str
    import_path: str
    route_prefix: str | None
    args: dict[str, Any]
    deployments: list[dict[str, Any]]


@dataclass(frozen=True)
class Capacity:
    gateways: int = 1
    nodes: tuple[int, ...] = ()
    """The GPUs of each machine or pod that has any."""
    listener: str | None = None
    engine_pods: int | None = None
    """On a cluster, the most that there can be."""


@dataclass(frozen=True)
class Observed:
    phase: Literal["starting", "running", "failed", "unserved"]
    """`unserved` is no fault of the application: nothing is there to run it."""
    message: str = ""
    may_pass: bool = False
    """The failure is of a kind that ends by itself, as one of the network does."""
    may_still_run: bool = False
    """Nothing is known against the replicas that were running, if there were any."""

    @property
    def retry_after(self) -> datetime:
        return now() + (RETRY_SOON if self.may_pass else RETRY_LATER)

    @classmethod
    def failure(cls, report: str, hint: str) -> Observed:
        """Serve reports a whole traceback. Its last exception is the cause."""
        raised = re.findall(r"^([\w.]+(?:Error|Exception)|rescind\.errors\.\w+): (.+)$", report, re.MULTILINE)
        kind, text = raised[-1] if raised else ("", "The replica could not start.")
        message = text if kind.startswith("rescind.") else f"{text[:300]} {hint}"
        return cls("failed", message, "rescind.errors.Unavailable" in report)
