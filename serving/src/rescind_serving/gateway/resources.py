"""An administrator's routes for resources, and the readiness that follows from the resources."""

import time
from typing import Any

from pydantic import Field

from rescind import admission, anonymity, limits
from rescind.errors import Invalid, Unavailable
from rescind.ledger import Topic, resources, until
from rescind.resources import Datastore, Model, Resource, Revocation, conditions, kind_named, parse
from rescind.resources.revocation import Subject
from rescind.revocation import blocking, inspecting
from rescind.values import Value
from rescind_serving.gateway.exchange import Exchange


class Manifest(Value):
    items: list[Any] = Field(min_length=1)


class Waiting(Value):
    """Answer when this condition holds or never will, or when the time is up."""

    until: str | None = None
    seconds: float = Field(30, ge=0, le=600)

    def is_over(self, resource: Resource) -> bool:
        status = resource.status
        is_fresh = status.observed_generation == resource.metadata.generation
        return self.until is None or (is_fresh and (status.holds(self.until) or status.holds(conditions.STALLED)))


class Subjects(Value):
    subjects: list[Subject] = Field(min_length=1, max_length=limits.SUBJECTS)


async def apply(exchange: Exchange) -> None:
    waiting, declared = exchange.query(Waiting), await _declared(exchange)
    for resource in declared:
        if not isinstance(resource, Revocation):
            _check_is_ours(exchange, str(resource), "apply")
    platform, end = exchange.services.platform, time.monotonic() + waiting.seconds
    admitted = await platform.ledger.run(admission.apply, declared)
    blocked = await blocking.complete(platform, admitted.blocks)
    if len(blocked) < len(declared):
        await exchange.services.settle(admitted.epoch)
    items = [one.plain() for one in admitted.applied]
    for item, one in zip(items, declared if waiting.until else (), strict=False):
        status = blocked.get(one.name) if isinstance(one, Revocation) else None
        if not (status and status.holds(waiting.until or "")):
            status = (await _wait(exchange, type(one), one.name, waiting, end)).status
        item["status"] = status.plain()
    await exchange.reply({"items": items})


async def listed(exchange: Exchange) -> None:
    found = await exchange.services.platform.ledger.run(resources.listed, kind_named(exchange.path("kind")))
    await exchange.reply({"items": [resource.plain() for resource in found]})


async def get(exchange: Exchange) -> None:
    kind, name, waiting = kind_named(exchange.path("kind")), exchange.path("name"), exchange.query(Waiting)
    await exchange.reply((await _wait(exchange, kind, name, waiting, time.monotonic() + waiting.seconds)).plain())


async def delete(exchange: Exchange) -> None:
    kind, name = kind_named(exchange.path("kind")), exchange.path("name")
    _check_is_ours(exchange, f'{kind.__name__} "{name[:64]}"', "delete")
    await exchange.services.in_force(await exchange.services.platform.ledger.run(admission.delete, kind, name))
    await exchange.reply({"kind": kind.__name__, "name": name, "result": "deleted"})


async def preview(exchange: Exchange) -> None:
    match await _declared(exchange):
        case [Revocation() as revocation]:
            await exchange.reply((await inspecting.preview(exchange.services.platform, revocation)).plain())
        case _:
            raise Invalid("A preview takes one Revocation.")


async def withdraw(exchange: Exchange) -> None:
    await exchange.services.settle(
        await exchange.services.platform.ledger.run(admission.withdraw, exchange.path("name"))
    )
    await exchange.reply({"kind": Revocation.__name__, "name": exchange.path("name"), "result": "withdrawn"})


async def digests(exchange: Exchange) -> None:
    key, request = exchange.services.platform.digest_key, await exchange.body(Subjects)
    await exchange.reply({"digests": [anonymity.subject_digest(key, subject) for subject in request.subjects]})


async def ready(exchange: Exchange) -> None:
    """Needs no key, so it names nothing. One broken Model does not take the others out of service."""
    fence = exchange.services.fence
    if not fence.is_current:
        raise Unavailable("The gateway has lost the ledger.")
    models = fence.view.listed(Model)
    for resource in (*fence.view.listed(Datastore), *models):
        condition = resource.status.condition(conditions.READY)
        if condition is None or condition.reason == conditions.STARTING:
            raise Unavailable(f"A {resource.kind} is still starting.")
    if models and not any(model.status.holds(conditions.READY) for model in models):
        raise Unavailable("No Model is ready. `rescind get models` says why.")
    await exchange.services.warm()
    await exchange.reply({"ready": True})


def _check_is_ours(exchange: Exchange, label: str, verb: str) -> None:
    if namespace := exchange.services.platform.settings.namespace:
        raise Invalid(f"{label}: Kubernetes owns this installation's resources. Use `kubectl {verb} -n {namespace}`.")


async def _declared(exchange: Exchange) -> list[Resource]:
    manifest = await exchange.body(Manifest, limits.MANIFEST_BYTES)
    return [anonymity.anonymous(parse(item), exchange.services.platform.digest_key) for item in manifest.items]


async def _wait(exchange: Exchange, kind: type[Resource], name: str, waiting: Waiting, end: float) -> Resource:
    ledger, seconds = exchange.services.platform.ledger, end - time.monotonic()
    return await until(
        ledger.bell(Topic.STATUS), lambda: ledger.run(admission.require, kind, name), waiting.is_over, seconds
    )
