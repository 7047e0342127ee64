"""All the pages of one replica, in one shared file that is made anew for each change."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rescind.blocks import Block
from rescind_serving.knn.hooks import LABEL
from rescind_serving.knn.pages import NOBODY, Pages
from rescind_serving.knn.shared import Shared

Loose = tuple[Tensor, Tensor, Tensor]
"""Keys, values and documents, in no order."""


@dataclass(frozen=True)
class Run:
    """Pages of one Source that were sorted together."""

    source: int
    start: int
    end: int
    documents: frozenset[int]


class Shelf:
    def __init__(self, dimensions: int, parts: Sequence[tuple[int, frozenset[int], Pages]] = ()) -> None:
        self._dimensions, self._runs, at = dimensions, list[Run](), 0
        self.shared = Shared(LABEL, *Pages.shapes(sum(len(pages.keys) for _, _, pages in parts), dimensions))
        self.pages = Pages.over(self.shared.arrays)
        for source, documents, pages in parts:
            self._runs.append(run := Run(source, at, at := at + len(pages.keys), documents))
            for ours, theirs in zip(self.pages.part(run.start, run.end), pages, strict=True):
                ours.copy_(theirs)

    def revised(self, dropped: Set[int], new: Mapping[int, Mapping[int, Sequence[Block]]]) -> Shelf:
        """`new` is by Source and document. A run that loses a document is sorted again, as its centres derive from it.

        So is one that is no larger than what joins it, which keeps a Source's runs few.
        """
        parts = []
        for source in sorted({*new, *(run.source for run in self._runs)}):
            own = sorted((run for run in self._runs if run.source == source), key=lambda run: run.start - run.end)
            loose = [
                *_loose(new.get(source, {})),
                *(self._kept(run, dropped) for run in own if run.documents & dropped),
            ]
            whole = [run for run in own if not run.documents & dropped]
            while whole and self.pages.documents[whole[-1].start : whole[-1].end].numel() <= 2 * _size(loose):
                loose.append(self._kept(whole.pop(), dropped))
            parts += [(source, run.documents, self.pages.part(run.start, run.end)) for run in whole]
            if _size(loose):
                keys, values, documents = map(torch.cat, zip(*loose, strict=True))
                parts.append(
                    (source, frozenset(documents.unique().tolist()), Pages.of(keys, values, documents, source))
                )
        return Shelf(self._dimensions, parts)

    def _kept(self, run: Run, dropped: Set[int]) -> Loose:
        pages = self.pages.part(run.start, run.end)
        stays = ~torch.isin(pages.documents, torch.tensor([NOBODY, *dropped], dtype=torch.int32))
        return pages.keys[stays], pages.values[stays], pages.documents[stays]


def _loose(documents: Mapping[int, Sequence[Block]]) -> Iterator[Loose]:
    for document, blocks in documents.items():
        values = torch.from_numpy(np.concatenate([block.values for block in blocks]))
        yield (
            torch.from_numpy(np.concatenate([block.keys for block in blocks])),
            values,
            torch.full_like(values, document),
        )


def _size(loose: Sequence[Loose]) -> int:
    return sum(len(values) for _, values, _ in loose)
