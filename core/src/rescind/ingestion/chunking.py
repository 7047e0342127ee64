"""Cutting text into chunks that fit the embedding model, at the most natural break in reach."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator

from tokenizers import Encoding

from rescind.formats import Parsed
from rescind.passages import HEADING_CHARACTERS, Passage

Tokenize = Callable[[str], Encoding]

BREAKS = [
    re.compile(pattern)
    for pattern in (
        r"\n(?=#{1,6} )",
        r"\n[^\S\n]*\n",
        r"\n(?=[^\n]{0,200}\|)|\n(?=\s?[-*•] )",
        r"""[.!?]["'”’)\]]*\s|[。！？]""",
        r"\n",
        r"\s",
    )
]
"""Best first: before a heading, a paragraph's end, a row's or a list item's, a sentence's, a line's, a word's."""
STRUCTURE = re.compile(r"^(?:(```|~~~).*|(#{1,6}) +(\S.*))$", re.MULTILINE)
AFTER_HEADING = re.compile(r"^#{1,6} .*\s*\Z", re.MULTILINE)

CHARACTERS_PER_TOKEN = 16
"""A run of characters that the model does not know is one token, so tokens alone would not bound a chunk."""
WINDOW_CHUNKS = 4


def passages(parsed: Parsed, budget: int, tokenize: Tokenize) -> Iterator[Passage]:
    """None crosses a page, so that a citation's page is right."""
    for number, page in enumerate(parsed.pages, 1):
        (starts, sections), end = _sections(page), 0
        for start, text in chunks(page, budget, tokenize):
            gap, end = page[end:start] if end else f"\n\n{page[:start]}", start + len(text)
            yield Passage(text, number if parsed.is_paged else None, sections[bisect_right(starts, start) - 1], gap)


def chunks(text: str, budget: int, tokenize: Tokenize) -> Iterator[tuple[int, str]]:
    """Each with where it starts. Tokenises a window at a time, so that memory does not grow with the document."""
    longest, start = budget * CHARACTERS_PER_TOKEN, 0
    while start < len(text):
        window = text[start : start + longest * WINDOW_CHUNKS]
        is_last = start + len(window) == len(text)
        offsets = [offset for offset, _ in tokenize(window).offsets]
        at = 0
        while at < len(window) and (is_last or at + longest < len(window)):
            first = bisect_left(offsets, at)
            left = len(offsets) - first
            # The last two share what is left, or the second might be a few words that mean nothing alone.
            taken = min(budget, left * 2 // 3) if is_last and left > budget else budget
            reach = min(at + longest, offsets[first + taken] if taken < left else len(window))
            end = reach if reach == len(window) else _best_break(window, at, max(reach, at + 1))
            if piece := window[at:end].strip():
                yield start + window.index(piece[0], at), piece
            at = end
        start += at


def _best_break(text: str, start: int, reach: int) -> int:
    for pattern in BREAKS:
        ends = [match.end() for match in pattern.finditer(text, start + (reach - start) // 3, reach)]
        if end := next((end for end in reversed(ends) if not AFTER_HEADING.search(text, start, end)), None):
            return end
    return reach


def _sections(text: str) -> tuple[list[int], list[tuple[str, ...]]]:
    """Where each section starts, and its headings. What looks like a heading in a block of code is a comment."""
    starts, sections, headings, is_code = [0], list[tuple[str, ...]]([()]), dict[int, str](), False
    for match in STRUCTURE.finditer(text):
        fence, marks, heading = match.groups()
        is_code ^= bool(fence)
        if marks and not is_code:
            headings = {level: one for level, one in headings.items() if level < len(marks)}
            headings[len(marks)] = heading.strip()[:HEADING_CHARACTERS]
            starts.append(match.start())
            sections.append(tuple(headings.values()))
    return starts, sections
