"""How much of each document an answer has repeated, with constant work for each letter.

A fingerprint shows a run's ends only to within a stride, so a protected work is charged for the longest that it may be.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from rescind import letters
from rescind.guards.works import MOST_OWNERS, Reach
from rescind.letters import FOLDED, GRAM, STRIDE

RETRIEVED, PROTECTED = "quote_limit", "protected_work"
UNLIMITED = 1 << 40


class Quotable:
    """What the model was shown of one document."""

    def __init__(self, text: str, limit: int) -> None:
        folded, self.limit = letters.of(text), limit
        self.grams = {folded[at : at + GRAM] for at in range(len(folded) - GRAM + 1)}


@dataclass(eq=False)
class Account:
    cause: str
    limit: int
    spent: int = 0
    """Characters, before the latest run."""
    start: int = 0
    end: int = 0
    until: int = -STRIDE
    """The number of the last letter that the latest run may have."""
    is_new: bool = False
    """A run that only repeats an earlier one, as a long name does, is held to the limit but adds nothing."""
    seen: set[str] = field(default_factory=set)


class Meter:
    def __init__(self, shown: Sequence[Quotable], indexed: Sequence[Reach]) -> None:
        self.length = 0
        self._shown, self._indexed = shown, indexed
        self._accounts: dict[Quotable | int | str, Account] = {}
        self._running: list[Account] = []
        self._places, self._gram, self._count, self._rest = deque[int](maxlen=GRAM + STRIDE - 1), "", 0, ""
        self._least_left = UNLIMITED

    @property
    def settled(self) -> int | None:
        """If a quote that is not recognised yet could pass a limit, where it may begin."""
        if self._places and self.length - self._places[0] > self._least_left:
            return self._places[0]
        return None

    def feed(self, text: str, is_last: bool = False) -> Account | None:
        """Returns the first account that is overdrawn, whose `end` is where. No more may be fed then."""
        text, self._rest = self._rest + text, ""
        if "\\" in text:
            if not is_last and (begun := letters.OPEN_ESCAPE.search(text)):
                text, self._rest = text[: begun.start()], begun[0]
            text = letters.unescaped(text)
        shown, indexed = self._shown, self._indexed
        for at, character in enumerate(text, self.length):
            for letter in FOLDED[ord(character)]:
                self._count, self._gram = self._count + 1, self._gram[1 - GRAM :] + letter
                self._places.append(at)
                for document in shown:
                    if self._gram in document.grams:
                        self._charge(document, RETRIEVED, document.limit, 0)
                for reach in indexed:
                    if reach.works.limits and (owners := reach.works.having(self._gram, reach.sources)):
                        self._charge_works(reach, owners)
                if self._running and (overdrawn := self._extend(at + 1)):
                    return overdrawn
        self.length += len(text)
        return None

    def _charge_works(self, reach: Reach, owners: list[int]) -> None:
        """What many works share is charged to none. A run that has any of it is held to the least of all limits."""
        cause = PROTECTED if reach.sources is None else RETRIEVED
        any_run = self._charge(cause, cause, UNLIMITED, STRIDE - 1)
        if len(owners) >= MOST_OWNERS:
            any_run.limit = reach.works.least_limit(reach.sources)
        else:
            for work in owners:
                self._charge(work, cause, reach.works.limits[work], STRIDE - 1)

    def _charge(self, whose: Quotable | int | str, cause: str, limit: int, slack: int) -> Account:
        account = self._accounts.get(whose) or self._accounts.setdefault(whose, Account(cause, limit))
        if account.until < self._count:
            self._running.append(account)
        if account.until < self._count - GRAM - slack:
            account.spent += account.is_new * (account.end - account.start)
            account.start, account.is_new = self._places[max(len(self._places) - GRAM - slack, 0)], False
            account.limit = limit
        account.until = self._count + slack
        if whose != cause and self._gram not in account.seen:
            account.is_new = True
            account.seen.add(self._gram)
        return account

    def _extend(self, end: int) -> Account | None:
        for account in self._running:
            account.end, left = end, account.limit - account.is_new * account.spent - (end - account.start)
            if left < 0:
                return account
            self._least_left = min(self._least_left, left)
        self._running = [account for account in self._running if account.until > self._count]
        return None
