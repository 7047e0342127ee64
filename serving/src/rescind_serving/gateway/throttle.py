"""Each tenant's share of one gateway: how often it may ask, and how much it may have under way."""

import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from rescind.errors import TooMany
from rescind.ledger import Bell
from rescind.resources import Tenant

WAITING_PER_RUNNING = 4
UPLOADS_AT_ONCE = 2
"""Each is in memory, whole."""


@dataclass
class Line:
    """First come, first served: a request starts when few enough of those before it are still there."""

    requests: list[object] = field(default_factory=list)
    moved: Bell = field(default_factory=Bell)

    @asynccontextmanager
    async def turn(self, at_once: int) -> AsyncIterator[None]:
        self.requests.append(ticket := object())
        try:
            while self.requests.index(ticket) >= at_once:
                await self.moved.wait(self.moved.rings, None)
            yield
        finally:
            self.requests.remove(ticket)
            self.moved.ring()


class Throttle:
    def __init__(self) -> None:
        self._lines, self._uploads = defaultdict[str, Line](Line), defaultdict[str, Line](Line)
        self._paid_until: dict[str, float] = {}

    @asynccontextmanager
    async def turn(self, tenant: Tenant) -> AsyncIterator[None]:
        line, limits = self._lines[tenant.name], tenant.spec.limits
        if len(line.requests) >= limits.concurrent_requests * (1 + WAITING_PER_RUNNING):
            raise TooMany(f"{tenant} has {len(line.requests):,} requests under way or waiting. Let some end first.")
        if limits.requests_per_minute:
            self._pay(tenant, limits.requests_per_minute)
        async with line.turn(limits.concurrent_requests):
            yield

    @asynccontextmanager
    async def upload(self, tenant: str) -> AsyncIterator[None]:
        async with self._uploads[tenant].turn(UPLOADS_AT_ONCE):
            yield

    def _pay(self, tenant: Tenant, per_minute: int) -> None:
        """Each request takes its part of a minute, and a tenant may be up to one minute ahead."""
        moment = time.monotonic()
        ahead = max(self._paid_until.get(tenant.name, 0) - moment, 0) + 60 / per_minute
        if ahead > 60.001:
            wait = math.ceil(ahead - 60)
            raise TooMany(f"{tenant} may make {per_minute:,} requests a minute. Try again in {wait} s.", wait)
        self._paid_until[tenant.name] = moment + ahead
