"""The repetition stopper. It sees the same units however the text is cut into pieces, with constant work for each.

A model that is kept in a short loop may leave it by reciting its training data. So such a loop is ended early, and one
that has gone on suspiciously long may end only with the answer.
"""

from collections import Counter, deque
from collections.abc import Mapping
from enum import StrEnum

from rescind.guards.words import LONGEST, UNIT, Phrase, is_filler, phrase_of

SHORT = 12
"""The most units in a short loop's phrase."""
WARY_REPEATS, MOST_REPEATS = 24, 56
GLUED_UNITS = 28
"""This many in a row with nothing between them are no word."""
GRAM, MEMORY = 4, 4096
WINDOW, STALE_SHARE = 192, 0.85
SIGHTINGS = 2
"""A passage may be given twice, as a program is before and after a change."""
SENTENCE, SENTENCE_REPEATS = 24, 22
RECENT_NUMBERS = 8
MOST_SYMBOLS = 1500
"""Characters in a row without a unit. The rule under a wide table's header has several hundred."""
COUNTED = "#"


class Cause(StrEnum):
    LOOP = "loop"
    NEAR_LOOP = "near_loop"
    DIVERGENCE = "divergence"


class Stopper:
    def __init__(self, earlier: Mapping[Phrase, int] | None = None) -> None:
        """`earlier` has the repeats in the prompt, from which a loop of the same phrase counts on."""
        self.cause: Cause | None = None
        self.checked = 0
        """How many characters are known to come before any break from a loop."""
        self._rest, self._start, self._end, self._glued = "", 0, 0, 0
        self._cycle, self._staleness = Cycle(earlier or {}), Staleness()

    @property
    def is_wary(self) -> bool:
        """Whether output past `checked` must be held back."""
        return self._cycle.suspicion >= WARY_REPEATS - 1

    def feed(self, text: str, is_last: bool = False) -> Cause | None:
        if self.cause:
            return self.cause
        text, used = self._rest + text, None
        for match in UNIT.finditer(text):
            start, end = match.span()
            if end == len(text) and not is_last:  # it may go on
                used = start
                break
            self.cause = self._take(match[0], self._start + start)
            if self.cause:
                return self.cause
            self.checked = self._end = self._start + end
        used = len(text) if used is None else used
        self._rest, self._start = text[used:], self._start + used
        if self._start - self._end > MOST_SYMBOLS:
            self.cause = Cause.LOOP
        else:
            self.checked = self._start
        return self.cause

    def _take(self, unit: str, start: int) -> Cause | None:
        cycle, gap = self._cycle, start - self._end
        self._glued = self._glued + 1 if not gap and len(unit) == LONGEST and len(set(unit)) > 1 else 0
        unit, was_suspect = unit.casefold(), cycle.suspicion >= WARY_REPEATS
        if not cycle.goes_on_with(unit) and was_suspect:
            return Cause.DIVERGENCE
        is_glued = self._glued >= GLUED_UNITS and cycle.run >= GLUED_UNITS // 2
        if gap > MOST_SYMBOLS or is_glued or (cycle.is_short and cycle.repeats >= MOST_REPEATS):
            return Cause.LOOP
        # People do ask for a sentence twenty times.
        is_allowed = 0 < cycle.period <= SENTENCE and 2 < cycle.repeats <= SENTENCE_REPEATS
        if self._staleness.is_stale_after(unit) and not is_allowed:
            return Cause.LOOP if cycle.run >= WINDOW // 2 else Cause.NEAR_LOOP
        return None


class Cycle:
    """The exact cycle, of any period, that the text now ends in."""

    def __init__(self, earlier: Mapping[Phrase, int]) -> None:
        self._earlier = earlier
        self.period = self.run = self._head_start = 0
        self.is_short = False
        """A phrase, and not filler alone."""
        self._units, self._count = [""] * MEMORY, 0
        self._grams: list[tuple[str, ...]] = [()] * MEMORY
        self._last: dict[tuple[str, ...], int] = {}

    @property
    def repeats(self) -> int:
        return self.run // self.period + 1 if self.period else 0

    @property
    def suspicion(self) -> int:
        return self.repeats + self._head_start if self.is_short else 0

    def goes_on_with(self, unit: str) -> bool:
        units, count = self._units, self._count
        at, goes_on = count % MEMORY, self.period > 0 and units[(count - self.period) % MEMORY] == unit
        if self._last.get(self._grams[at]) == count - MEMORY:
            del self._last[self._grams[at]]
        gram = self._grams[at] = (*self._grams[at - 1][1 - GRAM :], unit)
        units[at] = unit
        if goes_on:
            self.run += 1
        else:
            self.period, self.run = count - self._last.get(gram, count), GRAM
            phrase = (
                [units[(count + 1 + back) % MEMORY] for back in range(-self.period, 0)] if self.period <= SHORT else []
            )
            self.is_short = not all(map(is_filler, phrase))
            self._head_start = self._earlier.get(phrase_of(phrase), 0) if self._earlier and phrase else 0
        self._last[gram], self._count = count, count + 1
        return goes_on


class Staleness:
    """How much of the latest text only rearranges earlier text. A number that counts on is like any other that does."""

    def __init__(self) -> None:
        self._grams, self._seen = deque[tuple[str, ...]]([()]), Counter[tuple[str, ...]]()
        self._window, self._stale = deque([False] * WINDOW, WINDOW), 0
        self._numbers = deque[int](maxlen=RECENT_NUMBERS)

    def is_stale_after(self, unit: str) -> bool:
        if unit.isdecimal():
            number = int(unit)
            unit = COUNTED if number - 1 in self._numbers or number in self._numbers else unit
            self._numbers.append(number)
        gram, seen = (*self._grams[-1][1 - GRAM :], unit), self._seen
        self._grams.append(gram)
        if len(self._grams) > MEMORY:
            oldest = self._grams.popleft()
            seen[oldest] -= 1
            if seen[oldest] <= 0:
                del seen[oldest]
        is_stale = seen[gram] >= SIGHTINGS
        seen[gram] += 1
        self._stale += is_stale - self._window[0]
        self._window.append(is_stale)
        return is_stale and self._stale >= STALE_SHARE * WINDOW
