"""The parts of the operator on Kubernetes, wired together."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import NoReturn

from rescind.errors import Invalid, describe
from rescind.ledger.mirrors import Key
from rescind.platform import Platform
from rescind.resources import KINDS, Revocation, RevocationPolicy, Tenant, shipped
from rescind_operator.cluster import keys, pods
from rescind_operator.cluster.api import SECRET, Kubernetes
from rescind_operator.cluster.events import Events
from rescind_operator.cluster.installation import Installation
from rescind_operator.cluster.intake import Intake
from rescind_operator.cluster.objects import Objects, Seen
from rescind_operator.cluster.rayservice import RayService
from rescind_operator.cluster.statuses import Statuses
from rescind_operator.driver import Driver
from rescind_operator.queue import WorkQueue
from rescind_operator.reconcilers import Host, model
from rescind_operator.reconcilers.context import Unready

RESYNC_SECONDS = 60.0
RAY_SECONDS = 5.0
REAP_SECONDS = 2.0

logger = logging.getLogger(__name__)


class ClusterDriver(Host):
    def __init__(self, platform: Platform, kubernetes: Kubernetes, given: Installation, events: Events) -> None:
        self._platform, self._kubernetes, self._given = platform, kubernetes, given
        self.objects = Objects(kubernetes, self._changed)
        self.serving = RayService(kubernetes, given)
        self.reconcilers = Driver(platform, self.serving, self)
        urgent = self.reconcilers.context.urgent
        self._intake = Intake(urgent, self.objects, self.show)
        self._statuses = Statuses(urgent.ledger, kubernetes, self.objects, self._intake.refusals, events)
        self._secrets = WorkQueue(self._load_secret)
        self._has_started = False
        self._tasks: list[asyncio.Task[NoReturn]] = []

    async def start(self) -> None:
        """The ledger has every spec before anything is reconciled, so that no old one is acted on."""
        await self._restore_shipped()
        await self._intake.refresh(tuple(KINDS.values()))
        await self.reconcilers.start()
        self._has_started = True
        for kind in reversed(KINDS):
            for name in self.objects.of_kind(kind):
                self.show((kind, name))
        chores = {
            RESYNC_SECONDS: self._resync,
            RAY_SECONDS: lambda: model.deploy(self.reconcilers.context),
            REAP_SECONDS: lambda: pods.reap(self._platform.ledger, self._kubernetes),
        }
        self._tasks = [asyncio.create_task(_every(*chore)) for chore in chores.items()]

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        for part in (self._intake.queue, self.reconcilers, self._statuses.queue, self._secrets):
            await part.aclose()

    def show(self, key: Key) -> None:
        if self._has_started:
            self._statuses.queue.add(key)

    async def before_erasure(self, revocation: str) -> str | None:
        key = (Revocation.__name__, revocation)
        await asyncio.gather(self._intake.refresh((RevocationPolicy,)), self.objects.fetch(key))
        await self._intake.take(key)
        for name, seen in self.objects.of_kind(RevocationPolicy.__name__).items():
            is_refused = (RevocationPolicy.__name__, name) in self._intake.refusals
            if is_refused and not all(hold["released"] for hold in seen.spec["holds"]):
                return f'RevocationPolicy "{name}" declares legal holds, and was refused. Put it right first.'
        return None

    async def provide_key(self, name: str, tenant: Tenant | None) -> Unready | None:
        is_shared = tenant is not None and self._shares_its_secret(tenant)
        try:
            secret = keys.of_tenant(tenant) if tenant and not is_shared else None
            await keys.load_api_key(self._kubernetes, secret, name, self._platform.ledger)
        except Invalid as error:
            return Unready("KeyUnusable", str(error))
        return (
            Unready("KeyUnusable", "spec.keySecret names someone else's Secret. Give it its own.")
            if is_shared
            else None
        )

    def _shares_its_secret(self, tenant: Tenant) -> bool:
        """Whose key it is would otherwise depend on who is reconciled first."""
        if (name := tenant.spec.key_secret) is None:
            return False
        others = (other for other in self.reconcilers.context.view.listed(Tenant) if other.name != tenant.name)
        is_reserved = name.startswith(keys.TENANTS) or name == self._given.admin_key.name
        return is_reserved or any(other.spec.key_secret == name for other in others)

    def _changed(self, key: Key, old: Seen | None, new: Seen | None) -> None:
        if not self._has_started:
            return
        if key[0] == SECRET.name:
            self._secrets.add(key)
        elif old and new and old.mirror == new.mirror:
            self.show(key)  # someone else may have written the status
        else:
            self._intake.queue.add(key)

    async def _load_secret(self, key: Key) -> None:
        _, name = key
        if name == self._given.admin_key.name:
            await keys.load_api_key(self._kubernetes, self._given.admin_key, None, self._platform.ledger)
        if name == self._given.master_key.name:
            await keys.load_master_key(
                self._kubernetes, self._given.master_key, self._platform.ledger, self._platform.settings
            )
        for tenant in self.reconcilers.context.view.listed(Tenant):
            if keys.secret_name(tenant) == name:
                self.reconcilers.queue.add((tenant.kind, tenant.name))

    async def _resync(self) -> None:
        """For deletions that no watch reported, and a ledger that went back in time."""
        for kind in (*KINDS, SECRET.name):
            await self.objects.relist(kind)
        for key in await self._intake.differences(list(KINDS)):
            self._intake.queue.add(key)
        self._secrets.add((SECRET.name, self._given.admin_key.name))

    async def _restore_shipped(self) -> None:
        """Where there is no tier or no policy at all, as in a new cluster, they were not deleted one by one."""
        defaults = shipped()
        for kind in {resource.kind for resource in defaults}:
            await self.objects.relist(kind)
            if not self.objects.of_kind(kind):
                await asyncio.gather(*(self._statuses.create(one) for one in defaults if one.kind == kind))


async def _every(seconds: float, chore: Callable[[], Awaitable[None]]) -> NoReturn:
    said = None
    while True:
        try:
            await chore()
            said = None
        except Exception as error:
            if said != (said := describe(error)):
                logger.warning("The operator will try again: %s", said)
        await asyncio.sleep(seconds)
