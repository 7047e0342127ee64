"""Keeping only the sentences that bear on a question, which makes a prompt several times shorter."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from rescind.index.terms import stems
from rescind.retrieval.hits import Hit

BYTES_PER_TOKEN = 4
SENTENCE = re.compile(r""".+?(?:(?<!\b\w)[.!?]["'”’)\]]*\s+(?=[^a-z])|[。！？]|\n(?=[^a-z])|\Z)""", re.DOTALL)
WANTS_WHOLE = re.compile(
    r"\b(summar|overview|explain|describe|compare|list\b|steps\b|outline|translate|rewrite|everything|tell me about"
    r"|how (do|can|should|to)\b|zusammenfass|fasse\b|erkl[äa]r|beschreib|r[ée]sum|expli[qc])|总结|概括|解释|描述|要約",
    re.IGNORECASE,
)
LEAST_SHARED = 0.4
"""If no sentence has this share of the question's words, words cannot tell which sentences matter."""
FROM_BEFORE, FROM_AFTER, FROM_PASSAGE = 0.3, 0.15, 0.5
GAP = " … "


def pack(question: str, hits: Sequence[Hit], tokens: int) -> list[Hit]:
    """The hits with only the text that goes into the prompt, less those that give none."""
    room, asked = tokens * BYTES_PER_TOKEN, stems(question)
    if sum(len(hit.text.encode()) for hit in hits) <= room or WANTS_WHOLE.search(question) or not asked:
        return list(hits)
    sentences = {(n, at): text for n, hit in enumerate(hits) for at, text in enumerate(SENTENCE.findall(hit.text))}
    shared = {place: stems(text) & asked for place, text in sentences.items()}
    if max(map(len, shared.values())) < LEAST_SHARED * len(asked):
        return list(hits)

    counts = Counter(stem for some in shared.values() for stem in some)
    own = {place: sum(math.log(1 + len(shared) / counts[stem]) for stem in some) for place, some in shared.items()}

    def score(place: tuple[int, int]) -> float:
        n, at = place
        near = FROM_BEFORE * own.get((n, at - 1), 0) + FROM_AFTER * own.get((n, at + 1), 0)
        return (own[place] + near) / best + FROM_PASSAGE * hits[n].score

    best, kept = max(own.values()), list[tuple[int, int]]()
    for place in sorted(sentences, key=score, reverse=True):
        if (size := len(sentences[place].encode())) <= room:
            kept.append(place)
            room -= size
        elif not kept:
            return list(hits)  # the one that matters most is too long to be a sentence
    texts: dict[int, str] = {}
    for n, at in sorted(kept):
        before = texts.get(n, "")
        texts[n] = (before if not before or (n, at - 1) in kept else before.rstrip() + GAP) + sentences[n, at]
    return [hits[n].model_copy(update={"text": text.strip()}) for n, text in texts.items()]
