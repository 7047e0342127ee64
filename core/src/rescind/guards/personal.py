"""Personal data in one answer: counted, and masked where the Model asks. A detector, and no control."""

import re
from collections import deque
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any

from rescind.generation import Piece
from rescind.guards.identifiers import BREAK, LONGEST, LOOKS_BEHIND, Detector, Identifier
from rescind.guards.verdicts import Finding, Findings, Pieces, said
from rescind.resources.model import PersonalData
from rescind.retrieval import Hit

MASK = "•"
NUMBER_MASK = "9"
"""In JSON, digits alone may stand outside a string."""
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
            replace(one, start=one.start + offset, end=one.end + offset)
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

    def watched(self, pieces: Pieces, is_json: bool) -> Pieces:
        return pieces if self.settings.mode == "Disabled" else self._watch(pieces, is_json)

    def cited(self, hit: Hit) -> Hit:
        def masked(value: Any) -> Any:
            if isinstance(value, list):
                return [*map(masked, value)]
            found = [one for one in Detector(self.settings.phone_region).find(str(value)) if one.kind in self._kinds]
            return _masked(str(value), 0, found) if found else value

        if not self._kinds:
            return hit
        fields = {
            name: masked(getattr(hit, name))
            for name in ("text", "title", "section", "filename", "id", "url", "attribution")
        }
        return hit.model_copy(update={**fields, "metadata": {name: masked(one) for name, one in hit.metadata.items()}})

    @property
    def _kinds(self) -> Sequence[str]:
        return self.settings.mask if self.settings.mode == "Enforce" else ()

    async def _watch(self, pieces: Pieces, is_json: bool) -> Pieces:
        """From the first mask on there are no log probabilities, as they name tokens that may lag behind the text."""
        kinds, has_masked = self._kinds, False
        scanner = Scanner(Detector(self.settings.phone_region), 0 if kinds else BATCH)
        held, hidden, at = deque[Piece](), list[Identifier](), 0
        async with aclosing(pieces):
            async for piece in pieces:
                for one in scanner.feed(said(piece), piece.finish is not None):
                    is_masked = one.kind in kinds
                    hidden += [one] * is_masked
                    has_masked |= is_masked
                    action = "masked" if is_masked else "observed"
                    self.findings.add(Finding(guard="personalData", cause=one.kind, action=action))
                if not kinds:
                    yield piece
                    continue
                held.append(piece)
                while held and (end := at + len(text := said(held[0]))) <= scanner.settled:
                    first = held.popleft()
                    yield _with(first, _masked(text, at, hidden, is_json or bool(first.calls))) if has_masked else first
                    at, hidden = end, [one for one in hidden if one.end > end]


def _masked(text: str, at: int, hidden: Sequence[Identifier], is_json: bool = False) -> str:
    for one in hidden:
        start, end = max(one.start - at, 0), max(one.end - at, 0)
        mask = NUMBER_MASK if is_json and one.is_number else MASK
        text = text[:start] + re.sub(r"\w", mask, text[start:end]) + text[end:]
    return text


def _with(piece: Piece, text: str) -> Piece:
    at, calls = len(piece.text), []
    for call in piece.calls:
        calls.append(replace(call, arguments=text[at : (at := at + len(call.arguments))]))
    return replace(piece, text=text[: len(piece.text)], calls=tuple(calls), tokens=())
