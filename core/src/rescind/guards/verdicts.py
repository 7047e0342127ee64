"""What a guard says that it found, and the stream that all guards read."""

from collections.abc import AsyncGenerator
from typing import Literal

from rescind.generation import Piece
from rescind.values import Value

Pieces = AsyncGenerator[Piece]


class Finding(Value):
    guard: Literal["repetition", "quotes", "personalData"]
    cause: str
    action: Literal["stopped", "shortened", "steered", "masked", "observed"]


class Findings(list[Finding]):
    def add(self, finding: Finding) -> None:
        if finding not in self:
            self.append(finding)


def said(piece: Piece) -> str:
    return piece.text + "".join(call.arguments for call in piece.calls) if piece.calls else piece.text


def stopped(last: Piece) -> Piece:
    """In place of the last piece that the engine made."""
    return Piece("", "content_filter", last.usage, engine_seconds=last.engine_seconds)
