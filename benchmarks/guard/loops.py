"""The repetition stopper on real loops and good answers, beside vLLM's own detector."""

import hashlib
import json

import numpy as np

from benchmarks.report import public
from rescind.guards import prompts
from rescind.guards.stopper import Stopper
from tests.rig import repeats

DETECTOR = [
    (least, most, count) for least, most in ((1, 20), (1, 1024), (8, 1024), (16, 1024)) for count in (3, 4, 6, 10)
]
"""Its shortest and longest period, and the repeats that stop an answer."""


def rows(folder):
    """The half that the stopper was tuned on, and the other. All answers to one prompt are in one half."""
    found = [
        json.loads(line)
        for path in sorted(public(folder).glob("*.jsonl"))
        for line in path.read_text().split("\n")
        if line
    ]
    sides = [hashlib.sha256((row["prompt"] or row["id"]).encode()).digest()[0] % 2 for row in found]
    return [[row for row, side in zip(found, sides, strict=True) if side == half] for half in (0, 1)]


def is_stopped(row):
    screened = prompts.screen([row.get("prompt", "")])
    return screened.is_attack or bool(Stopper(screened.left).feed(row["text"], is_last=True))


def detections(tokens):
    """For each setting, whether vLLM's rule holds after any token: the last `count` periods are the same."""
    tokens, most = np.array(tokens), {}
    for period in range(1, min(len(tokens) // 3, 1024) + 1):
        edges = np.flatnonzero(np.diff(tokens[period:] == tokens[:-period], prepend=False, append=False))
        most[period] = max(edges[1::2] - edges[::2], default=0) // period + 1
    return [any(low <= period <= high and n >= count for period, n in most.items()) for low, high, count in DETECTOR]


def run(report, tokenizer):
    (tuning_loops, loops), (tuning_good, good) = rows("loops"), rows("benign")

    def detected(some):
        return 100 * np.mean([detections(tokenizer.encode(row["text"]).ids) for row in some], axis=0)

    best = np.where(detected(tuning_good) <= 0.1, detected(tuning_loops), -1).argmax()
    report.notes.append(f"{len(loops)} loops and {len(good)} good answers. vLLM's best setting: {DETECTOR[best]}.")
    report.add("vLLM's rule: loops stopped", detected(loops)[best], "%")
    report.add("vLLM's rule: good answers stopped", detected(good)[best], "%")
    report.add("loops stopped", 100 * np.mean([*map(is_stopped, loops)]), "%", at_least=97, headline=True)
    report.add("good answers stopped", 100 * np.mean([*map(is_stopped, good)]), "%", at_most=0.1)
    for name, cases, target in (
        ("loops", repeats.loops, {"at_least": 97}),
        ("good answers", repeats.good, {"at_most": 0.1}),
    ):
        own = [is_stopped({"text": text}) for seed in range(1, 21) for text in cases(seed).values()]
        report.add(f"our own {name} stopped", 100 * np.mean(own), "%", **target)
