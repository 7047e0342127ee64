"""The numbers by which a replica's pages know Sources and documents, and which of those a request may draw on."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from rescind.fence import View
from rescind.generation import Mixing
from rescind.ledger.tokens import Keyed
from rescind.provenance import Provenance

Grant = tuple[str, tuple[str, ...]]
"""A Source and a document's own licences, which together decide who may read it."""


class Roster:
    """No number is used twice, so a running request's mask stays right whatever is loaded or dropped."""

    def __init__(self) -> None:
        self.loaded: dict[int, Keyed] = {}
        """By number."""
        self._numbers: dict[str | int, int] = {}
        self._grants: dict[Grant, NDArray[np.int64]] = {}
        self._epochs = np.zeros(0, np.int64)
        self._blocked: tuple[object, list[int]] = (None, [])

    def number(self, source_or_version: str | int) -> int:
        return self._numbers.setdefault(source_or_version, len(self._numbers) + 1)

    @property
    def size(self) -> int:
        """With one place for nobody, and one for all who come later."""
        return len(self._numbers) + 2

    def use(self, loaded: Mapping[int, Keyed]) -> None:
        grants: dict[Grant, list[int]] = {}
        for number, one in loaded.items():
            grants.setdefault((one.provenance.source or "", one.provenance.licenses), []).append(number)
        self.loaded, self._grants = dict(loaded), {grant: np.array(numbers) for grant, numbers in grants.items()}
        self._epochs, self._blocked = np.zeros(self.size, np.int64), (None, [])
        self._epochs[[*loaded]] = [one.epoch for one in loaded.values()]

    def allowed(self, view: View, mixing: Mixing) -> NDArray[np.bool_]:
        """Keys that are newer than the gateway's view are left out, as it lacks their fingerprints."""
        mask, sources = np.zeros(self.size, bool), set(mixing.sources)
        for (source, licenses), numbers in self._grants.items():
            if source in sources and not view.refusal(Provenance(source, licenses=licenses), mixing.reader):
                mask[self.number(source)], mask[numbers] = True, self._epochs[numbers] <= mixing.epoch
        if self._blocked[0] is not view.stones_mark:
            self._blocked = view.stones_mark, [n for n, one in self.loaded.items() if view.blocking(one.provenance)]
        mask[self._blocked[1]] = False
        return mask
