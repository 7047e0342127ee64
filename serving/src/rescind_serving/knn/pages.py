"""Keys in pages of near ones. A search ranks the pages by their centres, and reads the best.

No page mixes two Sources, so what a reader finds does not depend on any Source that it cannot read.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import torch
from numpy.typing import NDArray
from torch import Tensor

from rescind_serving.knn.keys import inverse_lengths, products, quantised
from rescind_serving.knn.shared import Shape

PAGE = 64
PROBED = 96
BRANCHES, CELL = 48, 4 * PAGE
ROUNDS, SAMPLED_FOR_EACH = 6, 96
MOST_IN_A_CELL = 0.95
STEP = 16_384
NOBODY = 0
"""The document of the empty places in a page."""


class Neighbours(NamedTuple):
    """Nearest first. Where there are too few, the similarity is minus infinity."""

    similarities: Tensor
    values: Tensor
    documents: Tensor


class Pages(NamedTuple):
    keys: Tensor
    scales: Tensor
    values: Tensor
    documents: Tensor
    centres: Tensor
    centre_scales: Tensor
    sources: Tensor

    @classmethod
    def of(cls, keys: Tensor, values: Tensor, documents: Tensor, source: int) -> Self:
        lots, places = torch.Generator().manual_seed(0), []
        for cell in _cells(keys, torch.arange(len(keys)), lots):
            places.append(torch.nn.functional.pad(cell, (0, -len(cell) % PAGE), value=-1))
        order = torch.cat(places).view(-1, PAGE)
        paged = keys[order].mul_((order >= 0)[:, :, None])
        scales = torch.cat([inverse_lengths(some) for some in paged.split(STEP // PAGE)])
        sums = [
            torch.bmm(s[:, None], k.float())[:, 0]
            for s, k in zip(scales.split(STEP // PAGE), paged.split(STEP // PAGE), strict=True)
        ]
        centres = quantised(torch.cat(sums))
        owners, sources = documents[order] * (order >= 0), torch.full((len(order),), source, dtype=torch.int32)
        return cls(paged, scales, values[order], owners, centres, inverse_lengths(centres), sources)

    @classmethod
    def over(cls, arrays: Sequence[NDArray[Any]]) -> Self:
        return cls(*map(torch.from_numpy, arrays))

    @staticmethod
    def shapes(pages: int, dimensions: int) -> list[Shape]:
        each = (pages, PAGE)
        return [
            ("i1", (*each, dimensions)),
            ("f4", each),
            ("i4", each),
            ("i4", each),
            ("i1", (pages, dimensions)),
            ("f4", (pages,)),
            ("i4", (pages,)),
        ]

    def part(self, start: int, end: int) -> Self:
        return type(self)(*(one[start:end] for one in self))

    def search(self, queries: Tensor, allowed: Sequence[Tensor], count: int, probed: int = PROBED) -> Neighbours:
        """Each query has a mask over the numbers of Sources and documents. Its last entry stands for any higher."""
        found = Neighbours(
            torch.full((len(queries), count), -torch.inf),
            *(torch.zeros((len(queries), count), dtype=torch.int32) for _ in range(2)),
        )
        if not len(self.keys):
            return found
        ranks, lengths = products(queries, self.centres) * self.centre_scales, inverse_lengths(queries)
        for row, mask in enumerate(allowed):
            ranked = ranks[row].masked_fill_(~_looked_up(mask, self.sources), -torch.inf)
            pages = ranked.topk(min(probed, len(ranked)), sorted=False).indices
            documents = self.documents.index_select(0, pages).view(-1)
            similarities = products(queries[row, None], self.keys.index_select(0, pages).flatten(0, 1))[0]
            similarities = similarities * self.scales.index_select(0, pages).view(-1)
            is_allowed = _looked_up(mask, documents)
            best, places = similarities.masked_fill_(~is_allowed, -torch.inf).topk(min(count, len(documents)))
            found.similarities[row, : len(best)] = best * lengths[row]
            found.values[row, : len(best)] = self.values.index_select(0, pages).view(-1)[places]
            found.documents[row, : len(best)] = documents[places] * is_allowed[places]
        return found


def _looked_up(mask: Tensor, numbers: Tensor) -> Tensor:
    return mask.index_select(0, numbers.clamp_max(len(mask) - 1))


def _cells(keys: Tensor, members: Tensor, lots: torch.Generator) -> Iterator[Tensor]:
    """By k-means, level after level, so that the time grows little faster than the keys."""
    count = min(len(members) // CELL, BRANCHES)
    if count < 2:
        yield _in_order(keys, members)
        return
    sample = keys[members[torch.randperm(len(members), generator=lots)[: count * SAMPLED_FOR_EACH]]]
    centres, units = sample[:count], sample * inverse_lengths(sample)[:, None]
    for _ in range(ROUNDS):
        centres = quantised(torch.zeros(centres.shape).index_add_(0, _nearest(sample, centres), units))
    nearest = torch.cat([_nearest(keys[some], centres) for some in members.split(STEP)])
    for cell in members[nearest.argsort(stable=True)].split(nearest.bincount().tolist()):
        if len(cell) > len(members) * MOST_IN_A_CELL:  # they are nearly all the same
            yield cell
        elif len(cell):
            yield from _cells(keys, cell, lots)


def _nearest(keys: Tensor, centres: Tensor) -> Tensor:
    return (products(keys, centres) * inverse_lengths(centres)).argmax(1)


def _in_order(keys: Tensor, members: Tensor) -> Tensor:
    """Along the line on which they differ most, so that each of a cell's pages has a centre of its own."""
    if len(members) <= PAGE:
        return members
    units = torch.nn.functional.normalize(keys[members].float())
    units -= units.mean(0)
    places = units @ units[0]
    for _ in range(3):
        places = units @ torch.nn.functional.normalize(places @ units, dim=0)
    return members[places.argsort(stable=True)]
