"""kNN-LM with SmolLM2-135M on vLLM, over four public-domain books and SciFact (Wadden et al.; ODC-By-1.0)."""

import itertools
import json
import math
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import numpy as np

from benchmarks.knn import baselines, shifted, tapped
from benchmarks.report import progress, public, timed
from tests.rig import stack
from tests.rig.adapters import lines
from tests.rig.api import resource, source

BOOKS = ("pride-and-prejudice", "sherlock-holmes", "mother-goose", "alice")
OPTED_OUT = "alice"
PART = 1100
"""Characters. Of every 20 parts of a book, one is held out to tune on and another to test on."""
LEAST_STEPS = 8
LEAST_TOKENS = 500_000


def model(**knn):
    retrieval = {"mode": "KNN", "knn": knn}
    return resource("Model", "assistant", base=stack.BASE, datastores=["library"], retrieval=retrieval, guards={})


def split(folder, full):
    """Each Source's file. The held-out parts go into the folder."""
    files, texts = (
        {},
        {"scifact": [json.loads(line)["text"] for line in public("retrieval/scifact/corpus.jsonl").open()]},
    )
    texts["scifact"] = texts["scifact"][: 640 if full else 20]
    for name in BOOKS:
        book, texts[name] = public(f"books/{name.replace('-', '_')}.txt").read_text()[: None if full else 20 * PART], []
        while book:
            end = book.find(" ", PART) if " " in book[PART:] else len(book)
            texts[name], book = [*texts[name], book[:end]], book[end:]
    for name, parts in texts.items():
        for kind, place in (("tune", 5), ("test", 15)):
            (folder / kind).mkdir(exist_ok=True)
            (folder / kind / f"{name}.jsonl").write_text(lines({"text": one[:1060]} for one in parts[place::20]))
        kept = [one for at, one in enumerate(parts) if at % 10 != 5]
        files[name] = (
            {"all.jsonl": lines({"text": one} for one in kept)} if name == "scifact" else {"book.txt": "".join(kept)}
        )
    return files


def command(server, *arguments):
    line = [stack.RESCIND, *map(str, arguments), "--tenant", "acme", "-o", "json"]
    return json.loads(subprocess.check_output(line, env=server.environment))


def build(server, files):
    """The status, once they all have their keys."""
    before, began = server.get("datastore", "library")["status"].get("tokens", {"keys": 0}), time.monotonic()
    for name, own in files.items():
        server.ingest(name, own)
    while True:
        time.sleep(5)
        found = server.get("datastore", "library")["status"].get("tokens")
        if found and not found["waitingDocuments"] and found["keys"] > before["keys"]:
            return found, (found["keys"] - before["keys"]) / (time.monotonic() - began)
        if (time.monotonic() - began) % 60 < 5:
            progress(f"making keys: {found}")


def losses(server, folder, most):
    """With kNN, on the test text of the book that opts out, and on that of another."""
    files = (folder / "test" / f"{name}.jsonl" for name in (OPTED_OUT, BOOKS[0]))
    return [command(server, "eval", file, "--most", most, "--no-by-source")["perplexity"]["knn"] for file in files]


def speed(report, server, prompts, rounds):
    """Answers end at different times, so only the stretch in which all of a batch are being written is timed."""
    client = server.openai()

    def rate(count, retrieval, seed):
        def moments(number):
            options = {"max_tokens": 48, "seed": seed, "extra_body": {"rescind": {"retrieval": retrieval}}}
            prompt = prompts[(seed * count + number) % len(prompts)]
            stream = client.completions.create(model="assistant", prompt=prompt, stream=True, logprobs=0, **options)
            sizes = (len(one.choices[0].logprobs.tokens) for one in stream if one.choices[0].logprobs)
            return [(time.perf_counter(), size) for size in sizes]

        with ThreadPoolExecutor(count) as threads:
            streams = list(threads.map(moments, range(count)))
        start, end = max(one[0][0] for one in streams), min(one[-1][0] for one in streams)
        inside = [[pair for pair in one if start <= pair[0] <= end] for one in streams]
        if min(map(len, inside)) >= LEAST_STEPS:
            return sum(sum(size for _, size in one[1:]) / (one[-1][0] - one[0][0]) for one in inside)
        return None

    rate(1, True, 0)
    for count, name in ((1, "alone"), (8, "at batch 8")):
        turns = ({way: rate(count, way, seed) for way in (bool(seed % 2), not seed % 2)} for seed in itertools.count())
        pairs = list(itertools.islice(((one[False], one[True]) for one in turns if all(one.values())), rounds))
        progress([(round(bare, 1), round(ours, 1)) for bare, ours in pairs])
        report.add(f"bare engine, {name}", median(bare for bare, _ in pairs), "tokens/s")
        share = 100 * median(ours / bare for bare, ours in pairs)
        report.add(f"with kNN, {name}: share of the bare engine's speed", share, "%", at_least=70, headline=count == 8)


def run(report, folder, full):
    files, most, taps = split(folder, full), 24 if full else 4, folder / "taps"
    taps.mkdir()
    resources = [
        resource("Tenant", "acme"),
        resource("Datastore", "library", readers=["acme"], tokens={"model": "assistant"}),
        *(source(name, "ODC-By-1.0" if name == "scifact" else "LicenseRef-PublicDomain") for name in files),
        model(),
    ]
    with stack.running(folder / "home", resources, **stack.SCRIPTED | tapped.environment(taps)) as server:
        _, rate = build(server, {name: own for name, own in files.items() if name != OPTED_OUT})
        report.add("keys made, with ingestion", rate, "a second")
        store = tapped.take(taps)
        never_held = losses(server, folder, most // 4)
        tapped.take(taps)
        status, _ = build(server, {OPTED_OUT: files[OPTED_OUT]})
        store = [np.concatenate(parts) for parts in zip(store, tapped.take(taps), strict=True)]
        keys = report.add("keys", status["keys"], at_least=LEAST_TOKENS if full else None)
        kept = [one for part in ("index", "blobs") for one in (server.home / part).rglob("*")]
        on_disk = sum(one.stat().st_blocks * 512 for one in (*kept, *server.home.glob("ledger*")))
        share = on_disk / (keys * store[0].shape[1] * 2)
        report.add("index, ledger and blobs on disk, over the raw 16-bit keys", share, at_most=1 / 3 if full else None)
        held = losses(server, folder, most // 4)

        tapped.take(taps)
        tuned = command(server, "tune", folder / "tune", "--most", most)["knn"]
        tuning = tapped.take(taps)
        server.apply(model(**tuned))
        found = command(server, "tune", folder / "test", "--most", most)
        test, perplexity = tapped.take(taps), found["perplexity"]
        report.notes.append(f"Tuned to {tuned}, and tested on {found['tokens']:,} other tokens.")
        report.add("perplexity of the bare model", perplexity["bare"])
        report.add("perplexity with kNN", perplexity["present"])
        texts = [json.loads(line)["text"] for file in sorted((folder / "test").iterdir()) for line in file.open()]
        speed(report, server, [text[:80] for text in random.Random(0).sample(texts, len(texts))], 5 if full else 2)

        server.apply(model())
        report.add("time to a receipt for one book", timed(server.revoke, "opts-out", source=OPTED_OUT), "s")
        revoked = losses(server, folder, most // 4)
    for name, one in (("never held", never_held), ("held", held), ("revoked", revoked)):
        report.add(f"the book's perplexity: {name}", one[0])
    report.add(
        "once revoked, its difference from never held", abs(revoked[0] / never_held[0] - 1) * 100, "%", at_most=0.5
    )
    report.add("another book's change with that revocation", abs(revoked[1] / held[1] - 1) * 100, "%", at_most=0.5)

    gain, settings = baselines.exact_gain(store, tuning, test)
    report.notes.append(f"Exact kNN-LM was tuned to {settings.plain()}.")
    report.add("perplexity with exact kNN-LM", perplexity["bare"] / math.exp(gain))
    report.add(
        "share of its gain in log-perplexity",
        100 * math.log(perplexity["bare"] / perplexity["present"]) / gain,
        "%",
        at_least=90,
    )
    baselines.searching(report, folder, store[1], test[1], tuned["k"])
    shifted.run(report, store, random.Random(1).sample(texts, most // 2), settings)
