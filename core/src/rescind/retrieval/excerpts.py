"""Passages cut down to what their documents' quote limits allow."""

from collections.abc import Callable, Sequence

from rescind.index.terms import stems
from rescind.retrieval.hits import Hit
from rescind.retrieval.packing import SENTENCE

LEAST = 20
LONGEST_VALUE = 64
"""Of metadata, in which a record may have its text a second time."""
GAP = "…"


def within_limits(question: str, hits: Sequence[Hit], applies: Callable[[Hit], bool] = lambda _: True) -> list[Hit]:
    """A document's passages share its limit, and the best goes first."""
    used, cut = dict[str, int](), []
    for hit in hits:
        if hit.quote_limit and applies(hit):
            text = _excerpt(question, hit.text, hit.quote_limit - used.get(hit.document, 0))
            used[hit.document] = used.get(hit.document, 0) + len(text)
            metadata = {name: value for name, value in hit.metadata.items() if len(str(value)) <= LONGEST_VALUE}
            hit = hit.model_copy(update={"text": text, "metadata": metadata})
        cut.append(hit)
    return cut


def for_search(question: str, hits: Sequence[Hit]) -> list[Hit]:
    return within_limits(question, hits, lambda hit: hit.is_limited_in_search)


def _excerpt(question: str, text: str, room: int) -> str:
    """From the sentence that has most of the question's words."""
    if len(text) <= room:
        return text
    if room < LEAST:
        return GAP
    asked = stems(question)
    start = max(SENTENCE.finditer(text), key=lambda sentence: len(stems(sentence[0]) & asked)).start()
    rest = GAP * bool(start) + text[start:]
    if len(rest) <= room:
        return rest
    return (rest[:room].rpartition(" ")[0] if " " in rest[room // 2 : room] else rest[: room - 1]) + GAP
