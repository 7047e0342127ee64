"""From Models to Serve applications. Only start-up settings go in, so that nothing else restarts an engine."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from rescind.applications import (
    GATEWAY,
    WORKER,
    Application,
    Capacity,
    EngineArguments,
    GatewayArguments,
    Observed,
    Replicated,
    engine_application,
)
from rescind.resources import Model

BUILDERS = "rescind_serving.deployments"


class Serving(Protocol):
    """Whatever runs the applications."""

    capacity: Capacity

    async def apply(self, applications: Sequence[Application]) -> None:
        """Leaves an application alone if it has not changed, and removes any that is not listed."""

    async def observe(self, application: str) -> Observed: ...


def applications(models: Iterable[Model], capacity: Capacity) -> list[Application]:
    def engine(model: Model) -> Application:
        spec = model.spec
        arguments = EngineArguments(
            model=model.name, base=spec.base, engine=spec.engine, gpus=min(capacity.gpus, 1), replicas=spec.replicas
        )
        return _application(engine_application(model.name), "engine", arguments)

    return [
        _application(
            GATEWAY, "gateway", GatewayArguments(replicas=capacity.gateways, listener=capacity.listener), route="/"
        ),
        _application(WORKER, "worker", Replicated()),
        *(engine(model) for model in sorted(models, key=lambda model: model.name)),
    ]


def _application(name: str, builder: str, arguments: Replicated, route: str | None = None) -> Application:
    return Application(name=name, import_path=f"{BUILDERS}:{builder}", route_prefix=route, args=arguments.plain())
