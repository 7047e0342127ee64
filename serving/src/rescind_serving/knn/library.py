"""A replica's copy of its Model's token keys, kept in step with the ledger."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence

from rescind import processes
from rescind.blocks import Block
from rescind.errors import Invalid
from rescind.fence import Fence
from rescind.generation import Basis
from rescind.index import CollectionMissing, point_ids, version_of
from rescind.ledger import catalog, tokens
from rescind.ledger.tokens import Keyed, Store
from rescind.ledger.tombstones import Stage
from rescind.ledger.transaction import pages
from rescind.platform import Platform
from rescind.resources import Model
from rescind.token_collections import COPY_BLOCKS
from rescind_serving.knn.roster import Roster
from rescind_serving.knn.shared import Handle
from rescind_serving.knn.shelf import Shelf

COPIES = 4
"""Of a Source's keys, while they are being sorted."""

logger = logging.getLogger(__name__)


class Library:
    def __init__(
        self, platform: Platform, fence: Fence, model: str, basis: Basis, use: Callable[[Handle], Awaitable[None]]
    ) -> None:
        self._platform, self._fence, self._model, self._basis, self._use = platform, fence, model, basis, use
        self.shelf, self.roster, self.stores = Shelf(basis.dimensions), Roster(), dict[str, Store]()
        self.searching = asyncio.Lock()
        """Held by whoever reads the shelf in this process, or replaces it."""
        self._changing = asyncio.Lock()
        self._loading: asyncio.Task[None] | None = None
        self._mark: object = None
        self._is_in_use = True
        fence.before_wipe.append(self._drop_erased)

    async def current(self) -> None:
        for _ in range(2):  # a load that had begun may have missed the last change
            if self._mark is not self._fence.view.content_mark:
                if self._loading is None or self._loading.done():
                    self._loading = asyncio.create_task(self._load())
                await asyncio.shield(self._loading)

    async def _load(self) -> None:
        async with self._changing:
            try:
                await self._follow()
            except CollectionMissing:  # a rebuild has just replaced it
                await self._follow()

    async def _follow(self) -> None:
        view, ledger = self._fence.view, self._platform.ledger
        mark, model = view.content_mark, view.find(Model, self._model)
        stores = {
            n: one for n, one in (await ledger.run(tokens.stores)).items() if model and n in model.spec.datastores
        }
        live = await ledger.run(
            tokens.listed, [name for name, one in stores.items() if one.weights == self._basis.weights]
        )
        wanted = {version: one for version, one in live.items() if not self._is_erased(one)}
        new = {version: one for version, one in wanted.items() if self.roster.number(version) not in self.roster.loaded}
        await self._change(
            {n: one for v, one in wanted.items() if (n := self.roster.number(v)) in self.roster.loaded}, {}
        )
        while batch := self._that_fit(new):
            await self._add(batch, await self._read(stores, batch))
        if new:
            logger.warning("The engine has too little free memory for the token keys of %d documents.", len(new))
        self.stores, self._mark = stores, mark

    def _that_fit(self, new: dict[int, Keyed]) -> dict[int, Keyed]:
        """Takes them out. There must be room to sort them, and later to sort the whole shelf again for an erasure."""
        room, batch = processes.free_memory() - self.shelf.pages.keys.numel() * COPIES if new else 0, {}
        for version, one in list(new.items()):
            if (need := one.tokens * self._basis.dimensions * (COPIES + 1)) <= room:
                room, batch[version] = room - need, new.pop(version)
        return batch

    async def _add(self, batch: Mapping[int, Keyed], blocks: Mapping[int, list[Block]]) -> None:
        number, by_source = self.roster.number, defaultdict[int, dict[int, list[Block]]](dict)
        for version, own in blocks.items():
            by_source[number(batch[version].provenance.source or "")][number(version)] = own
        await self._change(self.roster.loaded | {number(version): batch[version] for version in blocks}, by_source)

    async def _drop_erased(self) -> None:
        """It waits for a load that has begun, but needs none to succeed."""
        async with self._changing:
            if self._loading and self._loading.done():
                self._loading = None  # one that failed has what it had read, in its traceback
            await self._change({n: one for n, one in self.roster.loaded.items() if not self._is_erased(one)}, {})

    async def _change(self, loaded: Mapping[int, Keyed], new: Mapping[int, Mapping[int, list[Block]]]) -> None:
        if (dropped := self.roster.loaded.keys() - loaded.keys()) or new:
            shelf = await asyncio.to_thread(self.shelf.revised, dropped, new)
            async with self.searching:
                self.shelf.shared.close()
                self.shelf, self._is_in_use = shelf, False
        self.roster.use(loaded)
        if not self._is_in_use:
            await self._use(self.shelf.shared.handle)
            self._is_in_use = True

    async def _read(self, stores: Mapping[str, Store], new: Mapping[int, Keyed]) -> dict[int, list[Block]]:
        """Any that the index lacks are left out, until the worker has made them again."""
        ledger, index, found = self._platform.ledger, self._platform.index, defaultdict[int, list[Block]](list)
        for some in pages([*new], COPY_BLOCKS * 8):
            keys = {one.version.id: one.key for one in await ledger.run(catalog.open_versions, some)}
            for name, store in stores.items():
                ids = point_ids([(version, new[version].chunks) for version in keys if new[version].datastore == name])
                for page in pages(ids.tolist(), COPY_BLOCKS):
                    for point in await index.read(store.collection, page):
                        version = version_of(point.id)
                        found[version].append(Block.unsealed(keys[version], point.text, point.id, store.dimensions))
        return {version: blocks for version, blocks in found.items() if len(blocks) == new[version].chunks}

    def _is_erased(self, one: Keyed) -> bool:
        """Keys that are only blocked stay, masked, since a block can be lifted."""
        return any(stone.stage != Stage.BLOCKED for stone in self._fence.view.tombstones.covering(one.provenance))

    def check(self, datastores: Sequence[str]) -> None:
        for name in datastores:
            if (store := self.stores.get(name)) and store.weights != self._basis.weights:
                raise Invalid(
                    f'The token keys of Datastore "{name}" were made by other weights than those of Model '
                    f'"{self._model}". Use its spec.tokens.model, or the mode Context.',
                    "other_weights",
                )
