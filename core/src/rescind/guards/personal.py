"""Personal data in one answer: counted, and masked where the Model asks. A detector, and no control."""

import re
from collections import deque
from contextlib import aclosing
from dataclasses import dataclass, replace

from rescind.generation import Piece
from rescind.guards.identifiers import BREAK, LONGEST, LOOKS_BEHIND, Detector, Identifier
from rescind.guards.verdicts import Finding, Findings, Pieces, said
from rescind.resources.model import PersonalData

MASK = "•"
BATCH = 512
"""With nothing to hold back, text is searched this many characters at a time."""


class Scanner:
    """Finds the same however the text is cut into pieces."""

    def __init__(self, detector: Detector, batch: int) -> None:
        self.settled = 0
        """No identifier that has not been returned begins before here."""
        self._detector, self._batch, self._text, self._offset = detector, batch, "", 0

    def feed(self, text: str, is_last: bool) -> list[Identifier]:
        text = self._text = self._text + text
        if len(text) < self._batch and not is_last:
            return []
        start, offset = self.settled - self._offset, self._offset
        broken = None if is_last else BREAK.match(text, start)
        horizon = len(text) if is_last else max(broken.end() if broken else start, len(text) - LONGEST)
        if horizon <= start:
            return []
        found = [
            Identifier(one.kind, one.start + offset, one.end + offset)
            for one in self._detector.find(text, start, horizon)
        ]
        self.settled = max(horizon + offset, found[-1].end if found else 0)
        self._offset = max(self.settled - LOOKS_BEHIND, 0)
        self._text = text[self._offset - offset :]
        return found


@dataclass
class PersonalDataGuard:
    settings: PersonalData
    findings: Findings

    def watched(self, pieces: Pieces) -> Pieces:
        return pieces if self.settings.mode == "Disabled" else self._watch(pieces)

    async def _watch(self, pieces: Pieces) -> Pieces:
        kinds = self.settings.mask if self.settings.mode == "Enforce" else ()
        scanner = Scanner(Detector(self.settings.phone_region), 0 if kinds else BATCH)
        held, hidden, at = deque[Piece](), list[Identifier](), 0
        async with aclosing(pieces):
            async for piece in pieces:
                for one in scanner.feed(said(piece), piece.finish is not None):
                    is_masked = one.kind in kinds
                    hidden += [one] * is_masked
                    action = "masked" if is_masked else "observed"
                    self.findings.add(Finding(guard="personalData", cause=one.kind, action=action))
                if not kinds:
                    yield piece
                    continue
                held.append(piece)
                while held and (end := at + len(said(held[0]))) <= scanner.settled:
                    yield _masked(held.popleft(), at, hidden) if hidden else held.popleft()
                    at, hidden = end, [one for one in hidden if one.end > end]


def _masked(piece: Piece, at: int, hidden: list[Identifier]) -> Piece:
    """Its log probabilities go too, as they name its tokens."""
    text = said(piece)
    for one in hidden:
        start, end = max(one.start - at, 0), max(one.end - at, 0)
        text = text[:start] + re.sub(r"\w", MASK, text[start:end]) + text[end:]
    if text == said(piece):
        return piece
    at, calls = len(piece.text), []
    for call in piece.calls:
        calls.append(replace(call, arguments=text[at : (at := at + len(call.arguments))]))
    return replace(piece, text=text[: len(piece.text)], calls=tuple(calls), tokens=())
