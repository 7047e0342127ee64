"""The stopper and the check of prompts, around one answer."""

from collections import deque
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Literal

from rescind.errors import Invalid
from rescind.generation import Piece
from rescind.guards import prompts
from rescind.guards.stopper import Stopper
from rescind.resources.model import Repetition
from rescind.values import Value


class Finding(Value):
    guard: str = "repetition"
    cause: str
    action: Literal["stopped", "shortened", "observed"]


@dataclass
class RepetitionGuard:
    settings: Repetition
    findings: list[Finding] = field(default_factory=list)

    def screened(self, texts: Sequence[str], may_refuse: bool) -> Sequence[str]:
        """Retrieved passages are not the caller's doing, and are never a reason to refuse."""
        if self.settings.mode == "Disabled" or not (found := prompts.screen(texts)).is_shortened:
            return texts
        is_enforced = self.settings.mode == "Enforce"
        if is_enforced and may_refuse and self.settings.refuse_prompts and found.is_attack:
            raise Invalid(
                f"The messages repeat one phrase {prompts.REFUSED_FROM} times or more, which can make a model recite "
                "its training data. Send it a few times, and say how often it came.",
                "repetitive_prompt",
            )
        finding = Finding(cause="repetitive_prompt", action="shortened" if is_enforced else "observed")
        self.findings += [] if finding in self.findings else [finding]
        return found.texts if is_enforced else texts

    def watched(self, pieces: AsyncGenerator[Piece, None]) -> AsyncGenerator[Piece, None]:
        return pieces if self.settings.mode == "Disabled" else self._watch(pieces)

    async def _watch(self, pieces: AsyncGenerator[Piece, None]) -> AsyncGenerator[Piece, None]:
        """The engine's work has ended before the last piece of a stopped answer goes out."""
        stopper, held, length = Stopper(), deque[tuple[int, Piece]](), 0
        is_enforced = self.settings.mode == "Enforce"
        async with aclosing(pieces):
            async for piece in pieces:
                text = piece.text + "".join(call.arguments for call in piece.calls)
                length += len(text)
                held.append((length + (not text), piece))  # one without text may still have tokens
                if not stopper.cause and (cause := stopper.feed(text, piece.finish is not None)):
                    self.findings.append(Finding(cause=cause, action="stopped" if is_enforced else "observed"))
                    if is_enforced:
                        break
                while held and (
                    not is_enforced or piece.finish or not stopper.is_wary or held[0][0] <= stopper.checked
                ):
                    yield held.popleft()[1]
            else:
                return
        yield replace(Piece("", "content_filter", piece.usage), engine_seconds=piece.engine_seconds)
