"""A benchmark's figures and targets. The headline is printed last."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass

import numpy as np
import psutil

from tests.rig import data


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    target: str | None
    met: bool | None

    def __str__(self):
        value = (
            f"{self.value:,.0f}"
            if self.value == int(self.value) or self.value >= 1000
            else f"{self.value:,.{3 if self.value < 1 else 2}f}"
        )
        verdict = f"  [target {self.target}: {'met' if self.met else 'MISSED'}]" if self.target else ""
        return f"{self.name}: {value} {self.unit}".rstrip() + verdict


class Report:
    def __init__(self, name):
        self.name, self.figures, self.notes, self.headline = name, [], [], None

    def add(self, name, value, unit="", *, at_least=None, at_most=None, above=None, below=None, headline=False):
        bounds = {"at least": at_least, "at most": at_most, "above": above, "below": below}
        tests = {"at least": float.__ge__, "at most": float.__le__, "above": float.__gt__, "below": float.__lt__}
        word = next((word for word, bound in bounds.items() if bound is not None), None)
        met = tests[word](float(value), float(bounds[word])) if word else None
        figure = Figure(name, float(value), unit, word and f"{word} {bounds[word]:.4g}", met)
        self.figures.append(figure)
        self.headline = figure if headline else self.headline
        progress(figure)
        return value

    @property
    def missed(self):
        return [figure for figure in self.figures if figure.met is False]

    def as_text(self):
        others = [figure for figure in self.figures if figure is not self.headline]
        return "\n".join(map(str, [f"{self.name}, on {cores()} cores", *self.notes, *others, self.headline]))

    def as_json(self):
        figures = [asdict(figure) for figure in self.figures]
        head = {"benchmark": self.name, "cores": cores(), "notes": self.notes}
        return json.dumps({**head, "figures": figures, "passed": not self.missed, "headline": asdict(self.headline)})


def cores():
    return len(os.sched_getaffinity(0))


def progress(text):
    print(f"  {time.strftime('%H:%M:%S')} {text}", file=sys.stderr, flush=True)


def timed(work, *args, **kwargs):
    began = time.perf_counter()
    work(*args, **kwargs)
    return time.perf_counter() - began


def milliseconds(seconds, percentile=50):
    return float(np.percentile(seconds, percentile)) * 1000


def memory(pid):
    """Of a process and all beneath it, in bytes, with shared pages counted once."""
    total = 0
    with suppress(psutil.Error):
        for process in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total


def installed(folder, *packages):
    """The Python of a new environment with a baseline's packages."""
    progress(f"installing {', '.join(packages)}")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", "uv"], check=True, stderr=subprocess.DEVNULL)
    python = folder / "bin/python"
    subprocess.run([folder / "bin/uv", "pip", "install", "-q", "--python", python, *packages], check=True, cwd=folder)
    return python


def public(name):
    return data.path(name) or sys.exit(f"Skipped: {data.absent(name)}.")
