"""How much of each document an answer has repeated, with constant work for each letter.

A fingerprint shows a run's ends only to within a stride, so a protected work is charged for the longest that it may be.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from rescind import letters
from rescind.guards.works import Works
from rescind.letters import FOLDED, GRAM, STRIDE

RETRIEVED, PROTECTED = "quote_limit", "protected_work"


class Quotable:
    """What the model was shown of one document."""

    def __init__(self, text: str, limit: int) -> None:
        folded, self.limit = letters.of(text), limit
        self.grams = {folded[at : at + GRAM] for at in range(len(folded) - GRAM + 1)}


@dataclass(eq=False)
class Account:
    cause: str
    left: int
    """Characters, before the latest run."""
    start: int = 0
    end: int = 0
    until: int = -STRIDE
    """The number of the last letter that the latest run may have."""


class Meter:
    def __init__(self, shown: Sequence[Quotable], works: Works) -> None:
        self.length = 0
        self._shown, self._works = shown, works
        self._accounts: dict[Quotable | int, Account] = {}
        self._running: list[Account] = []
        self._places, self._gram, self._count, self._rest = deque[int](maxlen=GRAM + STRIDE - 1), "", 0, ""
        self._least_left: int | None = None

    @property
    def settled(self) -> int | None:
        """If a quote that is not recognised yet could pass a limit, where it may begin."""
        if self._least_left is not None and self.length - self._places[0] > self._least_left:
            return self._places[0]
        return None

    def feed(self, text: str, is_last: bool = False) -> Account | None:
        """Returns the first account that is overdrawn, whose `end` is where. No more may be fed then."""
        text, self._rest = self._rest + text, ""
        if "\\" in text:
            if not is_last and (begun := letters.OPEN_ESCAPE.search(text)):
                text, self._rest = text[: begun.start()], begun[0]
            text = letters.unescaped(text)
        shown, works = self._shown, self._works
        for at, character in enumerate(text, self.length):
            for letter in FOLDED[ord(character)]:
                self._count, self._gram = self._count + 1, self._gram[1 - GRAM :] + letter
                self._places.append(at)
                for document in shown:
                    if self._gram in document.grams:
                        self._charge(document, RETRIEVED, document.limit, 0)
                for work in works.having(self._gram) if works.limits else ():
                    self._charge(work, PROTECTED, works.limits[work], STRIDE - 1)
                if self._running and (overdrawn := self._extend(at + 1)):
                    return overdrawn
        self.length += len(text)
        return None

    def _charge(self, whose: Quotable | int, cause: str, limit: int, slack: int) -> None:
        account = self._accounts.get(whose) or self._accounts.setdefault(whose, Account(cause, limit))
        if account.until < self._count:
            self._running.append(account)
        if account.until < self._count - GRAM - slack:
            account.left -= account.end - account.start
            account.start = self._places[max(len(self._places) - GRAM - slack, 0)]
        account.until = self._count + slack

    def _extend(self, end: int) -> Account | None:
        for account in self._running:
            account.end, left = end, account.left - (end - account.start)
            if left < 0:
                return account
            self._least_left = left if self._least_left is None else min(self._least_left, left)
        self._running = [account for account in self._running if account.until > self._count]
        return None
