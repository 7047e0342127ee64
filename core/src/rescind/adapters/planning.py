"""Which record is learned where, and in what order.

A plan is a function of the records and the settings alone, and a record's place one of that record alone. So taking a
record away changes its own stage and the later ones of its shard, and nothing else.
"""

import hashlib
import json
import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from rescind.resources.adapter import Training

SCORED_IN_A_SLICE = 32

Turns = tuple[tuple[str, str], ...]


def fingerprint(*parts: object) -> str:
    """Not keyed, and so never to be stored."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


@dataclass(frozen=True)
class Example:
    turns: Turns
    """Roles and contents. A passage of text is one turn without a role."""
    groups: tuple[str, ...]
    """Its subjects or, without any, its document's text. It goes where the first of them by lot goes."""
    versions: tuple[int, ...] = ()
    """Those of every copy."""

    @cached_property
    def id(self) -> str:
        return fingerprint(self.turns)

    @property
    def is_chat(self) -> bool:
        return bool(self.turns[0][0])

    @cached_property
    def text(self) -> str:
        return "\n".join(content for _, content in self.turns)

    @cached_property
    def gist(self) -> str:
        """The same for copies that differ in case, spacing, or the punctuation between words."""
        folded = unicodedata.normalize("NFKC", self.text).casefold()
        return fingerprint(re.sub(r"""[.,;:!?]+(?=\s|$)|["'‘’“”]""", "", folded).split())


@dataclass(frozen=True)
class Stage:
    """One slice of a shard, with all that came before it there."""

    id: str
    new: Sequence[Example]
    earlier: Sequence[Example]

    def lessons(self, settings: Training) -> list[Sequence[Example]]:
        """The batches. Earlier records come back evenly, the last time in the last epoch."""
        lots, order = random.Random(self.id), list[Example]()
        for epoch in range(settings.epochs):
            times = (
                epoch + 1
            ) * settings.rehearsals // settings.epochs - epoch * settings.rehearsals // settings.epochs
            order += sorted([*self.new, *[*self.earlier] * times], key=lambda _: lots.random())
        return [order[start : start + settings.batch] for start in range(0, len(order), settings.batch)]

    def size(self, settings: Training) -> int:
        return len(self.new) * settings.epochs + len(self.earlier) * settings.rehearsals


@dataclass
class Shard:
    stages: list[Stage] = field(default_factory=list)
    held_out: list[Example] = field(default_factory=list)

    @property
    def learned(self) -> list[Example]:
        return [example for stage in self.stages for example in stage.new]

    @property
    def scored(self) -> list[Example]:
        """The learned records on which quality is measured."""
        return [example for stage in self.stages for example in stage.new[:SCORED_IN_A_SLICE]]


def plan(examples: Iterable[Example], settings: Training, recipe: str) -> list[Shard]:
    """Only the shards that have something to learn. `recipe` stands for the base, the libraries and the device."""
    places, shards = defaultdict[tuple[int, int], list[Example]](list), defaultdict[int, Shard](Shard)
    for lot, example in sorted(_distinct(examples, settings.seed), key=lambda drawn: drawn[1].id):
        rest, number = divmod(lot, settings.shards)
        if _lot(settings.seed, "held out", example.gist) < settings.held_out * 2**64:
            shards[number].held_out.append(example)
        else:
            places[number, rest % settings.slices].append(example)
    for (number, _), new in sorted(places.items()):
        shard = shards[number]
        before = shard.stages[-1].id if shard.stages else [recipe, settings.plain()]
        shard.stages.append(Stage(fingerprint(before, [example.id for example in new]), new, shard.learned))
    return [shard for _, shard in sorted(shards.items()) if shard.stages]


def _distinct(examples: Iterable[Example], seed: int) -> Iterator[tuple[int, Example]]:
    """One of each set of copies, with the lot that places it."""
    copies = defaultdict[str, list[Example]](list)
    for example in examples:
        copies[example.gist].append(example)
    for same in copies.values():
        lots = ((_lot(seed, group), example) for example in same for group in example.groups)
        lot, first = min(lots, key=lambda drawn: (drawn[0], drawn[1].id))
        yield lot, replace(first, versions=tuple(sorted({version for one in same for version in one.versions})))


def _lot(*parts: object) -> int:
    return int(fingerprint(*parts)[:16], 16)
