"""From Models to Serve applications. Only start-up settings go in, so that nothing else restarts an engine."""

from collections.abc import Container, Iterable, Sequence
from typing import Any, Protocol

from rescind.applications import (
    ENGINE,
    ENGINE_PODS,
    GATEWAY,
    SERVICE_PODS,
    WORKER,
    Application,
    Arguments,
    Capacity,
    EngineArguments,
    GatewayArguments,
    Observed,
    engine_application,
)
from rescind.resources.model import Model, ModelSpec

BUILDERS = "rescind_serving.deployments"


class Serving(Protocol):
    """Whatever runs the applications."""

    capacity: Capacity

    async def apply(self, applications: Sequence[Application]) -> None:
        """Leaves an application alone if it has not changed, and removes any that is not listed."""

    async def observe(self, application: str) -> Observed: ...


def applications(models: Iterable[Model], capacity: Capacity, layered: Container[str] = ()) -> list[Application]:
    services, engines = (SERVICE_PODS, ENGINE_PODS) if capacity.engine_pods else (None, None)

    def engine(model: Model) -> Application:
        spec = model.spec
        gpus = spec.engine.tensor_parallel if capacity.nodes else 0
        arguments = EngineArguments(model=model.name, base=spec.base, engine=spec.engine, gpus=gpus, pods=engines)
        arguments.has_layer = spec.base in layered
        return _application(engine_application(model.slot), ENGINE, arguments, _scale(spec))

    gateway = GatewayArguments(listener=capacity.listener, pods=services)
    return [
        _application(GATEWAY, GATEWAY, gateway, {"num_replicas": capacity.gateways}, route="/"),
        _application(WORKER, WORKER, Arguments(pods=services), {"num_replicas": 1}),
        *(engine(model) for model in sorted(models, key=lambda model: model.slot)),
    ]


def _scale(spec: ModelSpec) -> dict[str, Any]:
    if spec.autoscaling is None:
        return {"num_replicas": spec.replicas}
    bounds = {"min_replicas": spec.replicas, "max_replicas": spec.autoscaling.max_replicas}
    return {"autoscaling_config": {**bounds, "target_ongoing_requests": spec.autoscaling.target_requests}}


def _application(
    name: str, deployment: str, arguments: Arguments, scale: dict[str, Any], route: str | None = None
) -> Application:
    return Application(
        name=name,
        import_path=f"{BUILDERS}:{deployment}",
        route_prefix=route,
        args=arguments.model_dump(mode="json", exclude_defaults=True),
        deployments=[{"name": deployment, **scale}],
    )
