"""Making a Datastore's token keys. It goes in turns, in the lane of erasures, and gives way to one at once."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from rescind import letters, sealing, token_collections
from rescind.blocks import Block
from rescind.errors import Revoked
from rescind.fence import Fence, Hold
from rescind.generation import Generator, Window
from rescind.index import Point, Terms, point_ids
from rescind.ledger import Topic, Transaction, catalog, fingerprints, jobs, tokens, until
from rescind.ledger.catalog import Opened
from rescind.ledger.tokens import Store
from rescind.ledger.transaction import pages
from rescind.platform import Platform
from rescind.reading import passages_of
from rescind.resources import Datastore, Model, conditions

TURN_SECONDS = 60
STEP_PASSAGES = 24
LEAD_CHARACTERS = 80
"""Of the passage before, so that a passage's first keys have some context."""


@dataclass
class Turn:
    store: Store
    engine: Generator
    present: set[int]
    ends: float = field(default_factory=lambda: time.monotonic() + TURN_SECONDS)


class Builder:
    def __init__(self, platform: Platform, fence: Fence, engine: Callable[[str], Generator]) -> None:
        self._platform, self._fence, self._engine = platform, fence, engine

    async def advance(self, name: str) -> None:
        """One turn, after which it queues the next."""
        ledger = self._platform.ledger
        filling = asyncio.create_task(self._turn(name))
        is_urgent = until(
            ledger.bell(Topic.JOB_ADDED), lambda: ledger.run(jobs.is_due, jobs.Kind.ERASE), bool, TURN_SECONDS * 5
        )
        watching = asyncio.create_task(is_urgent)
        try:
            await asyncio.wait([filling, watching], return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in (filling, watching):
                task.cancel()
            await asyncio.wait([filling, watching])
        if filling.cancelled() or not filling.result():
            await ledger.run(jobs.add, jobs.Kind.TOKENS, name)

    async def _turn(self, name: str) -> bool:
        return (turn := await self._begin(name)) is None or await self._fill(turn)

    async def _begin(self, name: str) -> Turn | None:
        platform, ledger = self._platform, self._platform.ledger
        await self._fence.current(await ledger.run(Transaction.epoch))
        view, store = self._fence.view, (await ledger.run(tokens.stores)).get(name)
        if (datastore := view.find(Datastore, name)) is None:
            return None
        if (wanted := datastore.spec.tokens) is None:
            await ledger.run(tokens.begin, name, None)
            await _to_the_end(token_collections.sweep(platform))
            return None
        model = view.find(Model, wanted.model)
        if model is None or not model.status.holds(conditions.READY):
            return None
        basis = await asyncio.wait_for((engine := self._engine(model.slot)).basis(), TURN_SECONDS)
        if store is None or store.weights != basis.weights:
            store = Store(name, await ledger.run(tokens.new_name), basis.weights, basis.dimensions)
            await ledger.run(tokens.begin, name, store)
        store, present = await _to_the_end(token_collections.mend(platform, store))
        return None if wanted.paused else Turn(store, engine, set(present.tolist()))

    async def _fill(self, turn: Turn) -> bool:
        """False if there is more to do. A document that has been begun comes first."""
        waiting = await self._platform.ledger.run(tokens.waiting, turn.store.datastore)
        free = [version for version, provenance in waiting if not self._fence.view.blocking(provenance)]
        free.sort(key=lambda version: int(point_ids([(version.id, 1)])[0]) in turn.present)
        while free:
            step = [free.pop()]
            while free and sum(version.chunks for version in step) < STEP_PASSAGES:
                step.append(free.pop())
            try:
                with self._fence.hold() as hold:
                    if not await self._key(turn, hold, [version.id for version in step]):
                        return False
            except Revoked:
                return False
        return True

    async def _key(self, turn: Turn, hold: Hold, versions: Sequence[int]) -> bool:
        platform, hold.is_undecided = self._platform, True
        opened = await platform.ledger.run(catalog.open_versions, versions)
        hold.depend(one.provenance for one in opened)
        hold.is_undecided = False
        await hold.cleared()
        stored = await passages_of(platform, opened)
        texts = {one.version.id: [passage.text for passage in stored[one.version.id].passages] for one in opened}
        whole = [one for one in opened if len(texts[one.version.id]) == one.version.chunks]
        due = [
            (one, point, Window(f"{before[-LEAD_CHARACTERS:]}\n\n" if before else "", text))
            for one in whole
            for point, before, text in zip(
                _points(one), ["", *texts[one.version.id]], texts[one.version.id], strict=False
            )
            if point not in turn.present
        ]
        for page in pages(due, STEP_PASSAGES * 2):
            if time.monotonic() > turn.ends:
                return False
            windows = [window for _, _, window in page]
            blocks = await hold.during(turn.engine.encode(windows, turn.store.weights, tuple(hold.depends_on)))
            await self._write(turn, [(one, point, block) for (one, point, _), block in zip(page, blocks, strict=True)])
        made = {one.version.id: await self._summary(turn.store, one, texts[one.version.id]) for one in whole}
        await _to_the_end(platform.ledger.run(tokens.add, turn.store, made))
        return True

    async def _write(self, turn: Turn, made: Sequence[tuple[Opened, int, Block]]) -> None:
        zero, no_terms = np.zeros(1, np.float32), Terms([], [])
        points = [Point(point, 0, zero, no_terms, block.sealed(one.key, point)) for one, point, block in made]
        await _to_the_end(self._platform.index.write(turn.store.collection, points))

    async def _summary(self, store: Store, one: Opened, texts: Sequence[str]) -> tuple[int, bytes]:
        count = 0
        for page in pages(_points(one), token_collections.COPY_BLOCKS):
            points = await self._platform.index.read(store.collection, page)
            count += sum(
                len(Block.unsealed(one.key, point.text, point.id, store.dimensions).values) for point in points
            )
        prints = await asyncio.to_thread(letters.fingerprints, self._platform.digest_key, " ".join(texts))
        return count, sealing.seal(one.key, prints, fingerprints.PLACE)


def _points(one: Opened) -> list[int]:
    return list(point_ids([(one.version.id, one.version.chunks)]).tolist())


async def _to_the_end[T](writing: Awaitable[T]) -> T:
    """A write that was cancelled could still land, after the erasure that it gave way to."""
    task = asyncio.ensure_future(writing)
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])
