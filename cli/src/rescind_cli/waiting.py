"""Reading a resource's conditions, and waiting for them."""

from collections.abc import Callable
from typing import Any

from rescind_cli.client import Client
from rescind_cli.output import progress

LOOK_SECONDS = 1


def condition(resource: dict[str, Any], type: str) -> dict[str, Any]:
    return next((one for one in resource["status"]["conditions"] if one["type"] == type), {})


def holds(resource: dict[str, Any], type: str) -> bool:
    return condition(resource, type).get("status") == "True"


def wait(
    client: Client, kind: str, name: str, until: str, give_up: Callable[[dict[str, Any]], bool] = lambda _: False
) -> dict[str, Any]:
    """Returns the resource when the condition holds, never will, or is no longer worth waiting for."""
    with progress() as report:
        while True:
            resource: dict[str, Any] = client.get("resources", kind, name, until=until, seconds=LOOK_SECONDS)
            is_fresh = resource["status"].get("observedGeneration") == resource["metadata"]["generation"]
            if is_fresh and (holds(resource, until) or holds(resource, "Stalled") or give_up(resource)):
                return resource
            report(f"{kind}/{name}: {condition(resource, 'Ready').get('message', 'Waiting for the operator.')}")
