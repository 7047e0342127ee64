"""Unlearning layers on TOFU, and the certified repair of a classifier."""

from benchmarks.suppress import layers, repairing


def run(report, folder, full):
    repairing.run(report, folder, 100_000 if full else 10_000)
    layers.run(report, folder, full)
