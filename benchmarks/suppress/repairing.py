"""A hundred documents leave the quality classifier. The texts are synthetic, and their two kinds overlap."""

import subprocess
import time
from pathlib import Path

import numpy as np

from benchmarks.report import installed
from benchmarks.revoke import synthetic
from rescind.classifier import logistic
from rescind.classifier.trained import Classifier

REMOVED = 100


def clocked(work, *arguments):
    began = time.perf_counter()
    return work(*arguments), time.perf_counter() - began


def texts(random, count, shift):
    ranks = random.zipf(1.15, (count, 200)) + 30 + shift * (random.random((count, 200)) < 0.1)
    return [" ".join(row) for row in synthetic.VOCABULARY[ranks % len(synthetic.VOCABULARY)].tolist()]


def run(report, folder, size):
    random = np.random.default_rng(0)
    written = texts(random, size // 2, 0) + texts(random, size // 2, 10)
    counts = [*enumerate(map(logistic.counts, written))]
    whole = Classifier.fitted(dict(counts[: size // 2]), dict(counts[size // 2 :]))
    (repaired, said), in_all = clocked(whole.without, random.choice(size, REMOVED, replace=False).tolist())
    objective = repaired.objective()
    (_, repair), (exact, own) = clocked(objective.repaired, whole.weights), clocked(objective.fitted)

    arrays = {"rows": objective.rows, "labels": objective.labels, "optimum": exact.weights}
    np.savez(folder / "examples.npz", **arrays, penalty=logistic.PENALTY)
    command = [installed(folder / "peer", "scikit-learn"), "-P", Path(__file__).with_name("peer.py"), "examples.npz"]
    seconds, solver = subprocess.check_output(command, cwd=folder, text=True).split()
    report.notes.append(
        f"The classifier was {said.method.lower()} in {said.steps} steps; its accuracy is {said.accuracy_after}."
    )
    report.add("classifier: certified bound, in millionths", said.bound * 1e6, at_most=1)
    distance = np.linalg.norm(repaired.weights - exact.weights)
    report.add("classifier: distance from a retrain, in millionths", distance * 1e6, at_most=1)
    report.add("classifier: repair, with the features in hand", repair, "s")
    report.add("classifier: our retrain, with the features in hand", own, "s")
    report.add(f"classifier: scikit-learn's quickest ({solver}), with the features in hand", float(seconds), "s")
    quickest, bounds = min(own, float(seconds)), {"at_least": 5} if size >= 100_000 else {}
    report.add("classifier: the quicker retrain, over the repair", quickest / repair, "times", **bounds)
    report.add("classifier: the whole repair, from counts of words to the receipt's figures", in_all, "s")
