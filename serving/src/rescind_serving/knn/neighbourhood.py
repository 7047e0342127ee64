"""All that an engine does with token keys: making them, mixing them into an answer, and scoring a text."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, closing
from dataclasses import replace
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from rescind.blocks import Block
from rescind.errors import Unavailable
from rescind.fence import Fence, Hold
from rescind.generation import Basis, Found, Mixing, Piece, Prompt, Scored, Window
from rescind.ledger import tokens
from rescind.platform import Platform
from rescind.provenance import Provenance
from rescind_serving.knn.ballot import Ballot
from rescind_serving.knn.library import Library
from rescind_serving.knn.pages import NOBODY
from rescind_serving.knn.shared import Handle

QUERIES = 64
POLL_SECONDS = 0.01


class Reading(Protocol):
    """What a backend does for token keys."""

    async def digest(self) -> str: ...

    async def projection(self) -> bytes: ...

    async def install(self, projection: bytes) -> int:
        """Returns the dimensions of a key."""

    async def use(self, pages: Handle) -> None:
        """Returns when no worker has any other."""

    async def read(self, window: Window, with_logprobs: bool) -> tuple[Block, NDArray[np.float32]]: ...


class Neighbourhood:
    def __init__(self, reading: Reading, fence: Fence, basis: Basis, library: Library) -> None:
        self.basis, self.library, self._reading, self._fence = basis, library, reading, fence
        self._ballots: set[Ballot] = set()
        fence.before_wipe.append(self._end_those_that_drew)  # after the library's own, so that no more can draw

    @classmethod
    async def start(cls, reading: Reading, platform: Platform, fence: Fence, model: str) -> Neighbourhood:
        weights, ledger = await reading.digest(), platform.ledger
        matrix = await ledger.run(tokens.projection, weights)
        matrix = matrix or await ledger.run(tokens.projection, weights, await reading.projection())
        assert matrix, "it has just been offered"
        basis = Basis(weights, await reading.install(matrix))
        return cls(reading, fence, basis, Library(platform, fence, model, basis, reading.use))

    async def encode(self, windows: Sequence[Window], weights: str) -> list[Block]:
        if weights != self.basis.weights:
            raise Unavailable("The engine's weights have changed.")
        tasks = [asyncio.create_task(self._reading.read(window, False)) for window in windows]
        try:
            return [block for block, _ in await asyncio.gather(*tasks)]
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def mixed(
        self, hold: Hold, mixing: Mixing, generate: Callable[[Prompt], AsyncGenerator[Piece]], prompt: Prompt
    ) -> AsyncGenerator[Piece]:
        """The hold comes to depend on a document before the first token that it had a vote in goes out."""
        await self._prepare(mixing)
        with closing(Ballot(self._fence, hold, self.library.roster, mixing)) as ballot:
            self._ballots.add(ballot)
            try:
                async with aclosing(
                    generate(replace(prompt, mixing=replace(mixing, masks=ballot.masks.handle)))
                ) as pieces:
                    async for piece in pieces:
                        yield replace(piece, drew_on=voters) if (voters := ballot.report()) else piece
            finally:
                self._ballots.remove(ballot)

    async def score(self, hold: Hold, window: Window, mixing: Mixing | None, leaves_out: bool) -> Scored:
        block, logprobs = await self._reading.read(window, True)
        if mixing is None:
            return Scored(logprobs)
        await self._prepare(mixing)
        found, drew_on = await self._search(hold, block, mixing)
        without = {}
        for source in {one.source or "" for one in drew_on} if leaves_out else ():
            others = replace(mixing, sources=tuple(name for name in mixing.sources if name != source))
            without[source], more = await self._search(hold, block, others)
            drew_on |= more
        return Scored(logprobs, found, without, tuple(drew_on))

    async def _end_those_that_drew(self) -> None:
        """One whose text is being held back has not been counted yet, and a wipe would compute its tokens again."""
        for ballot in self._ballots:
            ballot.count()
        cut = {ballot for ballot in self._ballots if ballot.hold.is_cut}
        while cut & self._ballots:
            await asyncio.sleep(POLL_SECONDS)

    async def _prepare(self, mixing: Mixing) -> None:
        await self._fence.current(mixing.epoch)
        await self.library.current()
        self.library.check(mixing.datastores)

    async def _search(self, hold: Hold, block: Block, mixing: Mixing) -> tuple[Found, set[Provenance]]:
        library = self.library

        def search() -> list[torch.Tensor]:
            batches = torch.from_numpy(block.keys).split(QUERIES)
            found = [library.shelf.pages.search(some, [mask] * len(some), mixing.k) for some in batches]
            return [torch.cat(parts) for parts in zip(*found, strict=True)]

        async with library.searching:
            mask, documents = torch.from_numpy(library.roster.allowed(self._fence.view, mixing)), library.roster.loaded
            similarities, values, numbers = await asyncio.to_thread(search)
        drew_on = {documents[number].provenance for number in numbers.unique().tolist() if number != NOBODY}
        hold.depend(drew_on)
        return Found(similarities.numpy(), values.numpy() == block.values[:, None]), drew_on
