"""One request's two masks, which it shares with vLLM's workers: who may vote on its tokens, and who has."""

import numpy as np

from rescind.fence import Fence, Hold
from rescind.generation import Mixing
from rescind.provenance import Provenance
from rescind_serving.knn.pages import NOBODY
from rescind_serving.knn.roster import Roster
from rescind_serving.knn.shared import Shared


class Ballot:
    def __init__(self, fence: Fence, hold: Hold, roster: Roster, mixing: Mixing) -> None:
        self.hold, self.masks = hold, Shared("rescind-masks", *[("?", (roster.size,))] * 2)
        self._fence, self._roster, self._mixing, self._documents = fence, roster, mixing, roster.loaded
        self._allowed, self._used = self.masks.arrays
        self._allowed[:], self._mark = roster.allowed(fence.view, mixing), fence.view.content_mark
        self._counted, self._unreported = np.arange(roster.size) == NOBODY, list[Provenance]()
        hold.on_tombstones = self._narrow

    def count(self) -> None:
        """The hold comes to depend on each document that has voted."""
        self._counted[fresh := np.flatnonzero(self._used > self._counted)] = True
        self._unreported += (voters := [self._documents[number].provenance for number in fresh.tolist()])
        self.hold.depend(voters)

    def report(self) -> tuple[Provenance, ...]:
        """Those that have voted for the first time since the last report."""
        self.count()
        if self._mark is not self._fence.view.content_mark:
            self._narrow()
        voters, self._unreported = tuple(self._unreported), []
        return voters

    def close(self) -> None:
        self.hold.on_tombstones = None
        self.masks.close()

    def _narrow(self) -> None:
        self._mark = self._fence.view.content_mark
        self._allowed &= self._roster.allowed(self._fence.view, self._mixing)[: len(self._allowed)]
