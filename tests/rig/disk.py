"""A plain byte search of every file in a folder. It shares no code with the product's own probes."""

import os
from contextlib import suppress
from pathlib import Path


def holding(folder, needles):
    """For each needle that is anywhere, the files that have it."""
    needles, found = [n.encode() if isinstance(n, str) else n for n in needles], {}
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(FileNotFoundError):
                data = path.read_bytes() if path.is_file() else b""
                for needle in (needle for needle in needles if needle in data):
                    found.setdefault(needle, []).append(path)
    return found


def fragments(vector):
    """Eight dimensions from each end and from the middle."""
    return [vector[start : start + 8].tobytes() for start in (0, len(vector) // 2, len(vector) - 8)]
