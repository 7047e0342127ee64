"""The units in which repetition is seen. Case, spacing and punctuation are no part of them."""

import re
from collections.abc import Sequence

Phrase = tuple[str, ...]

LONGEST = 8
ALONE = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U0001f300-\U0001faff"
"""Scripts without spaces, and emoji: each character is a unit."""
UNIT = re.compile(rf"[{ALONE}]|[^\W\d_{ALONE}]{{1,{LONGEST}}}|\d{{1,{LONGEST}}}")
"""A long run of letters is cut up, so that a loop without spaces has units too."""


def phrase_of(units: Sequence[str]) -> Phrase:
    """The same wherever in its cycle it begins."""
    return min((*units[at:], *units[:at]) for at in range(len(units)))


def is_filler(unit: str) -> bool:
    """What data repeats at length: a number, as in a matrix, or one letter, as for zeros in base64."""
    return unit.isdecimal() or unit == unit[0] * LONGEST
