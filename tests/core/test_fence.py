"""A seeded state machine over real fences and a real ledger, with a clock that the test moves.

Each message between a process and the ledger can be delayed or lost, on its way there or back. The invariant: once the
ledger says that nobody is behind a tombstone, no hold that depends on it is cleared.
"""

import asyncio
import random

import pytest

from rescind import admission
from rescind.errors import Unavailable
from rescind.fence import Fence, fence
from rescind.ledger import Bell, leases, tombstones
from rescind.ledger.database import Database
from rescind.provenance import Provenance
from rescind.resources import parse
from rescind.settings import Settings
from tests.rig.api import resource, source

LEASE = 10
SOURCES = [f"s{number}" for number in range(12)]


class Link:
    """One process's line to the ledger. Nothing moves on it until the machine says so."""

    def __init__(self, ledger):
        self.ledger, self.stirred, self.waiting, self.busy = ledger, Bell(), [], 0

    def bell(self, _):
        return self.stirred

    async def run(self, operation, *args):
        await self._gate()
        self.busy += 1
        try:
            result = await self.ledger.run(operation, *args)
        finally:
            self.busy -= 1
        await self._gate()
        return result

    async def _gate(self):
        self.waiting.append(gate := asyncio.get_running_loop().create_future())
        await gate


class NoJournal:
    async def compare(self):
        pass


class Machine:
    def __init__(self, ledger, seed):
        self.ledger, self.random, self.time = ledger, random.Random(seed), 0.0
        self.processes, self.holds, self.tasks = [], [], []
        self.revoked, self.blocked = {}, set()
        self.releases = self.refusals = 0

    async def step(self):
        actions = {
            self.deliver: 30,
            self.lose: 1,
            self.poll: 8,
            self.tick: 3,
            self.revoke: 1,
            self.request: 4,
            self.start: 1,
        }
        await self.random.choices(list(actions), list(actions.values()))[0]()
        for _ in range(10):
            await asyncio.sleep(0)
            while any(link.busy for _, link in self.processes):
                await asyncio.sleep(0)
        for name, epoch in self.revoked.items():
            if name not in self.blocked and not await self.ledger.run(leases.behind, epoch):
                self.blocked.add(name)
        for name, hold, _ in self.holds:
            if is_cleared(hold):
                assert name not in self.blocked, f"{name} was released after Blocked"
                self.releases += 1
            else:
                self.refusals += name in self.blocked

    def gate(self):
        # The first process has a good line, the others ever worse ones.
        links = [link for _, link in self.processes]
        link = self.random.choices(links, [4**-n for n in range(len(links))])[0] if links else None
        return link.waiting.pop(0) if link and link.waiting else None

    async def deliver(self):
        if gate := self.gate():
            gate.set_result(None)

    async def lose(self):
        if gate := self.gate():
            gate.set_exception(Unavailable("Lost."))

    async def poll(self):
        for _, link in self.processes:
            link.stirred.ring()

    async def tick(self):
        self.time += self.random.uniform(0, LEASE / 2)

    async def revoke(self):
        if (name := self.random.choice(SOURCES)) not in self.revoked:
            await self.ledger.run(admission.apply, [parse(resource("Revocation", name, target={"source": name}))])
            self.revoked[name] = (await self.ledger.run(tombstones.require, name)).blocked_epoch

    async def request(self):
        if self.processes:
            holding, name = self.random.choice(self.processes)[0].hold(), self.random.choice(SOURCES)
            hold = holding.__enter__()
            hold.depend([Provenance(name)])
            self.holds.append((name, hold, holding))

    async def start(self):
        if len(self.processes) < 3:
            process = Fence(link := Link(self.ledger), NoJournal(), "gateway", LEASE)
            self.processes.append((process, link))
            self.tasks.append(asyncio.create_task(process.start()))


def is_cleared(hold):
    """Whether output would be released now, without waiting."""
    if not hold._fence.is_current:
        return False
    try:
        hold.cleared().send(None)
    except StopIteration:
        return True
    except Exception:
        return False


async def explore(tmp_path, monkeypatch, seed):
    home = tmp_path / str(seed)
    home.mkdir()
    ledger = await Database(Settings(home)).prepare()
    machine = Machine(ledger, seed)
    monkeypatch.setattr(fence, "boottime", lambda: machine.time)
    monkeypatch.setattr(fence, "RETRY_SECONDS", 0)
    await ledger.run(lambda tx: tx.connection.connection.create_function("boottime", 0, lambda: machine.time))
    await ledger.run(admission.apply, [parse(source(name)) for name in SOURCES])
    try:
        for _ in range(600):
            await machine.step()
    finally:
        tasks = [*machine.tasks, *(task for process, _ in machine.processes for task in process._tasks)]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await ledger.aclose()
    return machine


async def test_nothing_is_released_after_blocked(tmp_path, monkeypatch):
    machines = [await explore(tmp_path, monkeypatch, seed) for seed in range(12)]
    assert min(sum(m.releases for m in machines), sum(m.refusals for m in machines)) > 1000


@pytest.mark.parametrize("fault", ["a lease timed from the reply", "running work not checked again"])
async def test_the_machine_catches_a_broken_fence(tmp_path, monkeypatch, fault):
    learn = Fence._learn
    if fault == "a lease timed from the reply":
        monkeypatch.setattr(
            Fence,
            "_learn",
            lambda self, changes, asked: learn(self, changes, None if asked is None else fence.boottime()),
        )
    else:
        check = fence.Hold.check
        monkeypatch.setattr(
            fence.Hold,
            "check",
            lambda hold, **how: None if hasattr(hold, "once") else setattr(hold, "once", check(hold, **how)),
        )
    with pytest.raises(AssertionError, match="released after Blocked"):
        for seed in range(12):
            await explore(tmp_path, monkeypatch, seed)
