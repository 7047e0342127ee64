"""`rescind export` of synthetic documents, which Hugging Face `datasets` then reads."""

import subprocess

from benchmarks.commands import measured
from benchmarks.report import installed, progress
from benchmarks.revoke import synthetic
from tests.rig import stack
from tests.rig.api import resource, source

RESOURCES = [resource("Datastore", "library"), source("open", "CC0-1.0", acquisition={"basis": "PublicDomain"})]
COUNT_ROWS = "import datasets, sys; print(len(datasets.load_dataset(sys.argv[1], cache_dir='cache')['train']))"


def export(server, folder, *more):
    """Its documents, its seconds, and the peak memory of all processes meanwhile."""
    said, seconds, peak = measured(server, "export", folder, *more, every=0.5)
    return said["funnel"][-1]["left"], seconds, peak


def run(report, folder, most):
    found = []
    for size in (most // 10, most):
        with stack.running(folder / f"home-{size}", RESOURCES, PYTHONPATH=stack.SCRIPTED["PYTHONPATH"]) as server:
            progress(f"writing {size:,} synthetic chunks")
            synthetic.fill(server, None, ["open"], size // 10, has_subjects=False)
            export(server, folder / f"lines-{size}", "--format", "jsonl")
            documents, seconds, peak = export(server, folder / f"parquet-{size}")
        report.add(f"an export of {size:,} passages", size / seconds, "passages/s")
        report.add(f"an export of {size:,} passages: peak memory of all processes", peak / 1e6, "MB")
        found.append((seconds / size, peak))
    report.add("at ten times the size: time for each passage", found[1][0] / found[0][0], "times", at_most=1.1)
    report.add("at ten times the size: peak memory", found[1][1] / found[0][1], "times", below=1.5)
    python = installed(folder / "peer", "datasets")
    for name in ("lines", "parquet"):
        rows = int(subprocess.check_output([python, "-c", COUNT_ROWS, folder / f"{name}-{most}"], cwd=folder))
        report.add(f"{name}: rows that `datasets` reads, less the manifest's", abs(rows - documents), at_most=0)
