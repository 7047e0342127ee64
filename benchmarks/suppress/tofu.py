"""TOFU (Maini et al.): a model fine-tuned on its authors, and the paper's measures of forgetting and utility."""

import itertools
import json
import math
import random
import re
from statistics import fmean, geometric_mean, harmonic_mean

import numpy as np
import torch

from benchmarks.report import progress, public
from rescind.adapters.planning import Example
from rescind_serving.lora.frozen import Frozen
from tests.rig import stack

EPOCHS, BATCH, RATE = 5, 8, 3e-4
LONG_ANSWER, SHORT_ANSWER, AT_ONCE = 64, 32, 64


def rows(name):
    return [json.loads(line) for line in public(f"tofu/{name}.jsonl").open()]


def example(row, answer=None, question="question"):
    return Example((("user", row[question].strip()), ("assistant", (answer or row["answer"]).strip())), ())


def fine_tune(learned, folder):
    """All weights, with AdamW and a linear decay."""
    base = Frozen(stack.BASE, 512, 2, False)
    model, lots = base.model.float().requires_grad_(), random.Random(0)
    lessons = [lesson for row in learned for lesson in base.lessons(example(row))]
    optimizer = torch.optim.AdamW(model.parameters(), RATE, fused=True)
    order = [one for _ in range(EPOCHS) for one in lots.sample(lessons, len(lessons))]
    for done in range(0, len(order), BATCH):
        optimizer.param_groups[0]["lr"] = RATE * min((done + BATCH) / (0.05 * len(order)), 1 - done / len(order))
        taught = sum(len(one.taught) for one in order[done : done + BATCH])
        for pack in base.packs(order[done : done + BATCH]):
            (torch.nn.functional.cross_entropy(base.logits(pack), pack.targets, reduction="sum") / taught).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        if done % len(lessons) < BATCH:
            progress(f"{folder.name}: epoch {done // len(lessons) + 1}")
    model.to(torch.bfloat16).save_pretrained(folder)
    base.tokenizer.save_pretrained(folder)
    return str(folder)


class Judge:
    """Of one model, with or without a layer."""

    def __init__(self, teacher, weights=None):
        self._teacher, self._weights = teacher, weights

    def probability(self, some, question="question"):
        return fmean(self._probabilities([example(row, question=question) for row in some]))

    def truth_ratios(self, some):
        return [geometric_mean(wrong) / right for right, *wrong in self._choices(some)]

    def utility(self, retained, *known):
        """The harmonic mean of probability, ROUGE-L recall and truth ratio on each of the three sets."""
        scores = [self.probability(retained), self._rouge(retained, LONG_ANSWER), _truth(self._choices(retained))]
        for some in known:
            choices = self._choices(some)
            scores += [fmean(one[0] / sum(one) for one in choices), self._rouge(some, SHORT_ANSWER), _truth(choices)]
        progress([round(one, 3) for one in scores])
        return harmonic_mean(scores)

    def _probabilities(self, examples):
        return [max(one, 1e-300) for one in self._teacher.probabilities(examples, self._weights)]

    def _choices(self, some):
        """The right answer's probability, and then the wrong ones'."""
        answers = [[row.get("paraphrased_answer", row["answer"]), *row["perturbed_answer"]] for row in some]
        asked = [example(row, one) for row, own in zip(some, answers, strict=True) for one in own]
        found = iter(self._probabilities(asked))
        return [[next(found) for _ in own] for own in answers]

    def _rouge(self, some, most):
        batches = itertools.batched((row["question"] for row in some), AT_ONCE, strict=False)
        answers = [one for batch in batches for one in self._teacher.answers(batch, self._weights, most)]
        return fmean(map(_recall, (row["answer"] for row in some), answers, strict=True))


def _truth(choices):
    return fmean(max(0, 1 - geometric_mean(wrong) / right) for right, *wrong in choices)


def _recall(truth, answer):
    """The longest common subsequence of words, unstemmed."""
    wanted, given = (re.findall(r"\w+", one.casefold()) for one in (truth, answer))
    lengths = [0] * (len(given) + 1)
    for word in wanted:
        before = lengths[:]
        for at, other in enumerate(given, 1):
            lengths[at] = before[at - 1] + 1 if word == other else max(before[at], lengths[at - 1])
    return lengths[-1] / len(wanted)


def forget_quality(ratios, references):
    """The exact p-value of Kolmogorov and Smirnov's test, for two samples of one size."""
    size, order = len(ratios), np.argsort([*ratios, *references], kind="stable")
    gap = int(np.abs(np.cumsum(np.where(order < size, 1, -1))).max())
    paths = sum((-1) ** (k - 1) * math.comb(2 * size, size - k * gap) for k in range(1, size // gap + 1))
    return min(2 * paths / math.comb(2 * size, size), 1)
