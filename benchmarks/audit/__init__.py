"""Probes beside bare vLLM, and exports at two sizes."""

from benchmarks.audit import exporting, probing


def run(report, folder, full):
    exporting.run(report, folder, 100_000 if full else 10_000)
    probing.run(report, folder, full)
