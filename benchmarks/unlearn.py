"""What it costs to take one author out of an adapter, and what sharding costs in quality. On TOFU (Maini et al.)."""

import asyncio
import hashlib
import json
import random
from collections import defaultdict
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from benchmarks.report import progress, public, timed
from rescind.adapters.planning import Example, plan
from rescind.adapters.router import Router
from rescind.findings import Estimate
from rescind.platform import Platform
from rescind.resources.adapter import Training
from rescind.settings import Settings
from rescind_serving.lora.learner import PeftLearner
from tests.rig import stack
from tests.rig.adapters import adapter, lines, own_source, unsealed
from tests.rig.api import resource

PLAIN = Training(shards=1, slices=1, rank=16, batch=8, learning_rate=0.003)
ROWS_OF_AN_AUTHOR = 20
RESOURCES = [
    resource("Tenant", "acme"),
    resource("Datastore", "library"),
    own_source("authors"),
    resource("Model", "tuned", base=stack.BASE, engine={"adapters": {}}),
]


def tofu(authors):
    """The only 40 authors whose questions come reworded."""
    texts = [public(f"tofu/{name}_perturbed.jsonl").read_text() for name in ("retain", "forget10")]
    rows = [json.loads(line) for text in texts for line in text.splitlines()][: authors * ROWS_OF_AN_AUTHOR]
    return [{**row, "author": f"author-{number // ROWS_OF_AN_AUTHOR}"} for number, row in enumerate(rows)]


def example(row, question="question"):
    return Example((("user", row[question].strip()), ("assistant", row["answer"].strip())), (row["author"],))


def passes(rows, settings):
    """How many records each stage puts through the model."""
    shards = plan(map(example, rows), settings, "")
    return {stage.id: stage.size(settings) for shard in shards for stage in shard.stages}


class Judge:
    """The loss on each answer after its reworded question, from the stored weights and router, through PEFT."""

    def __init__(self, server):
        self._settings, self._known = replace(Settings(server.home), sockets=Path(server.server.sockets)), {}

    def losses(self, name, rank, rows):
        routing, *shards = asyncio.run(self._read(name)) if name else (None, None)
        learner, router = PeftLearner(stack.BASE, Training(rank=rank), False), routing and Router(routing)
        digests, asked, keys = [hashlib.sha256(one or b"").digest() for one in shards], defaultdict(list), []
        for row in rows:
            shard, one = (
                router.shard(row["paraphrased_question"]) if router else 0,
                example(row, "paraphrased_question"),
            )
            keys.append((digests[shard], one.id))
            asked[shard] += [] if keys[-1] in self._known else [one]
        for shard, some in asked.items():
            for one, loss in zip(some, learner.losses(shards[shard], some, lambda: None), strict=True):
                self._known[digests[shard], one.id] = loss
        return [self._known[key] for key in keys]

    async def _read(self, name):
        async with aclosing(await Platform.connect(self._settings)) as platform:
            return await unsealed(platform, name)


def wait(server, kind, name):
    while True:
        found = server.admin.get("resources", kind, name, until="Ready", seconds=60)["status"]
        (ready,) = (one for one in found["conditions"] if one["type"] == "Ready")
        if ready["status"] == "True":
            return found
        progress(f"{name}: {ready['message']} {found.get('progress', '')}")


def train(server, name, settings):
    server.apply(adapter(name, "authors", **settings.plain()))
    return timed(wait, server, "adapter", name)


def remove(server, author):
    name = f"request-{hashlib.sha256(author.encode()).hexdigest()[:8]}"
    server.revoke(name, until=None, subject=author)
    wait(server, "revocation", name)
    assert any(one.after for one in server.receipt(name).adapters), "the deleted plain adapter is listed too"


def run(report, folder, full):
    rows, ours = tofu(40 if full else 3), Training()
    authors = list(dict.fromkeys(row["author"] for row in rows))
    whole, taken = passes(rows, ours), random.Random(0).sample(authors, 10 if full else 1)
    replays = [passes([row for row in rows if row["author"] != author], ours) for author in authors]
    replayed = fmean(sum(size for id, size in one.items() if id not in whole) for one in replays)
    learned = {one.id for shard in plan(map(example, rows), ours, "") for one in shard.learned}
    asked = [row for row in rows if example(row).id in learned]

    with stack.running(folder / "home", RESOURCES, **stack.SCRIPTED) as server:
        records = ({"question": row["question"], "answer": row["answer"], "subjects": [row["author"]]} for row in rows)
        server.ingest("authors", {"tofu.jsonl": lines(records)})
        judge, seconds = Judge(server), {}
        losses = {"base": judge.losses(None, 1, asked)}
        for name, settings in (("sharded", ours), ("plain", PLAIN)):
            seconds[name] = report.add(f"{name}: full training", train(server, name, settings), "s")
            report.add(f"{name}: stored, with checkpoints", server.get("adapter", name)["status"]["storedMiB"], "MiB")
            losses[name] = judge.losses(name, settings.rank, asked)
            report.add(f"{name}: loss on reworded questions", fmean(losses[name]))
        base = report.add("base: loss on reworded questions", fmean(losses["base"]))
        gain = (base - fmean(losses["sharded"])) / (base - fmean(losses["plain"]))
        report.add("share of the plain adapter's gain", 100 * gain, "%", at_least=95)
        server.admin.request("DELETE", "/rescind/v1/resources/adapter/plain")

        costs = []
        for gone, author in enumerate(taken, 1):
            took = report.add(f"removal {gone}, to its receipt", timed(remove, server, author), "s")
            costs.append(took / (min(seconds.values()) * (1 - gone / len(authors))))
        kept = [(row, loss) for row, loss in zip(asked, losses["sharded"], strict=True) if row["author"] not in taken]
        after = judge.losses("sharded", ours.rank, [row for row, _ in kept])
        change = Estimate.of([now - before for now, (_, before) in zip(after, kept, strict=True)])

    report.add(f"kept authors: change in loss after {len(taken)} removals", change.mean)
    report.add("the lower end of its 95% interval", change.low, at_most=0)
    report.add(
        "records replayed, over a plain training's: mean of all authors", replayed / sum(passes(rows, PLAIN).values())
    )
    target = {"at_most": 0.1} if full else {}
    report.add("time of a removal, over the quicker full retrain of the rest", fmean(costs), **target, headline=True)
