"""Texts as an engine might stream them, through all of a Model's guards."""

import itertools
from dataclasses import dataclass, field

from hypothesis import strategies as st

from rescind import letters
from rescind.generation import Call, Form, Message, Piece, Prompt, Sampling, Token, Usage
from rescind.guards.guarding import Guarding
from rescind.guards.verdicts import Findings, said
from rescind.guards.works import Reach, Table, Works
from rescind.resources.model import Guards
from rescind.retrieval import Hit

KEY = bytes(32)
sizes = st.lists(st.integers(1, 30), min_size=1, max_size=9)


def cut(text, sizes):
    starts = itertools.takewhile(lambda at: at < len(text), itertools.accumulate(itertools.cycle(sizes), initial=0))
    return [text[start:end] for start, end in itertools.pairwise([*starts, len(text)])]


def protect(*texts, limit=150):
    works, prints = Works(KEY), {number: letters.fingerprints(KEY, text) for number, text in enumerate(texts, 1)}
    works.use(Table().revised(prints, prints), dict.fromkeys(prints, limit))
    return works


def passage(text, limit=300, document="doc", position=0):
    about = dict.fromkeys(("source", "filename", "license", "tier"), "")
    return Hit(**about, document=document, score=1, text=text, quote_limit=limit, position=position)


@dataclass
class Outcome:
    pieces: list = field(default_factory=list)
    prompts: list = field(default_factory=list)
    findings: Findings = field(default_factory=Findings)
    made: int = 0
    running: int = 0
    most_held: int = 0
    """Characters, before any steering."""

    @property
    def text(self):
        return "".join(map(said, self.pieces))

    @property
    def finish(self):
        return self.pieces[-1].finish

    @property
    def actions(self):
        return [(one.cause, one.action) for one in self.findings]


async def guarded(
    *attempts, works=None, hits=(), as_arguments=False, asked="Go on.", form=None, tokens=10**6, **guards
):
    """Each attempt is the pieces that the engine gives when it is next asked. The last is given again and again."""
    outcome, behind = Outcome(), 0

    async def generate(prompt):
        nonlocal behind
        texts = attempts[min(len(outcome.prompts), len(attempts) - 1)][: prompt.sampling.max_tokens]
        outcome.prompts.append(prompt)
        outcome.running += 1
        try:
            for count, text in enumerate(texts, 1):
                if not prompt.begun:
                    outcome.most_held, behind = max(outcome.most_held, behind), behind + len(text)
                outcome.made, finish = outcome.made + 1, "stop" if count == len(texts) else None
                calls = (Call("", "", text),) if as_arguments else ()
                yield Piece("" if calls else text, finish, Usage(1, 0, count), calls, (Token(text, 0),))
        finally:
            outcome.running -= 1

    guarding = Guarding(Guards.model_validate(guards), [Reach(works or protect())], outcome.findings)
    guarding.repetition.screened([asked], may_refuse=True)
    prompt = Prompt((Message("user", asked),), Sampling(tokens, temperature=0), "", form=form or Form())
    async for piece in guarding.watched(generate, prompt, hits):
        assert piece.finish != "content_filter" or not outcome.running
        outcome.pieces.append(piece)
        behind -= len(said(piece))
    assert [one for one in outcome.pieces if one.finish] == outcome.pieces[-1:] and not outcome.running
    assert outcome.pieces[-1].usage.completion_tokens == outcome.made
    return outcome
