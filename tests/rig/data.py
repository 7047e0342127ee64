"""Public data, which is not part of the project. RESCIND_DATA names its folder."""

import os
from pathlib import Path

FOLDER = Path(os.environ.get("RESCIND_DATA") or Path(__file__).parents[3] / "shared" / "data")


def path(name):
    return FOLDER / name if (FOLDER / name).exists() else None


def absent(name):
    return f"{name} is not in {FOLDER}; set RESCIND_DATA"
