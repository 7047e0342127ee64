"""One process's copy of the protected works, kept in step with the ledger."""

import asyncio

from rescind.fence import Fence
from rescind.guards.works import Works
from rescind.ledger import fingerprints
from rescind.ledger.transaction import pages
from rescind.platform import Platform
from rescind.resources import Source
from rescind.resources.content import PROTECTED_LIMIT

PAGE_WORKS = 64


class Registry:
    def __init__(self, platform: Platform, fence: Fence) -> None:
        self._ledger, self._fence, self._works = platform.ledger, fence, Works(platform.digest_key)
        self._mark: object = None
        self._loading: asyncio.Task[None] | None = None
        fence.before_wipe.append(self.current)

    async def current(self) -> Works:
        """With every work that this process knew of when it was asked, and none that it knew to be revoked."""
        for _ in range(2):  # a load that had begun may have missed the last change
            if self._mark is not self._fence.view.works_mark:
                if self._loading is None or self._loading.done():
                    self._loading = asyncio.create_task(self._load())
                await asyncio.shield(self._loading)
        return self._works

    async def _load(self) -> None:
        view, table = self._fence.view, self._works.table
        mark, sources = view.works_mark, {one.name: one.spec for one in view.listed(Source) if one.spec.protected}
        live = await self._ledger.run(fingerprints.live, [*sources]) if sources else {}
        limits = {
            version: sources[provenance.source or ""].quote_limit or PROTECTED_LIMIT
            for version, provenance in live.items()
            if not view.blocking(provenance)
        }
        new: dict[int, bytes] = {}
        for page in pages([*limits.keys() - table.versions], PAGE_WORKS):
            new |= await self._ledger.run(fingerprints.opened, page)
        self._works.use(
            await asyncio.to_thread(table.revised, limits, new) if limits or table.versions else table, limits
        )
        self._mark = mark
