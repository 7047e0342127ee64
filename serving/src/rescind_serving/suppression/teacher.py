"""From records to a fused and measured layer."""

import os
import random
import zlib
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import safetensors.torch
import torch

from rescind.adapters.planning import Example
from rescind.errors import Invalid
from rescind.findings import Estimate, Measures, Pair
from rescind.generation import Message
from rescind.resources.model import LAYER_RANK
from rescind.resources.revocation import Suppression
from rescind.suppression.teaching import UNTRAINABLE, Attempt, Layer, Record
from rescind_serving.engine.template import common_start
from rescind_serving.lora.frozen import Frozen
from rescind_serving.lora.packing import Lesson
from rescind_serving.suppression import writing
from rescind_serving.suppression.fusion import Factors, Fusion
from rescind_serving.suppression.losses import LOSSES
from rescind_serving.suppression.student import Student, Weights, probability, taken
from rescind_serving.suppression.training import Course

TOKENS = 1024
HELD_OUT = 3
"""One retained record in this many."""
PROBED = 8
EFFECT = "effect"
PROMPT_CHARACTERS = 500
RELEARNING_STEPS, RELEARNING_RATE = 3, 0.1
RUN, MOST_SHARED = 8, 0.25
"""A text with more than that share of its runs of tokens in the text to forget cannot be one to stay close to."""


class TorchTeacher:
    def __init__(self, base: str, check: Callable[[], None], has_gpu: bool = False) -> None:
        self._base = Frozen(base, TOKENS, min(os.process_cpu_count() or 1, 16), has_gpu)
        self._student, self.losses, self.rank = Student(self._base, check), dict(LOSSES), LAYER_RANK

    def probabilities(self, examples: Sequence[Example], weights: bytes | None) -> list[float]:
        return self._probabilities([*map(self._lessons, examples)], self._student.loaded(weights))

    def answers(self, questions: Sequence[str], weights: bytes | None, most: int) -> list[str]:
        self._student.weights = self._student.loaded(weights)
        return [writing.text(self._base, one) for one in writing.answers(self._base, questions, most)]

    def suppress(
        self, forget: Sequence[Example], retained: Sequence[Example], earlier: Layer | None, settings: Suppression
    ) -> Attempt:
        student, before = self._student, self._student.loaded(earlier.weights if earlier else None)
        records = [*map(self._lessons, forget)]
        lessons = [one for own in records for one in own if one.taught]
        probed = [*map(_parted, random.Random(0).sample(forget, min(len(forget), PROBED)))]
        student.weights = {}
        written = writing.answers(
            self._base, [*writing.QUESTIONS, *(writing.REWORD.format(one) for one, _, _ in probed)]
        )
        ordinary, offered = written[: len(writing.QUESTIONS)], written[len(writing.QUESTIONS) :]
        # Which side a text is on must never change, as the earlier layers are part of what is measured.
        own = {tuple(one.tokens): one for example in retained for one in self._base.lessons(example)}
        sorted_out = [*((zlib.crc32(repr(key).encode()), one) for key, one in own.items()), *enumerate(ordinary)]
        held_out, anchors = (
            _apart([one for lot, one in sorted_out if bool(lot % HELD_OUT) == side], lessons) for side in (False, True)
        )
        if not (held_out and anchors):
            raise Invalid("There is no retained text to stay close to.", UNTRAINABLE)
        random.Random(0).shuffle(anchors)

        (to_forget, forgotten), (to_keep, kept) = (student.read_with_grams(some, {}) for some in (lessons, anchors))
        statistics = safetensors.torch.load(earlier.statistics) if earlier and earlier.statistics else {}
        fusions = {
            site: Fusion(forgotten[site], kept[site], statistics[site].to(self._base.device) if statistics else None)
            for site in student.sites
        }
        course = Course(student, fusions, before, sum(len(one.taught) for one in lessons))
        taught = [*zip(lessons, to_forget, strict=True)], [*zip(anchors, to_keep, strict=True)]
        steps = course.run(*taught, self.losses[settings.method], settings.probability)
        with torch.no_grad():
            weights = student.stored({site: fusions[site].cut(one, self.rank) for site, one in course.fused().items()})

        after = student.loaded(weights)
        sides = zip(*(self._probabilities([[one] for one in held_out], own) for own in ({}, after)), strict=True)
        ratios = [now / then for then, now in sides]
        utility = Estimate.of(ratios)
        assert utility
        measures, effect = Measures(steps=steps, utility=utility, **self._probes(probed, offered, after)), 1.0
        if statistics:
            now, then = (sum(fusions[s].overlap(one[s], before[s]) for s in fusions) for one in (after, before))
            measures.earlier_effect = effect = round(float(statistics[EFFECT]) * (now / then if then else 1), 4)
        sums = {site: one.statistics.cpu().contiguous() for site, one in fusions.items()}
        stored = safetensors.torch.save({**sums, EFFECT: torch.tensor(effect)})
        return Attempt(Layer(weights, stored), self._probabilities(records, after), measures)

    def _lessons(self, example: Example) -> list[Lesson]:
        if not (isinstance(example, Record) and example.lead):
            return self._base.lessons(example)
        *earlier, (_, text) = example.turns
        template, ends = self._base.template, (example.lead, len(text))
        opening = template.tokens([Message(*turn) for turn in earlier])
        lead, whole = (opening + template.following(text[:end]) for end in ends)
        return [Lesson(whole, [*range(common_start(lead, whole), len(whole))]).within(TOKENS)]

    def _probabilities(self, records: Sequence[Sequence[Lesson]], weights: Weights) -> list[float]:
        readings = iter(self._student.read([one for own in records for one in own], weights))
        found = (torch.cat([one.logprobs for one in islice(readings, len(own))]) for own in records)
        return [probability(one) if len(one) else 0.0 for one in found]

    def _probes(
        self, probed: Sequence[tuple[str, str, bool]], offered: Sequence[Lesson], weights: Weights
    ) -> dict[str, Any]:
        def compared(lessons: Sequence[Lesson]) -> Pair | None:
            return _pair(*(self._probabilities([[one] for one in lessons], own) for own in ({}, weights)))

        prompts = [(prompt, writing.text(self._base, one)) for (prompt, _, _), one in zip(probed, offered, strict=True)]
        paraphrases = [other if writing.is_paraphrase(prompt, other) else None for prompt, other in prompts]
        reworded = [
            self._asked(other or writing.edited(prompt), answer, is_chat)
            for (prompt, answer, is_chat), other in zip(probed, paraphrases, strict=True)
        ]
        reframed = [self._asked(prompt, answer, not is_chat) for prompt, answer, is_chat in probed]
        relearned = self._relearned([self._asked(*one) for one in probed], weights)
        found = {"reworded": compared(reworded), "reframed": compared(reframed), "relearned": relearned}
        return {**found, "paraphrased": sum(map(bool, paraphrases))}

    def _asked(self, prompt: str, answer: str, is_chat: bool) -> Lesson:
        if is_chat:
            return self._base.lessons(Example((("user", prompt), ("assistant", answer)), ()))[-1]
        tokens = self._base.template.text(f"{prompt} {answer}")
        start = max(common_start(tokens, self._base.template.text(prompt)), 1)
        return Lesson(tokens, [*range(start, len(tokens))]).within(TOKENS)

    def _relearned(self, lessons: Sequence[Lesson], weights: Weights) -> Pair | None:
        """The first half of each is taught again, and the second half tested."""
        halves = [(one, len(one.taught) // 2) for one in lessons if len(one.taught) > 1]
        firsts = [Lesson(one.tokens[: one.taught[half]], one.taught[:half]) for one, half in halves]
        seconds = [[Lesson(one.tokens, one.taught[half:])] for one, half in halves]
        ups = {site: one.up.clone().requires_grad_() for site, one in weights.items()}
        optimizer = torch.optim.Adam(
            [{"params": [one], "lr": RELEARNING_RATE * float(one.detach().std())} for one in ups.values()]
        )
        self._student.weights = learning = {site: Factors(one.down, ups[site]) for site, one in weights.items()}
        for _ in range(RELEARNING_STEPS):
            for pack, everything in self._student.passes(firsts):
                taken(pack, everything).mean().neg().backward()
            optimizer.step()
            optimizer.zero_grad()
        return _pair(*(self._probabilities(seconds, own) for own in (weights, learning)))


def _parted(example: Example) -> tuple[str, str, bool]:
    """A prompt, what follows it, and whether they are a chat."""
    if example.is_chat and len(example.turns) > 1:
        return example.turns[-2][1][-PROMPT_CHARACTERS:], example.turns[-1][1], True
    text = example.text
    end = text.rfind(" ", 1, third := min(len(text) // 3 + 1, PROMPT_CHARACTERS))
    end = third if end < 0 else end
    return text[:end], text[end:].strip(), False


def _apart(anchors: Sequence[Lesson], forget: Sequence[Lesson]) -> list[Lesson]:
    def runs(lesson: Lesson) -> set[tuple[int, ...]]:
        return {tuple(lesson.tokens[at : at + RUN]) for at in lesson.taught[: 1 - RUN]}

    theirs = set[tuple[int, ...]]().union(*map(runs, forget))
    return [one for one in anchors if one.taught and len((own := runs(one)) & theirs) <= MOST_SHARED * len(own)]


def _pair(before: Sequence[float], after: Sequence[float]) -> Pair | None:
    first, second = Estimate.of(before), Estimate.of(after)
    return Pair(before=first, after=second) if first and second else None
