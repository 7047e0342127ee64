"""One process's copy of the fingerprints of works, kept in step with the ledger."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence

from rescind.fence import Fence, View
from rescind.guards.works import Reach, Works
from rescind.ledger import fingerprints, remnants, tokens
from rescind.ledger.transaction import pages
from rescind.platform import Platform
from rescind.provenance import Provenance
from rescind.resources import Model, Source
from rescind.resources.content import PROTECTED_LIMIT
from rescind.resources.model import Guards

PAGE_WORKS = 64

Listed = dict[int, tuple[Provenance, int]]
"""Versions, each with its limit."""


class Registry(ABC):
    def __init__(self, platform: Platform, fence: Fence) -> None:
        self._ledger, self._fence, self._works = platform.ledger, fence, Works(platform.digest_key)
        self._marks: tuple[object, object] = (None, None)
        self._live: Listed = {}
        self._loading: asyncio.Task[None] | None = None
        fence.before_wipe.append(self.current)

    async def current(self) -> Works:
        """With every work that this process knew of when it was asked, and none that it knew to be revoked."""
        for _ in range(2):  # a load that had begun may have missed the last change
            if self._marks != (self._mark(self._fence.view), self._fence.view.stones_mark):
                if self._loading is None or self._loading.done():
                    self._loading = asyncio.create_task(self._load())
                await asyncio.shield(self._loading)
        return self._works

    @abstractmethod
    def _mark(self, view: View) -> object: ...

    @abstractmethod
    async def _listed(self, view: View) -> Listed: ...

    async def _opened(self, versions: Sequence[int]) -> dict[int, bytes]:
        return await self._ledger.run(fingerprints.opened, versions)

    async def _load(self) -> None:
        view, table = self._fence.view, self._works.table
        marks = self._mark(view), view.stones_mark
        if marks[0] is not self._marks[0]:
            self._live = await self._listed(view)
        limits = {version: limit for version, (one, limit) in self._live.items() if not view.blocking(one)}
        new: dict[int, bytes] = {}
        for page in pages([*limits.keys() - table.versions], PAGE_WORKS):
            new |= await self._opened(page)
        table = await asyncio.to_thread(table.revised, limits, new) if limits or table.versions else table
        self._works.use(table, limits, {version: self._live[version][0].source for version in limits})
        self._marks = marks


class Protected(Registry):
    def _mark(self, view: View) -> object:
        return view.works_mark

    async def _listed(self, view: View) -> Listed:
        limits = {
            one.name: one.spec.quote_limit or PROTECTED_LIMIT for one in view.listed(Source) if one.spec.protected
        }
        live = await self._ledger.run(fingerprints.live, [*limits]) if limits else {}
        return {version: (provenance, limits[provenance.source or ""]) for version, provenance in live.items()}


class Copyable(Registry):
    """Documents with a quote limit that kNN-LM can copy from, though they are in no prompt.

    Replaced versions too, as an answer that is running may still draw on one.
    """

    def _mark(self, view: View) -> object:
        return view.content_mark

    async def _listed(self, view: View) -> Listed:
        live = {version: one.provenance for version, one in (await self._ledger.run(tokens.listed)).items()}
        limits = {
            (name, licenses): view.quote_limit(source, *licenses)
            for name, licenses in {(one.source, one.licenses) for one in live.values()}
            if (source := view.find(Source, name or ""))
        }
        return {
            version: (one, limit) for version, one in live.items() if (limit := limits.get((one.source, one.licenses)))
        }


class Remnants(Registry):
    """Revoked works that are in the weights of a Model which goes on serving."""

    def _mark(self, view: View) -> object:
        return view.stones_mark

    async def _listed(self, view: View) -> Listed:
        return dict.fromkeys(await self._ledger.run(remnants.listed), (Provenance(), PROTECTED_LIMIT))

    async def _opened(self, versions: Sequence[int]) -> dict[int, bytes]:
        return await self._ledger.run(remnants.opened, versions)


class Registries:
    def __init__(self, platform: Platform, fence: Fence) -> None:
        self.protected, self._platform, self._fence = Protected(platform, fence), platform, fence
        self._remnants: Remnants | None = None

    async def of(self, model: Model | None) -> tuple[Guards, list[Reach]]:
        """Its guards, and the works that they keep out. A receipt relies on those of a marked Model."""
        guards, works = model.spec.guards if model else Guards(), [Reach(await self.protected.current())]
        if not (model and any(map(self._fence.view.marks, model.versions))):
            return guards, works
        self._remnants = self._remnants or Remnants(self._platform, self._fence)
        enforced = guards.model_copy(update={"quotes": guards.quotes.model_copy(update={"mode": "Enforce"})})
        return enforced, [*works, Reach(await self._remnants.current())]
