"""Text that an export has had already: whole documents, near copies and paragraphs, by a Bloom filter of word runs."""

import re

import numpy as np
from numpy.typing import NDArray

from rescind.letters import words

RUN = 8
LEAST_RUNS = 6
LEAST_SEEN = 0.8
PARAGRAPH = re.compile(r"(?<=\n\n)(?=[^\n])")
ODD = np.random.default_rng(0).integers(1 << 63, size=(LEAST_RUNS, RUN + LEAST_RUNS), dtype=np.uint64) * 2 + 1
THRESHOLDS = {"repeatWords": RUN, "repeatShare": LEAST_SEEN}

Hashes = NDArray[np.uint64]


class Seen:
    def __init__(self, most_words: int) -> None:
        self._bits = np.zeros(max(most_words // 8, 1 << 16), np.uint64)
        self.paragraphs_cut = 0

    def new_part(self, text: str) -> str:
        """Without the paragraphs that have come before. Nothing, if most of it has."""
        paragraphs, kept = PARAGRAPH.split(text), []
        each = [*map(words, paragraphs)]
        whole = self._places(np.concatenate(each))
        if self._has(*whole):
            return ""
        for paragraph, own in zip(paragraphs, each, strict=True):
            if len(own) >= RUN and len(each) > 1:
                if self._has(*(places := self._places(own))):
                    self.paragraphs_cut += 1
                    continue
                np.bitwise_or.at(self._bits, *places)
            kept.append(paragraph)
        np.bitwise_or.at(self._bits, *whole)
        return "".join(kept).rstrip()

    def _has(self, places: NDArray[np.intp], masks: Hashes) -> bool:
        return int(np.count_nonzero(self._bits[places] & masks == masks)) >= LEAST_SEEN * len(masks)

    def _places(self, hashes: Hashes) -> tuple[NDArray[np.intp], Hashes]:
        """A text with too few runs is hashed whole, several times, so that chance cannot make it a repeat."""
        is_short = len(hashes) < RUN + LEAST_RUNS - 1
        runs = ODD[:, : len(hashes)] @ hashes if is_short else np.convolve(hashes, ODD[0, :RUN], "valid")
        runs = (runs ^ (runs >> 32)) * ODD[1, 0]
        masks = (1 << (runs >> 58)) | (1 << ((runs >> 52) & 63)) | (1 << ((runs >> 46) & 63))
        return (((runs >> 6) & ((1 << 40) - 1)) % len(self._bits)).astype(np.intp), masks
