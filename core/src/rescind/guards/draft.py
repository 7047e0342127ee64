"""An answer whose newest pieces are held back, and may yet be dropped."""

import re
from collections import deque
from collections.abc import Iterator

from rescind.generation import Piece
from rescind.guards.verdicts import said

SENTENCE_END = re.compile(r"""[.!?]["'”’)\]]*\Z|[。！？\n]\Z""")
LONGEST_SENTENCE = 400


class Draft:
    def __init__(self) -> None:
        self.length, self.has_calls = 0, False
        """Of what has been released; and whether any piece had a tool call."""
        self._released: list[str] = []
        self._held = deque[Piece]()
        self._end, self._last = 0, ""
        self._words, self._sentences = deque[int](), deque[int]()
        """The places between held pieces at which one ends."""

    @property
    def text(self) -> str:
        return "".join([*self._released, *map(said, self._held)])

    def add(self, piece: Piece, text: str) -> None:
        if text:
            if not (self._last[-1:].isalnum() and text[0].isalnum()):
                self._words.append(self._end)
            if (text[0].isspace() or not text[0].isascii() or self._last[-1:] == "\n") and SENTENCE_END.search(
                self._last
            ):
                self._sentences.append(self._end)
            self._end, self._last = self._end + len(text), text[-3:]
        self.has_calls |= bool(piece.calls)
        self._held.append(piece)

    def release(self, until: int | None = None) -> Iterator[Piece]:
        while self._held and (until is None or self.length + max(len(said(self._held[0])), 1) <= until):
            self._released.append(said(piece := self._held.popleft()))
            self.length += len(self._released[-1])
            yield piece
        for places in (self._words, self._sentences):
            while places and places[0] <= self.length:
                places.popleft()

    def words(self, until: int) -> Iterator[Piece]:
        return self.release(max((at for at in self._words if at <= until), default=0))

    def sentences(self, until: int | None) -> Iterator[Piece]:
        until = self._end if until is None else until
        return self.release(max([until - LONGEST_SENTENCE, *(at for at in self._sentences if at <= until)]))

    def drop(self) -> None:
        for held in (self._held, self._words, self._sentences):
            held.clear()
        self._end, self._last = self.length, ""
