"""One process's copy of the protected works, kept in step with the ledger."""

import asyncio

from rescind.fence import Fence
from rescind.guards.works import Works
from rescind.ledger import fingerprints
from rescind.ledger.transaction import pages
from rescind.platform import Platform
from rescind.provenance import Provenance
from rescind.resources import Source
from rescind.resources.content import PROTECTED_LIMIT

PAGE_WORKS = 64


class Registry:
    def __init__(self, platform: Platform, fence: Fence) -> None:
        self._ledger, self._fence, self._works = platform.ledger, fence, Works(platform.digest_key)
        self._marks: tuple[object, object] = (None, None)
        self._live: dict[int, tuple[Provenance, int]] = {}
        self._loading: asyncio.Task[None] | None = None
        fence.before_wipe.append(self.current)

    async def current(self) -> Works:
        """With every work that this process knew of when it was asked, and none that it knew to be revoked."""
        for _ in range(2):  # a load that had begun may have missed the last change
            if self._marks != (self._fence.view.works_mark, self._fence.view.stones_mark):
                if self._loading is None or self._loading.done():
                    self._loading = asyncio.create_task(self._load())
                await asyncio.shield(self._loading)
        return self._works

    async def _load(self) -> None:
        view, table = self._fence.view, self._works.table
        marks = view.works_mark, view.stones_mark
        if marks[0] is not self._marks[0]:
            sources = {
                one.name: one.spec.quote_limit or PROTECTED_LIMIT for one in view.listed(Source) if one.spec.protected
            }
            live = await self._ledger.run(fingerprints.live, [*sources]) if sources else {}
            self._live = {
                version: (provenance, sources[provenance.source or ""]) for version, provenance in live.items()
            }
        limits = {
            version: limit for version, (provenance, limit) in self._live.items() if not view.blocking(provenance)
        }
        new: dict[int, bytes] = {}
        for page in pages([*limits.keys() - table.versions], PAGE_WORKS):
            new |= await self._ledger.run(fingerprints.opened, page)
        self._works.use(
            await asyncio.to_thread(table.revised, limits, new) if limits or table.versions else table, limits
        )
        self._marks = marks
