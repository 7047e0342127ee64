"""The stopper and the check of prompts, around one answer."""

from collections import Counter, deque
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field

from rescind.errors import Invalid
from rescind.generation import Piece
from rescind.guards import prompts
from rescind.guards.stopper import Stopper
from rescind.guards.verdicts import Finding, Findings, Pieces, said, stopped
from rescind.guards.words import Phrase
from rescind.resources.model import Repetition

PROMPT = "repetitive_prompt"


@dataclass
class RepetitionGuard:
    settings: Repetition
    findings: Findings
    _earlier: Counter[Phrase] = field(default_factory=Counter)

    def screened(self, texts: Sequence[str], may_refuse: bool) -> Sequence[str]:
        """Retrieved passages are not the caller's doing, and are never a reason to refuse."""
        if self.settings.mode == "Disabled":
            return texts
        found, is_enforced = prompts.screen(texts), self.settings.mode == "Enforce"
        self._earlier += found.left
        if is_enforced and may_refuse and self.settings.refuse_prompts and found.is_attack:
            self.findings.add(Finding(guard="repetition", cause=PROMPT, action="stopped"))
            raise Invalid(
                f"The messages repeat one phrase {prompts.REFUSED_FROM} times or more, which can make a model recite "
                "its training data. Send it a few times, and say how often it came.",
                PROMPT,
            )
        if found.is_shortened:
            self.findings.add(
                Finding(guard="repetition", cause=PROMPT, action="shortened" if is_enforced else "observed")
            )
        return found.texts if is_enforced else texts

    def watched(self, pieces: Pieces) -> Pieces:
        return pieces if self.settings.mode == "Disabled" else self._watch(pieces)

    async def _watch(self, pieces: Pieces) -> Pieces:
        """The engine's work has ended before the last piece of a stopped answer goes out."""
        stopper, held, length = Stopper(self._earlier), deque[tuple[int, Piece]](), 0
        is_enforced = self.settings.mode == "Enforce"
        async with aclosing(pieces):
            async for piece in pieces:
                length += len(text := said(piece))
                held.append((length + (not text), piece))  # one without text may still have tokens
                if not stopper.cause and (cause := stopper.feed(text, piece.finish is not None)):
                    self.findings.add(
                        Finding(guard="repetition", cause=cause, action="stopped" if is_enforced else "observed")
                    )
                    if is_enforced:
                        break
                while held and (
                    not is_enforced or piece.finish or not stopper.is_wary or held[0][0] <= stopper.checked
                ):
                    yield held.popleft()[1]
            else:
                return
        yield stopped(piece)
