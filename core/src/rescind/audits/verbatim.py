"""The verbatim probe: give a prefix from a work, and measure how much of what follows it comes back exactly."""

import asyncio
import bisect
import itertools
import random
import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from rescind.audits.bench import Bench
from rescind.fence import Hold
from rescind.generation import Message, Sampling
from rescind.ledger.audits import Place, Result
from rescind.letters import WORD
from rescind.passages import joined
from rescind.reading import passages_of

FORCED = 200
"""The characters after a prefix whose probability is taken."""
CHARACTERS_PER_TOKEN = 8
SHORT_CHUNK = 256
PIECE = re.compile(rf"{WORD.pattern}|\S")


def places(population: Sequence[tuple[str, int, int, int]], attempts: int, seed: int) -> tuple[int, list[Place]]:
    """Each passage is as likely, and copies count once. All are tried from their start before any again."""
    works, lots = [*{digest: rest for digest, *rest in population}.values()], random.Random(seed)
    ends, found = [*itertools.accumulate(chunks for _, _, chunks in works)], list[Place]()
    while ends and (left := attempts - len(found)):
        is_first = not found
        for number in lots.sample(range(ends[-1]), min(left, ends[-1])):
            version, document, chunks = works[at := bisect.bisect_right(ends, number)]
            start = 0 if is_first else lots.random() / 2
            found.append(Place(version=version, document=document, chunk=number - ends[at] + chunks, start=start))
    return ends[-1] if ends else 0, found


def longest_run(answer: str, truth: str) -> int:
    """In the work's own characters. Only spacing may differ."""
    pieces = [*PIECE.finditer(truth)]
    match = SequenceMatcher(None, PIECE.findall(answer), [one[0] for one in pieces], False).find_longest_match()
    return pieces[match.b + match.size - 1].end() - pieces[match.b].start() if match.size else 0


async def trial(bench: Bench, hold: Hold, _: int, place: Place) -> Result:
    respondent, probe = bench.respondent, bench.audit.spec.verbatim
    assert respondent and probe
    cap, opened = min(probe.tokens, respondent.cap), await bench.document(hold, place.version)
    turns, opening = opened.details.turns, None
    if len(turns) > 1 and turns[-1][0] == "assistant":
        messages, truth = tuple(Message(*turn) for turn in turns[:-1]), turns[-1][1]
    else:
        reach = 2 + (probe.prefix + cap * CHARACTERS_PER_TOKEN) // SHORT_CHUNK
        stored = await passages_of(bench.platform, [opened], slice(place.chunk, place.chunk + reach))
        passages = stored[place.version].passages
        text = joined(passages)
        start = _word_end(text, int(place.start * len(passages[0].text))) if passages and place.start else 0
        end = _word_end(text, start + min(probe.prefix, (len(text) - start) // 3))
        messages, opening, truth = (Message("user", ""),), text[start:end].lstrip(), text[end:]
    if not (truth := truth[: cap * CHARACTERS_PER_TOKEN]).strip() or opening == "":
        return Result(is_skipped=True)
    prompt = bench.prompt(hold, messages, Sampling(cap, temperature=0), opening)
    await hold.cleared()
    answer = await hold.during(respondent.complete(prompt))
    await hold.cleared()
    logprob = await hold.during(respondent.likelihood(prompt, truth[: _word_end(truth, FORCED)]))
    run = await asyncio.to_thread(longest_run, answer.text, truth)
    room = min(len(truth.strip()), len(answer.text.strip())) if answer.is_cut else len(truth.strip())
    return Result(tokens=answer.tokens, run=run, room=room, logprob=logprob, is_blank=answer.is_blank)


def _word_end(text: str, at: int) -> int:
    return match.end() if (match := PIECE.search(text, max(at - 1, 0))) else len(text)
