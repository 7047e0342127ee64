"""`rescind ingest` on a folder of SciFact's abstracts (Wadden et al.; ODC-By-1.0), beside LangChain with Qdrant."""

import json
import subprocess
from pathlib import Path

from benchmarks import revoke
from benchmarks.commands import measured
from benchmarks.report import installed, milliseconds, progress, public
from benchmarks.revoke import synthetic
from rescind.embedding import UNQUANTISED
from rescind.resources.content import Chunking, Embedding
from tests.rig import stack
from tests.rig.api import resource, source

RESOURCES = [resource("Tenant", "acme"), resource("Datastore", "library", readers=["acme"]), source("abstracts")]
PEER = ("langchain-huggingface", "sentence-transformers", "langchain-qdrant", "langchain-text-splitters")
NOTE = (
    "Both read the same Markdown files into chunks of the same budget, with all-MiniLM-L6-v2 on the same cores. "
    "Rescind runs its 8-bit ONNX export, and also seals, makes BM25 terms and syncs to disk. LangChain runs it through "
    "sentence-transformers into qdrant-client's local mode. Neither side's start or model load is timed."
)


def write(folder, abstracts):
    folder.mkdir()
    for abstract in abstracts:
        (folder / f"{abstract['_id']}.md").write_text(f"# {abstract['title']}\n\n{abstract['text']}")
    return folder


def ingest(server, files, *more):
    return measured(server, "ingest", files, "--source", "abstracts", *more, every=2)


def ours(report, home, files):
    with stack.running(home, RESOURCES) as server:
        estimate, _, _ = ingest(server, files, "--dry-run")
        results, seconds, peak = ingest(server, files)
        chunks = sum(result["chunks"] for result in results)
        label = f"{len(results):,} files, {chunks:,} chunks"
        rate = report.add(label, chunks / seconds, "chunks/s")
        report.add(f"{label}: peak memory of all processes", peak / 1e6, "MB")
        report.add(f"{label}: the same again, unchanged", ingest(server, files)[1], "s")
        stored = sum(file.stat().st_blocks * 512 for file in (home / "index").rglob("*"))
        report.add(f"{label}: the dry run's time, over the real one", estimate["seconds"] / seconds, "times")
        report.add(f"{label}: the dry run's space, over the real one", estimate["indexBytes"] / stored, "times")
    return rate, peak


def theirs(folder, files):
    python = installed(folder, *PEER)
    arguments = [files, UNQUANTISED[Embedding().model], str(Chunking().tokens)]
    command = [python, "-P", Path(__file__).with_name("peer.py"), *arguments]
    chunks, seconds = json.loads(subprocess.check_output(command, cwd=folder).splitlines()[-1])
    return chunks / seconds


def searching(report, folder, size):
    # The process that owns a SQLite ledger runs the loader's own transaction, and so must be able to import it.
    with stack.running(folder / f"home-{size}", RESOURCES, PYTHONPATH=stack.SCRIPTED["PYTHONPATH"]) as server:
        progress(f"writing {size:,} synthetic chunks")
        synthetic.fill(server, None, ["abstracts"], size // 10)
        report.add(f"search p95 at {size:,} chunks", milliseconds(revoke.idle_searches(server, 500), 95), "ms")


def run(report, folder, full):
    report.notes.append(NOTE)
    with public("retrieval/scifact/corpus.jsonl").open() as lines:
        abstracts = [json.loads(line) for line in lines][: 5000 if full else 2000]
    few, many = write(folder / "few", abstracts[: len(abstracts) // 10]), write(folder / "many", abstracts)
    (few_rate, few_peak), (rate, peak) = (ours(report, folder / f"home-{f.name}", f) for f in (few, many))
    report.add("at ten times the input: time for each chunk", few_rate / rate, "times", at_most=1.1)
    report.add("at ten times the input: peak memory", peak / few_peak, "times", below=1.5)
    their_rate = report.add("LangChain with Qdrant, on the larger input", theirs(folder / "peer", many), "chunks/s")
    report.add("chunks a second, over LangChain's", rate / their_rate, "times", at_least=2, headline=True)
    for size in (10**4, 10**5, 10**6) if full else (10**4,):
        searching(report, folder, size)
