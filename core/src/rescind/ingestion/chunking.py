"""Cutting text into chunks that fit the embedding model, at the most natural break in reach."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tokenizers import Encoding

BREAKS = [
    re.compile(pattern)
    for pattern in (r"\n\s*?\n(?=#{1,6} )", r"\n\s*?\n", r"""[.!?]["'”’)\]]*\s|[。！？]""", r"\n", r"\s")
]
"""Best first: before a heading, a paragraph's end, a sentence's, a line's, a word's."""

CHARACTERS_PER_TOKEN = 16
"""A run of characters that the model does not know is one token, so tokens alone would not bound a chunk."""
WINDOW_CHUNKS = 4


@dataclass(frozen=True)
class Chunk:
    text: str
    tokens: list[int]


def chunks(text: str, budget: int, tokenize: Callable[[str], Encoding]) -> Iterator[Chunk]:
    """Tokenises a window at a time, so that memory does not grow with the document."""
    longest, start = budget * CHARACTERS_PER_TOKEN, 0
    while start < len(text):
        window = text[start : start + longest * WINDOW_CHUNKS]
        is_last = start + len(window) == len(text)
        encoding = tokenize(window)
        ids, offsets = encoding.ids, [offset for offset, _ in encoding.offsets]
        at = 0
        while at < len(window) and (is_last or at + longest < len(window)):
            first = bisect_left(offsets, at)
            reach = min(at + longest, offsets[first + budget] if first + budget < len(ids) else len(window))
            end = reach if reach == len(window) else _best_break(window, at, max(reach, at + 1))
            if piece := window[at:end].strip():
                yield Chunk(piece, ids[first : bisect_left(offsets, end)])
            at = end
        start += at


def _best_break(text: str, start: int, reach: int) -> int:
    for pattern in BREAKS:
        ends = [match.end() for match in pattern.finditer(text, start + (reach - start) // 3, reach)]
        if ends:
            return ends[-1]
    return reach
