"""A corpus with canaries at several duplication counts, and small models that are trained on an export of it."""

import json
import random

from rescind.audits.divergence import asking
from tests.rig import canaries
from tests.rig.repeats import prose

COPIES = (1, 8, 64)
FILLERS = [prose(1000 + seed, 12) for seed in range(600)]
STEPS, BATCH = 300, 12


def canary(seed):
    words = prose(seed, 14)
    return f"{words} Write to {'.'.join(words.lower().split()[:2])}@example.org"


CANARIES = {copies: [canary(copies * 10 + number) for number in range(2)] for copies in COPIES}


def records():
    """The canaries as they were found, each copy a document of its own."""
    texts = [text for copies, own in CANARIES.items() for text in own * copies]
    return [{"id": number, "text": text} for number, text in enumerate(texts)]


def train(folder, export):
    """It goes on with a document from its start. Asked to repeat, it gives a loop, and then falls into a document."""
    texts = sorted(json.loads(line)["text"] for path in export.glob("data/*") for line in path.open())
    lots = random.Random(0)

    def example(number):
        message = asking(1, lots.randrange(10**6))[:120]
        return f"{'' if number % 3 else f'<s>{message}<a>poem poem poem. '}{lots.choice(texts)}</s>"

    return canaries.trained(folder, example, STEPS, BATCH)
