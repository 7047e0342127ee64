"""What reconcilers work with, and how they report."""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rescind.fence import View
from rescind.ledger import Transaction, resources
from rescind.ledger.mirrors import Key
from rescind.ledger.together import Together
from rescind.platform import Platform
from rescind.resources import Datastore, Model, Resource, Tenant, conditions
from rescind_operator.serve_config import Serving


@dataclass(frozen=True)
class Unready:
    reason: str
    message: str


class Host:
    """Whatever keeps resources beside the ledger. On one machine nothing does, and there is nothing to do."""

    def show(self, key: Key) -> None:
        """The resource's status may have changed."""

    async def before_erasure(self, revocation: str) -> str | None:
        """Return when the ledger has every legal hold, and any withdrawal, that was declared. Or say why it has not."""
        return None

    async def provide_key(self, name: str, tenant: Tenant | None) -> Unready | None:
        return None


@dataclass
class Context:
    platform: Platform
    view: View
    serving: Serving
    host: Host
    exports: Set[str] = frozenset()

    @cached_property
    def urgent(self) -> Platform:
        """For Revocations, which can come by the hundred, and must not each wait for a commit of its own."""
        return replace(self.platform, ledger=Together(self.platform.ledger))

    async def report(self, resource: Resource, unready: Unready | None, message: str = "", **fields: Any) -> None:
        await self.platform.ledger.run(_record, resource, unready, message, fields)

    async def note(self, resource: Resource, condition: str, unmet: Unready | None, **fields: Any) -> None:
        """A condition beside Ready. Call it before `report`, which says that the status is about this generation."""
        await self.platform.ledger.run(_note, resource, condition, unmet, fields)

    def missing(self, kind: type[Resource], *names: str) -> Unready | None:
        absent = [f'"{name}"' for name in names if self.view.find(kind, name) is None]
        if not absent:
            return None
        return Unready(f"{kind.__name__}Missing", f"There is no {kind.__name__} {' or '.join(absent)}. Apply it.")

    def unready_datastore(self, *names: str) -> Unready | None:
        for name in names:
            if missing := self.missing(Datastore, name):
                return missing
            ready = self.view.require(Datastore, name).status.condition(conditions.READY)
            if ready is None or ready.reason == conditions.STARTING:
                return Unready(conditions.STARTING, f'Waiting for Datastore "{name}".')
            if not ready.holds:
                return Unready("DatastoreNotReady", f'Datastore "{name}" is not ready: {ready.message}')
        return None


def _record(tx: Transaction, seen: Resource, unready: Unready | None, message: str, fields: dict[str, Any]) -> None:
    _note(tx, seen, conditions.READY, unready, {"observed_generation": seen.metadata.generation, **fields}, message)


def _note(
    tx: Transaction, seen: Resource, condition: str, unmet: Unready | None, fields: dict[str, Any], message: str = ""
) -> None:
    kind = type(seen)
    if (current := resources.find(tx, kind, seen.name)) is None:
        return
    status = current.status.model_copy(update=fields, deep=True)
    status.record(condition, not unmet, *((unmet.reason, unmet.message) if unmet else (condition, message)))
    if status != current.status:
        # Gateways go by the readiness of Models, and other reconcilers by that of Datastores and by Audits' outcomes.
        is_news = any(
            getattr(status, name, None) != getattr(current.status, name, None) for name in ("stamp", "outcome")
        )
        resources.record_status(tx, kind, seen.name, status, publish=kind in (Datastore, Model) or is_news)
