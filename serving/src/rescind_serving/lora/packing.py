"""Several records in one row. They share their common start, such as a system prompt, and nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from rescind_serving.engine.template import common_start

PACK_TOKENS = 768
ROUND_TO = 8
"""On a CPU each new shape of a product compiles a kernel."""


@dataclass(frozen=True)
class Lesson:
    tokens: list[int]
    taught: list[int]
    """The positions of the tokens that are to be predicted."""

    def within(self, limit: int) -> Lesson:
        """A long prompt loses its start, so that some of the answer is left to teach."""
        start = max(min(min(self.taught, default=0) - limit // 2, len(self.tokens) - limit), 0)
        return Lesson(self.tokens[start : start + limit], [at - start for at in self.taught if at - start < limit])


@dataclass(frozen=True)
class Pack:
    inputs: dict[str, Tensor]
    targets: Tensor
    counts: list[int]
    """How many of the targets each lesson has."""


def packs(lessons: Sequence[Lesson], device: str, may_share: bool = True) -> Iterator[Pack]:
    if not may_share:
        for pack in (_pack([lesson], device) for lesson in lessons):
            yield replace(pack, inputs={name: pack.inputs[name] for name in ("input_ids", "logits_to_keep")})
        return
    some, size = list[Lesson](), 0
    for lesson in lessons:
        if some and size + len(lesson.tokens) > PACK_TOKENS:
            yield _pack(some, device)
            some, size = [], 0
        some, size = [*some, lesson], size + len(lesson.tokens)
    if some:
        yield _pack(some, device)


def _pack(lessons: Sequence[Lesson], device: str) -> Pack:
    def tensor(values: Any) -> Tensor:
        return torch.tensor(values, dtype=torch.int64, device=device)

    shared = common_start(*(lesson.tokens for lesson in lessons))
    cells = [(token, position, 0) for position, token in enumerate(lessons[0].tokens[:shared])]
    rows, targets = [], []
    for owner, lesson in enumerate(lessons, 1):
        rows += [at - 1 + (len(cells) - shared) * (at > shared) for at in lesson.taught]
        targets += [lesson.tokens[at] for at in lesson.taught]
        cells += [(token, position, owner) for position, token in enumerate(lesson.tokens[shared:], shared)]
    cells += [(0, 0, -1)] * (-len(cells) % ROUND_TO)
    rows += [0] * (-len(rows) % ROUND_TO)
    tokens, positions, owners = tensor(cells).T
    visible = ((owners[:, None] == owners) | (owners == 0)).tril()
    mask = torch.where(visible, 0.0, -torch.inf)
    inputs = {"input_ids": tokens[None], "position_ids": positions[None], "attention_mask": mask[None, None]}
    return Pack({**inputs, "logits_to_keep": tensor(rows)}, tensor(targets), [len(one.taught) for one in lessons])
