"""Processor time for a token with every guard on: five limited passages, protected books, and all kinds masked."""

import asyncio
import string
import time
from statistics import median

from benchmarks.guard import loops
from benchmarks.report import public
from rescind.generation import Piece, Prompt, Sampling, Usage
from rescind.guards.guarding import Guarding
from rescind.guards.meter import Meter
from rescind.guards.verdicts import Findings
from rescind.guards.works import Reach
from rescind.resources.model import Guards
from tests.rig import repeats
from tests.rig.streams import passage, protect

PROTECTED = ("alice", "mother_goose", "sherlock_holmes")
ALL_ON = Guards.model_validate({"personalData": {"mask": ["Card", "IBAN", "SSN", "Email", "Phone"]}})
TOKENS, ROUNDS = 200, 9


def shifted(text, by):
    """Another work of the same size."""
    low = string.ascii_lowercase
    return text.lower().translate(str.maketrans(low, low[by:] + low[:by]))


async def microseconds(texts, works, hits, *starts):
    """For the tokens from each start."""
    pieces, clock, marks = (
        [Piece(text, usage=Usage(0, 0, 0)) for text in texts],
        {},
        {*starts, *(at + TOKENS for at in starts)},
    )

    async def generate(_):
        for number, piece in enumerate(pieces[: max(marks) + 1]):
            if number in marks:
                clock[number] = time.thread_time()
            yield piece

    async for _ in Guarding(ALL_ON, [Reach(works)], Findings()).watched(
        generate, Prompt((), Sampling(10**6), ""), hits
    ):
        pass
    return [(clock[start + TOKENS] - clock[start]) / TOKENS * 1e6 for start in starts]


def run(report, tokenizer):
    def tokens(text):
        return [text[start:end] for start, end in tokenizer.encode(text).offsets]

    books = [public(f"books/{name}.txt").read_text() for name in PROTECTED]
    few, many = protect(*books), protect(*(shifted(book, by) for book in books for by in range(10)))
    hits = [passage(books[0][at * 2000 :][:1000], document=str(at)) for at in range(5)]
    novel = public("books/pride_and_prejudice.txt").read_text()
    answers = [tokens(novel[at * 60_000 :][:60_000]) for at in range(ROUNDS)]
    rounds = [
        [cost for works in (few, many) for cost in asyncio.run(microseconds(one, works, hits, 100, 10_000))]
        for one in answers
    ]
    early, late, more, _ = zip(*rounds, strict=True)
    for name, costs in (("at token 100", early), ("at token 10,000", late), ("with ten times the works", more)):
        report.add(f"all guards: cost of a token {name}", median(costs), "µs", at_most=50)
        if costs is not early:
            report.add(
                "over the first", median(map(float.__truediv__, costs, early, strict=True)), "times", at_most=1.25
            )
    data = [one for one in map(tokens, repeats.good(0).values()) if len(one) > TOKENS]
    worst = max(median(asyncio.run(microseconds(one, many, hits, 0))[0] for _ in range(ROUNDS)) for one in data)
    report.add("all guards: cost of a token in the dearest of our tables, code and numbers", worst, "µs", at_most=50)

    good, novels = [row["text"] for half in loops.rows("benign") for row in half], protect(books[0], books[2], novel)
    reached = sum(Meter([], [Reach(novels)]).feed(text, is_last=True) is not None for text in good)
    report.add(f"of {len(good):,} good answers, those that reach the limit of a protected novel", reached)
