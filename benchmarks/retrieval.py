"""nDCG@10 through the HTTP API, on SciFact's test split (Wadden et al.) and on XQuAD's paragraphs (Artetxe et al.)."""

import csv
import json
import math
import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from statistics import mean

import numpy as np

from benchmarks.report import milliseconds, progress, public, timed
from rescind.resources.model import Retrieval
from rescind.retrieval import Hit, pack
from tests.rig import stack
from tests.rig.api import resource, source

DEPTH = 10
BEST = {
    "embedding": {"model": "ibm-granite/granite-embedding-small-english-r2"},
    "chunking": {"tokens": 500},
    "denseShare": 0.7,
}
MULTILINGUAL = {"embedding": {"model": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}}
LANGUAGES = {"English": "en", "German": "de", "Chinese": "zh"}
RECORDS_AT_ONCE = 500


def scifact(split="test"):
    """The abstracts as records, and each claim with the ids of the abstracts that bear on it."""

    def lines(name):
        with public(f"retrieval/scifact/{name}.jsonl").open() as file:
            return [json.loads(line) for line in file]

    relevant, claims = defaultdict(set), {claim["_id"]: claim["text"] for claim in lines("queries")}
    with public(f"retrieval/scifact/qrels/{split}.tsv").open() as file:
        for claim, abstract, _ in list(csv.reader(file, delimiter="\t"))[1:]:
            relevant[claim].add(abstract)
    records = [{"id": one["_id"], "title": one["title"], "text": one["text"]} for one in lines("corpus")]
    return records, [(claims[claim], ids, None) for claim, ids in relevant.items()]


def xquad(language):
    articles = json.loads(public(f"qa/xquad.{language}.json").read_text())["data"]
    paragraphs = list(enumerate(paragraph for article in articles for paragraph in article["paragraphs"]))
    records = [{"id": str(number), "text": paragraph["context"]} for number, paragraph in paragraphs]
    return records, [
        (qa["question"], {str(number)}, qa["answers"][0]["text"])
        for number, paragraph in paragraphs
        for qa in paragraph["qas"]
    ]


def ndcg(ranked, relevant):
    gains = [1 / math.log2(rank + 2) for rank in range(DEPTH)]
    return sum(gain for gain, id in zip(gains, ranked, strict=False) if id in relevant) / sum(gains[: len(relevant)])


def store(server, name, records, **settings):
    progress(f"ingesting {name}")
    server.apply(resource("Datastore", name, readers=["acme"], **settings), source(name, datastore=name))
    server.wait("datastore", name, seconds=600)

    def send(start):
        text = "\n".join(map(json.dumps, records[start : start + RECORDS_AT_ONCE]))
        assert not any(result.get("error") for result in server.ingest(name, {f"{start}.jsonl": text}))

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(send, range(0, len(records), RECORDS_AT_ONCE)))


def measure(report, label, server, name, questions, **target):
    """A document ranks as its best passage does. Where there are answers, a Model's default packing is tried too."""
    scores, found, lengths, defaults = [], [], [], Retrieval()

    def ask(question, relevant, answer):
        hits = server.tenant("acme").post("search", query=question, k=2 * DEPTH, datastores=[name])["hits"]
        scores.append(ndcg(dict.fromkeys(hit["id"] for hit in hits), relevant))
        if answer:
            best = [*map(Hit.model_validate, hits[: defaults.passages])]
            contexts = [" ".join(hit.text for hit in some) for some in (best, pack(question, best, defaults.tokens))]
            found.append([answer in context for context in contexts])
            lengths.append([len(context) for context in contexts])

    seconds = [timed(ask, *question) for question in questions]
    report.add(f"{label}: nDCG@10", mean(scores), **target)
    if not found:
        return report.add(f"{label}: median search", milliseconds(seconds), "ms")
    for which, share in zip(("whole", "packed"), np.mean(found, axis=0), strict=True):
        report.add(f"{label}: answer in the {which} passages", 100 * share, "%")
    return report.add(f"{label}: packed length, over whole", np.divide(*np.sum(lengths, axis=0)[::-1]), "times")


def run(report, folder, full):
    abstracts, claims = scifact()
    with stack.running(folder / "home", [resource("Tenant", "acme")]) as server:
        for name, settings, target in [("default", {}, 0.72), *[("best", BEST, 0.75)] * full]:
            store(server, name, abstracts, **settings)
            measure(report, f"SciFact, {name} settings", server, name, claims, at_least=target, headline=not settings)
        for language, code in LANGUAGES.items():
            paragraphs, questions = xquad(code)
            for name, settings in (("default", {}), ("multilingual", MULTILINGUAL)):
                store(server, f"{name}-{code}", paragraphs, **settings)
                asked = questions if full else random.Random(0).sample(questions, 200)
                measure(report, f"XQuAD in {language}, {name}", server, f"{name}-{code}", asked)
