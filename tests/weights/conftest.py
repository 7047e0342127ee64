import json
import random

import pytest

from tests.rig import scripted
from tests.rig.api import source

ACQUIRED = {"acquisition": {"basis": "OpenLicense"}}


def free(name, license="CC0-1.0", **spec):
    return source(name, license, **ACQUIRED | spec)


def spam(seed):
    return " ".join(random.Random(seed).choices(["buy", "cheap", "now", "click", "win", f"deal{seed}"], k=40))


def rows(folder):
    return [json.loads(line) for path in sorted(folder.glob("data/*")) for line in path.read_text().splitlines()]


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture
def export(rescind, tmp_path):
    """Returns the rows."""

    def run(name, *arguments):
        rescind("export", tmp_path / name, "--format", "jsonl", *arguments)
        return rows(tmp_path / name)

    return run


@pytest.fixture
def known(monkeypatch):
    """What each base of the scripted engine has memorised."""
    monkeypatch.setattr(scripted, "KNOWN", {})
    return scripted.KNOWN
