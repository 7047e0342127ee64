"""The Serve applications, as the operator declares them and as the serving side builds them."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from rescind.resources.model import Engine
from rescind.values import Value

GATEWAY = "gateway"
WORKER = "worker"


def engine_application(model: str) -> str:
    return f"engine-{model}"


class Replicated(Value):
    replicas: int = 1


class GatewayArguments(Replicated):
    listener: str | None = None
    """Where to get a listening socket. Without one, requests come through Serve's proxy."""


class EngineArguments(Replicated):
    model: str
    base: str
    engine: Engine
    gpus: int


class Application(BaseModel):
    """One entry of a Serve config's `applications`."""

    name: str
    import_path: str
    route_prefix: str | None
    args: dict[str, Any]


@dataclass(frozen=True)
class Capacity:
    gateways: int = 1
    gpus: int = 0
    listener: str | None = None


@dataclass(frozen=True)
class Observed:
    phase: Literal["starting", "running", "failed"]
    message: str = ""
