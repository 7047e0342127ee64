"""Telling a passage that only repeats those already shown. It compares the opened text, so nothing is stored for it."""

import re
import unicodedata

from rescind.index.terms import stems
from rescind.letters import UNSPACED

RUN = 3
MOST_NEW = 0.1
"""The share of a repeat's words that may stand in no run of words that was shown."""
NEGATION = re.compile(r"(?:\b(?:not|no|never|cannot|nicht|kein\w*|pas|non)|n['’]t)\s+", re.IGNORECASE)
WORD = re.compile(rf"{UNSPACED.pattern.removesuffix('+')}|¬?(?:[-−$€£¥<>≤≥] ?(?=\d))?\w+%?|[$€£¥]")
AMOUNT = re.compile(
    r"zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|(twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|hundred|thousand|\w+illion|half|once|twice|first|second|third|(hour|day|week|month|year)s?"
)


class Shown:
    def __init__(self, query: str) -> None:
        self._asked = stems(query)
        self._runs: set[tuple[str, ...]] = set()
        self._words: set[str] = set()

    def admits(self, text: str) -> bool:
        """True, and it then counts as shown, unless it is a repeat."""
        words = WORD.findall(NEGATION.sub(" ¬", unicodedata.normalize("NFKC", text))) or [text]
        folded = [word.casefold() for word in words]
        runs = [tuple(folded[at : at + RUN]) for at in range(max(len(words) - RUN + 1, 1))]
        covered = {at + step for at, run in enumerate(runs) if run in self._runs for step in range(RUN)}
        new = [word for at, word in enumerate(words) if at not in covered]
        if len(new) <= MOST_NEW * len(words) and not any(map(self._matters, new)):
            return False
        self._runs.update(runs)
        self._words.update(folded)
        return True

    def _matters(self, word: str) -> bool:
        """Another number, name or denial makes another statement, however alike the rest is."""
        is_plain = word.isalpha() and word.islower() and not AMOUNT.fullmatch(word) and f"¬{word}" not in self._words
        return not is_plain or bool(stems(word) & self._asked)
