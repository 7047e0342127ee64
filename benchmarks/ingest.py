"""`rescind ingest` on a folder of SciFact's abstracts (Wadden et al.; ODC-By-1.0), from start to searchable."""

import json
import subprocess
import time

from benchmarks.report import milliseconds, public, timed
from tests.rig import stack
from tests.rig.api import resource, source


def run(report, folder, full):
    with public("retrieval/scifact/corpus.jsonl").open() as lines:
        abstracts = [json.loads(line) for line in lines]
    many = len(abstracts) if full else 2000
    sizes = {"few": many // 10, "many": many}
    resources = [resource("Tenant", "acme"), resource("Datastore", "library", readers=["acme"]), *map(source, sizes)]
    with stack.running(folder / "home", resources) as server:

        def ingest(name):
            began = time.perf_counter()
            command = [stack.RESCIND, "ingest", folder / name, "--source", name, "-o", "json"]
            results = json.loads(subprocess.check_output(command, env=server.environment))
            return sum(result["chunks"] for result in results), time.perf_counter() - began

        for name, count in sizes.items():
            (folder / name).mkdir()
            for abstract in abstracts[:count]:
                (folder / name / f"{abstract['_id']}.md").write_text(f"# {abstract['title']}\n\n{abstract['text']}")
            chunks, seconds = ingest(name)
            report.add(f"{count:,} files, {chunks:,} chunks", chunks / seconds, "chunks/s", headline=True)
        report.add(f"the same {many:,} files again, unchanged", ingest("many")[1], "s")
        searches = [timed(server.search, abstract["title"], k=5) for abstract in abstracts[:300]]
        report.add("search over HTTP afterwards, median", milliseconds(searches), "ms")
