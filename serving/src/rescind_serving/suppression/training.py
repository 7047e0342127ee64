"""The steps that train one layer, through its fusion, until the text to forget is as unlikely as was asked."""

import itertools
import math
import random
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean

import torch
from torch import Tensor

from rescind.errors import Invalid
from rescind.suppression.teaching import STRAGGLERS, UNTRAINABLE
from rescind_serving.lora.packing import Lesson
from rescind_serving.suppression.fusion import Factors, Fusion
from rescind_serving.suppression.losses import Compared, Loss
from rescind_serving.suppression.student import Reading, Student, Weights, probability, taken

RANK = 4
BATCH, ANCHORS = 4, 2
RATE = 0.008
"""Of the size of a site's own outputs."""
TURNING = 0.02
"""The rate for the directions that it reads, of their size."""
MOST_EPOCHS, LEAST_STEPS = 12, 150
SPARED = 0.75
"""A record under this share of the target is left alone."""
WINDOW, NEAR = 8, 1.25
"""The others are measured again when the last few that were taught have come near the target."""

Taught = tuple[Lesson, Reading]
"""With the original model's reading of it."""


class Course:
    def __init__(self, student: Student, fusions: Mapping[str, Fusion], earlier: Weights, tokens: int) -> None:
        self._student, self._fusions, self._earlier, lots = student, fusions, earlier, torch.Generator().manual_seed(0)
        self._downs = {
            site: (one.directions(RANK, lots) * tokens**0.5).requires_grad_() for site, one in fusions.items()
        }
        self._ups = {
            site: torch.zeros(student.outputs(site), RANK, device=student.base.device, requires_grad=True)
            for site in fusions
        }

    def fused(self) -> Weights:
        return {
            site: Factors(fusion.damped(self._downs[site]), self._ups[site]).joined(self._earlier.get(site))
            for site, fusion in self._fusions.items()
        }

    def run(self, forget: Sequence[Taught], retained: Sequence[Taught], loss: Loss, target: float) -> int:
        """Returns the number of steps."""
        groups = [{"params": [up], "lr": RATE * self._student.scale(site)} for site, up in self._ups.items()]
        groups += [{"params": [one], "lr": TURNING * float(one.detach().std())} for one in self._downs.values()]
        optimizer, lots, steps = torch.optim.Adam(groups), random.Random(0), 0
        anchors = itertools.cycle(retained if loss.retained else ())
        latest = [probability(reading.logprobs) for _, reading in forget]
        most = max(MOST_EPOCHS * len(forget) // BATCH, LEAST_STEPS)
        while steps < most and not (fmean(latest) <= target and max(latest) <= STRAGGLERS * target):
            recent = deque[float](maxlen=WINDOW)
            for chosen in itertools.islice(_batches(latest, target, lots), most - steps):
                some = [*(forget[at] for at in chosen), *itertools.islice(anchors, ANCHORS)]
                terms = [*[loss.forgotten] * len(chosen), *[loss.retained] * (len(some) - len(chosen))]
                for at, found in zip(chosen, self._step(some, [*filter(None, terms)]), strict=False):
                    latest[at] = found
                    recent.append(found)
                optimizer.step()
                optimizer.zero_grad()
                steps += 1
                if len(recent) >= min(WINDOW, len(forget)) and fmean(recent) <= NEAR * target:
                    break
            doubtful = [at for at, one in enumerate(latest) if one > SPARED * target]
            readings = self._student.read([forget[at][0] for at in doubtful], self.fused())
            for at, reading in zip(doubtful, readings, strict=True):
                latest[at] = probability(reading.logprobs)
            if math.isnan(sum(latest)):
                raise Invalid("The loss is no longer a number.", UNTRAINABLE)
        return steps

    def _step(self, some: Sequence[Taught], terms: Sequence[Callable[[Compared], Tensor]]) -> list[float]:
        student, found = self._student, list[float]()
        student.weights, waiting = self.fused(), zip(some, terms, strict=True)
        for pack, everything in student.passes([lesson for lesson, _ in some]):
            losses = []
            columns = (taken(pack, everything), everything)
            for own, whole in zip(*(one.split(pack.counts) for one in columns), strict=True):
                (_, reading), term = next(waiting)
                teachers = partial(student.distributions, [reading])
                losses.append(term(Compared(own, reading.logprobs, whole, teachers)))
                found.append(probability(own))
            torch.stack(losses).sum().div(BATCH).backward()
            student.weights = self.fused()  # each pack needs a graph of its own
        return found


def _batches(latest: list[float], target: float, lots: random.Random) -> Iterator[list[int]]:
    """`latest` has each record's probability when it was last seen."""
    while waiting := [at for at, one in enumerate(latest) if one > SPARED * target]:
        yield from map(list, itertools.batched(lots.sample(waiting, len(waiting)), BATCH, strict=False))
