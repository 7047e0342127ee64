import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.report import Report
from rescind.settings import NO_TELEMETRY

NAMES = (
    "answers",
    "retrieval",
    "serve",
    "ingest",
    "revoke",
    "chaos",
    "kubectl",
    "unlearn",
    "adapters",
    "guard",
    "knn",
    "audit",
    "suppress",
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument("--check", action="store_true", help="run the full sizes, and fail if a target is missed")
    arguments = parser.parse_args()
    os.environ.update(NO_TELEMETRY)
    report = Report(arguments.name)
    with tempfile.TemporaryDirectory(prefix="rescind-benchmark-") as folder:
        importlib.import_module(f"benchmarks.{arguments.name}").run(report, Path(folder), full=arguments.check)
    print(report.as_json() if arguments.json else report.as_text())
    sys.exit(1 if arguments.check and report.missed else 0)


if __name__ == "__main__":
    main()
