"""All of a Model's guards, around one answer."""

from collections.abc import Sequence

from rescind.generation import Prompt
from rescind.guards.personal import PersonalDataGuard
from rescind.guards.quotes import Generate, QuoteGuard, quotable
from rescind.guards.repetition import RepetitionGuard
from rescind.guards.verdicts import Findings, Pieces
from rescind.guards.works import Works
from rescind.resources.model import Guards
from rescind.retrieval import Hit


class Guarding:
    def __init__(self, settings: Guards, works: Works, findings: Findings) -> None:
        self.settings, self._works, self._findings = settings, works, findings
        self.repetition = RepetitionGuard(settings.repetition, findings)

    def watched(self, generate: Generate, prompt: Prompt, hits: Sequence[Hit] = ()) -> Pieces:
        """The later guards see an answer as it was steered, and masking hides nothing from the earlier."""
        quotes = QuoteGuard(self.settings.quotes, self._findings, quotable(hits), self._works)
        personal = PersonalDataGuard(self.settings.personal_data, self._findings)
        return personal.watched(self.repetition.watched(quotes.watched(generate, prompt)))
