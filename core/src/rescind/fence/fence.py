"""A process's lease, and the holds that it checks against every tombstone it hears of.

Everything here runs on one event loop. A change is applied before it is acknowledged, and output is checked with
no `await` before its release, so no release can follow the acknowledgement.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from rescind.errors import RescindError, Revoked, Unavailable, describe
from rescind.fence.journal import Journal
from rescind.fence.view import View
from rescind.ledger import Bell, Ledger, Topic, leases, until
from rescind.ledger.changes import Changes
from rescind.ledger.tombstones import Stage
from rescind.processes import Processes, pid_space
from rescind.provenance import Provenance

Wiper = Callable[[], Awaitable[leases.Wipe]]

RENEWALS_PER_LEASE = 5
RETRY_SECONDS = 0.25
POLL_SECONDS = 0.05

logger = logging.getLogger(__name__)


def boottime() -> float:
    """Unlike the monotonic clock, this one goes on while the machine is suspended."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class Hold:
    """One piece of work, and the content that it has in memory."""

    def __init__(self, fence: Fence, reader: str | None) -> None:
        self.depends_on: set[Provenance] = set()
        self.beneath: set[Provenance] = set()
        """Blocked content that it has all the same, to be let go when its erasure begins."""
        self.is_undecided = False
        """Set while the work may come to depend on anything."""
        self.on_tombstones: Callable[[], None] | None = None
        self._fence, self._reader = fence, reader
        self._grants: dict[tuple[object, ...], Provenance] = {}
        """One for each ground on which access can end. An answer can depend on thousands of documents."""
        self._waits: set[asyncio.Timeout] = set()
        self._cut: Revoked | None = None
        self._checked_at = boottime()

    @property
    def is_cut(self) -> bool:
        return self._cut is not None

    def depend(self, provenances: Iterable[Provenance]) -> None:
        new = set(provenances) - self.depends_on
        self.depends_on |= new
        grants = {(p.source, p.licenses, p.adapter, p.build): p for p in new}
        self._check([*filter(self._fence.view.blocking, new), *(grants[one] for one in grants.keys() - self._grants)])
        self._grants.update(grants.items())

    def check(self, with_tombstones: bool = True) -> None:
        """Cut the work, for good, if anything that it depends on may no longer be released."""
        self._checked_at = boottime()
        self._check(
            [*filter(self._fence.view.blocking, self.depends_on if with_tombstones else ()), *self._grants.values()]
        )

    def _check(self, provenances: Iterable[Provenance]) -> None:
        for provenance in () if self._cut else provenances:
            if refusal := self._fence.view.refusal(provenance, self._reader):
                self._cut = refusal
                for wait in self._waits:
                    wait.reschedule(0)
                return

    async def cleared(self) -> None:
        """Call this last before each release. It returns without yielding unless the lease has lapsed."""
        if not self._fence.is_current:
            await self.during(self._fence.current())
        if boottime() - self._checked_at > RETRY_SECONDS:  # a Source can expire without any change in the ledger
            self.check(with_tombstones=False)
        if self._cut:
            raise self._cut

    async def during[T](self, work: Awaitable[T]) -> T:
        """Wait for something, but cancel it the moment that the hold is cut."""
        try:
            async with asyncio.timeout(0 if self._cut else None) as wait:
                self._waits.add(wait)
                try:
                    return await work
                finally:
                    self._waits.discard(wait)
        except TimeoutError:
            if self._cut:
                raise self._cut from None
            raise


class Fence:
    def __init__(
        self,
        ledger: Ledger,
        journal: Journal,
        role: str,
        seconds: float,
        wipe: Wiper | None = None,
        helpers: Iterable[int] = (),
    ) -> None:
        """`helpers` are the ids of other processes that hold this one's content, and `wipe` clears its caches."""
        self.holder = leases.Holder(f"{role}-{secrets.token_hex(6)}", role, Processes.of(*helpers))
        self.view = View()
        self.before_wipe: list[Callable[[], Awaitable[object]]] = []
        """Each drops what is revoked from something that this process keeps between requests."""
        self._ledger, self._journal, self._seconds, self._wipe = ledger, journal, seconds, wipe
        self._good_until = 0.0
        self._acknowledged = self._wiped = self._clean_at = 0
        self._trouble = "its lease has lapsed"
        self._holds: set[Hold] = set()
        self._renewed, self._released, self._stirred = Bell(), Bell(), ledger.bell(Topic.FENCE)
        self._tasks: list[asyncio.Task[None]] = []

    async def start(self) -> Self:
        await self._join(is_new=True)
        self._tasks = [asyncio.create_task(self._follow()), asyncio.create_task(self._keep_wiped())]
        return self

    async def aclose(self) -> None:
        """Stop releasing. If anything is still held, the lease stays until this process is proved gone."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._good_until = 0.0
        if not self._holds and not self._wipe:
            with suppress(Unavailable):
                await self._ledger.run(leases.end, self.holder.id)

    @property
    def is_current(self) -> bool:
        return boottime() < self._good_until

    @property
    def _renewal_due(self) -> float:
        return self._good_until - self._seconds * (1 - 1 / RENEWALS_PER_LEASE)

    async def current(self, epoch: int = 0) -> None:
        """Wait, for a lease's length at most, until this process may serve and knows of the given epoch."""
        end = boottime() + self._seconds
        while not (self.is_current and self.view.epoch >= epoch):
            if boottime() >= end:
                raise Unavailable(f"This process cannot tell what is revoked, so it is not serving: {self._trouble}")
            seen = self._renewed.rings
            self._stirred.ring()
            await self._renewed.wait(seen, RETRY_SECONDS)

    @contextmanager
    def hold(self, reader: str | None = None) -> Iterator[Hold]:
        """With a reader, the hold is also cut when that tenant's access ends."""
        hold = Hold(self, reader)
        self._holds.add(hold)
        try:
            yield hold
        finally:
            self._holds.discard(hold)
            self._released.ring()

    async def _follow(self) -> None:
        in_step = True
        while True:
            seen = self._stirred.rings
            try:
                # An outage may have been a failover to a ledger that lacks commits, and only the journal can tell.
                await (self._renew() if in_step and self.is_current else self._join(is_new=False))
                if self._acknowledged != (epoch := self.view.epoch):
                    await self._ledger.run(leases.acknowledge, self.holder.id, epoch)
                    self._acknowledged = epoch
                in_step = True
                await self._stirred.wait(seen, self._renewal_due - boottime())
            except Exception as error:
                if in_step:
                    logger.warning("The %s lost the ledger: %s", self.holder.role, describe(error))
                in_step, self._trouble = False, describe(error)
                if not isinstance(error, Unavailable) or error.code == leases.WENT_BACK:
                    self._good_until = 0.0
                await asyncio.sleep(RETRY_SECONDS)

    async def _join(self, is_new: bool) -> None:
        await self._journal.compare()
        asked = boottime()
        changes = await self._ledger.run(leases.join, self.holder, self._seconds, is_new)
        self.view = View()
        self._acknowledged = self._wiped = changes.epoch if is_new else 0
        self._clean_at = changes.epoch if is_new else min(self._clean_at, changes.epoch)
        self._learn(changes, asked)

    async def _renew(self) -> None:
        asked = boottime()
        if asked >= self._renewal_due:
            self._learn(await self._ledger.run(leases.renew, self.holder.id, self._seconds, self.view.epoch), asked)
        else:  # news alone needs no lock and no commit, so all holders can fetch it at once
            self._learn(await self._ledger.run(leases.news, self.view.epoch), None)

    def _learn(self, changes: Changes, asked: float | None) -> None:
        self.view.apply(changes)
        if changes.stones or changes.stored or changes.adapters:
            for hold in self._holds:
                hold.check(with_tombstones=bool(changes.stones))
                if changes.stones and hold.on_tombstones:
                    hold.on_tombstones()
        if asked is not None:  # timed from before we asked, so that it ends before the ledger's record of it does
            self._good_until = asked + self._seconds
        self._renewed.ring()

    async def _keep_wiped(self) -> None:
        seen = 0
        while True:
            seen = await self._renewed.wait(seen, None)
            view, epoch = self.view, self.view.epoch
            due = {
                t.name for t in view.tombstones.open.values() if t.stage == Stage.ERASING and t.wipe_epoch > self._wiped
            }
            # An erasure can have ended without us, if we were wrongly taken for gone.
            if not due and view.tombstones.wipe_epoch <= self._clean_at:
                continue
            earlier = set(self._holds)  # later work knows of the tombstones from its start
            while self._holds_any(earlier & self._holds, due):
                await self._released.wait(self._released.rings, POLL_SECONDS)
            try:
                for drop in self.before_wipe:
                    await drop()
                report = await self._wipe() if self._wipe else None
                if report and not (report.clean and report.control_found):
                    raise RescindError("its attention cache could not be shown to be clean")
                await self._ledger.run(leases.report_wipe, self.holder.id, epoch, report)
                if view is self.view:
                    self._wiped = self._clean_at = epoch
            except Exception as error:
                logger.error("The %s could not wipe itself: %s", self.holder.role, describe(error))

    def _holds_any(self, holds: set[Hold], names: set[str]) -> bool:
        held = (provenance for hold in holds for provenance in (*hold.depends_on, *hold.beneath))
        covered = (stone.name in names for provenance in held for stone in self.view.tombstones.covering(provenance))
        # Work that was cut for another reason may hold a build whose lineage is no longer known.
        return any(hold.is_undecided or hold.is_cut for hold in holds) or any(covered)


async def acknowledged(ledger: Ledger, epoch: int, seconds: float) -> list[str]:
    """Wait until every unexpired lease has acknowledged the epoch. Returns the roles of those that still have not."""
    return await until(
        ledger.bell(Topic.ACKNOWLEDGED), lambda: ledger.run(leases.behind, epoch), lambda r: not r, seconds
    )


async def reap(ledger: Ledger, is_dead_space: Callable[[str], bool] = lambda _: False) -> None:
    """End the leases of processes that are proved gone, or that ran in a boot or container known to be over."""
    for lease in await ledger.run(leases.listed):
        processes = lease.holder.processes
        if processes.are_gone() or (processes.space != pid_space() and is_dead_space(processes.space)):
            await ledger.run(leases.end, lease.holder.id)
