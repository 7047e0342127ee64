"""What training and importing share: parts that are made once, and a build that is published only if it is clean."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

from rescind import sealing
from rescind.adapters import standing
from rescind.errors import Invalid, TooLarge
from rescind.fence import Fence, Hold
from rescind.ledger import Transaction, builds, parts
from rescind.ledger.builds import Build, Run
from rescind.ledger.parts import Lineage, Part
from rescind.ledger.transaction import new_id
from rescind.platform import Platform
from rescind.provenance import Provenance
from rescind.resources import Adapter, Model, Source
from rescind.values import now

NICENESS = 10


class Outdated(Exception):
    """The spec, the rights or the records changed under the work, which starts again from its checkpoints."""


class Workshop:
    def __init__(self, platform: Platform, fence: Fence, adapter: Adapter, records: Hold, rights: Hold) -> None:
        self.platform, self.fence, self.adapter, self.records = platform, fence, adapter, records
        self.model = fence.view.require(Model, adapter.spec.model)
        self.run, self.parts, self.grants = Run(), dict[int, Part](), list[Provenance]()
        self.stored: dict[str, Part] = {}
        """By address, the parts that earlier work has left whole."""
        self._rights, self._is_closed, self._is_silent = rights, False, False
        self._thread = ThreadPoolExecutor(1, "adapter", os.nice, (NICENESS,))  # torch's settings are a thread's own

    @classmethod
    @asynccontextmanager
    async def open(
        cls, platform: Platform, fence: Fence, adapter: Adapter, is_silent: bool = False
    ) -> AsyncIterator[Workshop]:
        """A fault of the input is recorded for the status, and not raised."""
        with fence.hold() as records, fence.hold(adapter.spec.tenant) as rights:
            shop, ledger = cls(platform, fence, adapter, records, rights), platform.ledger
            shop._is_silent, last = is_silent, await ledger.run(builds.run, adapter.name)
            rights.depend([Provenance(tenant=adapter.spec.tenant, adapter=adapter.name)])
            shop.run = Run(
                stamp=await standing.stamp(ledger, fence.view, adapter), spec=shop.digest(adapter.spec.recipe)
            )
            if last.cut_off and last.spec == shop.run.spec and not is_silent:
                shop.run = last
            else:
                shop.run.cut_off = await ledger.run(Transaction.epoch)
            whole = await platform.vault.whole(adapter.name)
            shop.stored = {part.address: part for part in await ledger.run(parts.of, adapter.name) if part.id in whole}
            try:
                await shop.report()
                yield shop
                shop.run = Run()
                await shop.report()
            except (Invalid, TooLarge) as error:
                reason = "Invalid" if error.code.islower() else error.code
                shop.run = Run(stamp=shop.run.stamp, error=str(error), reason=reason, ended_at=now())
                await shop.report()
                if is_silent:
                    raise
            finally:
                shop._is_closed = True
                await asyncio.to_thread(shop._thread.shutdown)

    def check(self) -> None:
        """From any thread."""
        view = self.fence.view
        adapter, model = view.find(Adapter, self.adapter.name), view.find(Model, self.model.name)
        is_wanted = adapter and model and (adapter.spec, model.spec.base) == (self.adapter.spec, self.model.spec.base)
        if self._is_closed or self.records.is_cut or self._rights.is_cut or not is_wanted:
            raise Outdated

    def stand_on(self, source: str, *licenses: str) -> None:
        found = self.fence.view.find(Source, source, deleted_too=True)
        grant = Provenance(source, found.spec.tenant if found else None, licenses=licenses, adapter=self.adapter.name)
        if grant not in self._rights.depends_on:
            self.grants.append(grant)
            self._rights.depend([grant])

    def digest(self, *said: object) -> str:
        return sealing.digest(self.platform.digest_key, "adapter", repr(said))

    async def compute[T](self, work: Callable[..., T], *args: Any) -> T:
        self.check()
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *args)

    async def part(self, address: str, seen: Lineage, make: Callable[[], Awaitable[bytes]]) -> Part:
        """`address` is a digest of all that goes into it."""
        traced, part = self.digest(sorted(seen.versions.items()), sorted(seen.sources)), self.stored.get(address)
        if part and part.seen != traced and not await self.platform.ledger.run(parts.adopt, part.id, seen, traced):
            part = None
        if part is None:
            data = await make()
            part = Part(new_id(), self.adapter.name, address, self.digest_of(data), len(data), traced)
            self.check()
            await self.platform.vault.put(part, self.adapter.spec.tenant, seen, data)
        self.parts[part.id] = part
        return part

    def digest_of(self, data: bytes) -> str:
        return self.digest(hashlib.sha256(data).digest())

    async def read(self, part: Part) -> bytes:
        return await self.platform.vault.get(part.adapter, part.id)

    async def report(self) -> None:
        if not self._is_silent:
            await self.platform.ledger.run(builds.report, self.adapter.name, self.run.model_copy())

    async def publish(self, router: Part, shards: Sequence[Part], known: int | None = None, **about: Any) -> None:
        """`known` is the epoch up to which the tombstones were checked, if `records` does not follow them."""
        build = Build(
            id=router.id,
            shards=[shard.id for shard in shards],
            parts=[*self.parts],
            size=sum(part.size for part in self.parts.values()),
            digest=self.digest([part.digest for part in (router, *shards)]),
            base=self.model.spec.base,
            grants=self.grants,
            stamp=self.run.stamp,
            published_at=now(),
            **about,
        )
        ledger = self.platform.ledger
        await self.fence.current(await ledger.run(Transaction.epoch))
        self.check()
        if not await ledger.run(builds.publish, self.adapter.name, build, known or self.fence.view.epoch):
            raise Outdated
