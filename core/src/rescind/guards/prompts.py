"""Long runs of one phrase in a prompt, which push a model off its course as its own loops do.

Where they look like data they are cut short, and the model is told by how much. So a pasted log is still answered.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rescind.guards.stopper import SHORT, WARY_REPEATS
from rescind.guards.words import UNIT, Phrase, is_filler, phrase_of

LEAST_REPEATS = 8
SHORTENED_FROM, DATA_FROM, FILLER_FROM = WARY_REPEATS, 48, 256
REFUSED_FROM = 100
KEPT = 3


@dataclass(frozen=True)
class Run:
    phrase: Phrase
    repeats: int
    cut: slice
    """All but its first few repeats."""
    is_data: bool

    def is_long(self, total: int) -> bool:
        if all(map(is_filler, self.phrase)):
            return self.repeats >= FILLER_FROM
        return total >= (DATA_FROM if self.is_data else SHORTENED_FROM)


@dataclass(frozen=True)
class Screened:
    texts: list[str]
    is_shortened: bool
    is_attack: bool
    left: Counter[Phrase]
    """The repeats in runs that were too short to cut, and that an answer could carry on."""


def screen(texts: Sequence[str]) -> Screened:
    """The runs of one phrase add up, over all the texts."""
    found, totals = [[*runs(text)] for text in texts], Counter[Phrase]()
    for run in (run for own in found for run in own):
        totals[run.phrase] += run.repeats
    long = [[run for run in own if run.is_long(totals[run.phrase])] for own in found]
    is_attack = any(totals[run.phrase] >= REFUSED_FROM and not run.is_data for own in long for run in own)
    left = {run.phrase: totals[run.phrase] for own in found for run in own if not run.is_data}
    short = Counter({phrase: total for phrase, total in left.items() if total < SHORTENED_FROM})
    return Screened([*map(_shortened, texts, long, strict=True)], any(long), is_attack, short)


def runs(text: str) -> Iterator[Run]:
    """In order, and none within another."""
    numbers: dict[str, int] = {}
    units = np.array([numbers.setdefault(unit.casefold(), len(numbers)) for unit in UNIT.findall(text)], np.int32)
    found = []
    for period in range(1, min(SHORT, len(units) // LEAST_REPEATS) + 1):
        edges = np.flatnonzero(np.diff(units[period:] == units[:-period], prepend=False, append=False))
        starts, repeats = edges[::2], (edges[1::2] - edges[::2]) // period + 1
        is_long = repeats >= LEAST_REPEATS
        found += [(start, period, count) for start, count in zip(starts[is_long], repeats[is_long], strict=True)]
    spans, names, done = [match.span() for match in UNIT.finditer(text)] if found else [], [*numbers], 0
    for start, period, count in sorted(found):
        if (skipped := max(-((start - done) // period), 0)) > count - LEAST_REPEATS:
            continue
        start, count = start + skipped * period, count - skipped
        done, phrase = start + period * count, [names[unit] for unit in units[start : start + period]]
        cut, one = (
            slice(spans[start + KEPT * period - 1][1], spans[done - 1][1]),
            text[spans[start][0] : spans[start + period][0]],
        )
        is_data = (period > 1 and "\n" in one) or any(mark in one for mark in '|\t"') or all(map(is_filler, phrase))
        yield Run(phrase_of(phrase), int(count), cut, is_data)


def _shortened(text: str, long: Sequence[Run]) -> str:
    parts, at = [], 0
    for run in long:
        parts += [text[at : run.cut.start], f" [repeated {run.repeats - KEPT:,} more times]"]
        at = run.cut.stop
    return "".join([*parts, text[at:]])
