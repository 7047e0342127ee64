"""All of a Model's guards, around one answer."""

from collections.abc import Sequence

from rescind.generation import Prompt
from rescind.guards.personal import PersonalDataGuard
from rescind.guards.quotes import Generate, QuoteGuard, quotable
from rescind.guards.repetition import RepetitionGuard
from rescind.guards.verdicts import Findings, Pieces
from rescind.guards.works import Reach
from rescind.resources.model import Guards
from rescind.retrieval import Hit, excerpts


class Guarding:
    def __init__(self, settings: Guards, works: Sequence[Reach], findings: Findings) -> None:
        self.settings, self.indexed, self._findings = settings, [*works], findings
        self.repetition = RepetitionGuard(settings.repetition, findings)
        self._personal = PersonalDataGuard(settings.personal_data, findings)

    def watched(self, generate: Generate, prompt: Prompt, hits: Sequence[Hit] = ()) -> Pieces:
        """The later guards see an answer as it was steered, and masking hides nothing from the earlier."""
        quotes = QuoteGuard(self.settings.quotes, self._findings, quotable(hits), self.indexed)
        pieces = self.repetition.watched(quotes.watched(generate, prompt))
        return self._personal.watched(pieces, is_json=prompt.form.response_format is not None)

    def cited(self, question: str, hits: Sequence[Hit]) -> list[Hit]:
        """Citations are part of an answer, and would otherwise give what it may not."""
        cut = excerpts.within_limits if self.settings.quotes.mode == "Enforce" else excerpts.for_search
        return cut(question, [*map(self._personal.cited, hits)])
