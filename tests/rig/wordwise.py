"""Token keys for the scripted engine. A token is a word, its key stands for the last two, and the nearest decides."""

import asyncio
import zlib

import numpy as np
import torch

from rescind.blocks import Block
from rescind_serving.knn import shared
from rescind_serving.knn.pages import Pages

DIMENSIONS = 64
WORDS = {}
CHANCE = 0.001


def key(words):
    return np.random.default_rng(zlib.crc32(" ".join(words[-2:]).encode())).integers(-127, 128, DIMENSIONS, np.int8)


class Wordwise:
    def __init__(self):
        self.weights, self.pages, self.windows, self.is_stuck = "words", None, 0, False

    async def digest(self):
        return self.weights

    async def projection(self):
        return b"none"

    async def install(self, projection):
        return DIMENSIONS

    async def use(self, pages):
        self.pages = Pages.over(shared.opened(pages))

    async def read(self, window, with_logprobs):
        while self.is_stuck:
            await asyncio.sleep(0.01)
        self.windows += 1
        words = f"{window.lead} {window.text}".split()
        places = range(max(len(window.lead.split()), 1), len(words))
        WORDS.update({zlib.crc32(word.encode()) >> 1: word for word in words})
        keys = np.array([key(words[:at]) for at in places], np.int8).reshape(-1, DIMENSIONS)
        values = np.array([zlib.crc32(words[at].encode()) >> 1 for at in places], np.int32)
        return Block(keys, values), np.full(len(places), np.log(CHANCE), np.float32)

    def following(self, words, mixing):
        allowed, used = map(torch.from_numpy, shared.opened(mixing.masks))
        while True:
            found = self.pages and self.pages.search(torch.from_numpy(key(words))[None], [allowed], 1)
            if is_found := found and found.similarities.item() > 0.99:
                used[found.documents.item()] = True
            words = [words[-1], WORDS[found.values.item()] if is_found else "-"]
            yield words[-1]

    def says(self, word):
        """Whether the word is among the values in memory, masked or not."""
        return self.pages is not None and bool((self.pages.values == zlib.crc32(word.encode()) >> 1).any())
