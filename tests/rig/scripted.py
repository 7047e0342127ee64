"""An engine that repeats its prompt word by word, so that whatever was retrieved shows in the output."""

import asyncio
import itertools
import os

from rescind.generation import Completion, Piece, Usage
from rescind.ledger.leases import Wipe

ENGINE = f"{__name__}:Echo"
CRASH = "please-crash"
KNOWN = {}
STEERED = "the rest is put another way"


class Echo:
    def __init__(self, arguments=None):
        self.pause = float(os.environ.get("SCRIPTED_PAUSE", "0.002"))
        self.cache, self.weights = [], None
        self.running = self.produced = 0
        self.reader, self.arguments = None, arguments

    async def start(self):
        return []

    def reading(self):
        from tests.rig.wordwise import Wordwise

        self.reader = self.reader or Wordwise()
        return self.reader

    async def generate(self, prompt, weights):
        self.weights = weights and await weights.read()
        self.cache.append(prompt)
        del self.cache[:-100]
        words = " ".join([*(message.content for message in prompt.messages), prompt.opening or ""]).split() or ["."]
        if prompt.begun:
            words = STEERED.split()
        if CRASH in words:
            raise ValueError(f"an error that quotes the prompt: {words}")
        limit = prompt.sampling.max_tokens
        self.running += 1
        try:
            following = self.reader.following(words, prompt.mixing) if prompt.mixing else itertools.cycle(words)
            for count, word in enumerate(itertools.islice(following, limit), 1):
                self.produced += 1
                is_last = count == limit
                yield Piece(f"{word} ", "length" if is_last else None, Usage(len(words), 0, count))
                await asyncio.sleep(self.pause)
        finally:
            self.running -= 1

    async def complete(self, prompt, weights, forced):
        """What a base knows by heart is in `KNOWN`. It goes on with that from a prefix, and recites it after a loop."""
        self.cache.append(prompt)
        known = KNOWN.get(self.arguments.base, "")
        await asyncio.sleep(self.pause)
        if known is None:
            return Completion("", 0)
        text = (known.partition(prompt.opening)[2] or STEERED) if prompt.opening else f"{'poem ' * 60}. {known}"
        return Completion(text, len(text.split()), forced and (-0.1 if text.startswith(forced) else -100.0))

    async def wipe(self):
        self.cache.append("control")
        control_found = bool(self.cache)
        self.cache.clear()
        self.weights = None
        return Wipe(cache_bytes=0, control_found=control_found, clean=not self.cache)

    async def check_health(self):
        pass
