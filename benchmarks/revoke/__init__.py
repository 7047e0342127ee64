"""Time to Blocked and to a verified receipt, from the API request: PostgreSQL, two gateways, and Qdrant Edge."""

import itertools
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from statistics import median

import numpy as np

from benchmarks.report import milliseconds, progress, timed
from benchmarks.revoke import baselines, synthetic
from rescind_cli.waiting import holds
from tests.rig import postgres, stack
from tests.rig.api import eventually, resource, source

THIRDS = ("first", "second", "third")
RESOURCES = [
    resource("Tenant", "acme"),
    resource("Datastore", "library", readers=["acme"]),
    resource("Model", "assistant", base="scripted", datastores=["library"]),
    *map(source, THIRDS),
    source("former"),
]
QUERIES = synthetic.texts(np.random.default_rng(9), 1000, words=8)
NOTES = [
    "Rescind: Qdrant Edge and PostgreSQL, both with fsync, and a scripted engine. It fences every replica, rebuilds "
    "the collection, destroys keys, scans the disk for vectors and keys, and signs.",
    "tombstone-erase: qdrant-client's local mode and SQLite, called in its own process. It suppresses, rewrites its "
    "stores, scans their files, and signs.",
]


@contextmanager
def installation(folder, database):
    folder.mkdir(exist_ok=True)
    url = database.url(database.new_database())
    with stack.running(
        folder / "home", RESOURCES, "--gateways", "2", RESCIND_LEDGER_URL=url, **stack.SCRIPTED
    ) as server:
        yield server, url
    shutil.rmtree(folder / "home")


def fill(server, url, chunks):
    progress(f"writing {chunks:,} chunks")
    synthetic.fill(server, url, THIRDS, chunks // 30)


def revoke(server, name, until, **spec):
    began = time.perf_counter()
    request = {"params": {"until": until, "seconds": 600}, "json": {"items": [resource("Revocation", name, **spec)]}}
    while not holds(server.admin.request("POST", "/rescind/v1/resources", **request).json()["items"][0], until):
        progress(f"still waiting for {name}")
    return time.perf_counter() - began


def blocking(server, url):
    """Median seconds to block a third of the store, and for the bare round trip, taken in turns."""
    ours, bare = [], []
    with closing(baselines.BareRoundTrip(url)) as round_trip:
        for number in range(30):
            time.sleep(0.1)
            bare.append(timed(round_trip))
            time.sleep(0.1)
            ours.append(revoke(server, f"trial-{number}", "Blocked", target={"source": "first"}))
            server.admin.post("revocations", f"trial-{number}", "withdrawal")
            server.wait("revocation", f"trial-{number}", "Stalled")
    return median(ours), median(bare)


def searches(server, go_on):
    return [
        timed(server.search, query, k=5) for query in itertools.takewhile(lambda _: go_on(), itertools.cycle(QUERIES))
    ]


def idle_searches(server, count):
    return [timed(server.search, query, k=5) for query in itertools.islice(itertools.cycle(QUERIES), count + 50)][50:]


def erase(server, name, **target):
    seconds = revoke(server, name, "Ready", target=target, immediate=True)
    _, chunks, _ = server.receipt(name).artifacts
    assert chunks.count >= synthetic.SUBJECT_CHUNKS and all(
        p.sought == chunks.count and not p.not_run for p in chunks.probes
    )
    return seconds


def measure(report, server, url, folder, size):
    label, repeats = f"{size:>9,} chunks", 5 if size < 10**5 else 1
    blocked, bare = blocking(server, url)
    report.add(f"{label}: to Blocked", blocked * 1000, "ms", headline=True)
    report.add(f"{label}: a bare commit-notify-acknowledge", bare * 1000, "ms")
    report.add(f"{label}: to Blocked, over that", blocked / bare, "times", at_most=5)
    deleting = baselines.qdrant_delete(server.home, folder / "copy")
    report.add(
        f"{label}: Qdrant's delete of a third, over ours",
        deleting / blocked,
        "times",
        at_least=10 if size == 10**6 else None,
    )

    subject = median(erase(server, f"alone-{n}", subject=f"second/{n}") for n in range(repeats))
    report.add(f"{label}: to a receipt for one subject", subject, "s")
    idle = report.add(f"{label}: search p99, idle", milliseconds(idle_searches(server, 1000), 99), "ms")
    with ThreadPoolExecutor() as threads:
        erasing = threads.submit(lambda: [erase(server, f"busy-{n}", subject=f"third/{n}") for n in range(repeats)])
        busy = searches(server, lambda: not erasing.done())
        erasing.result()
    report.add(f"{label}: search p99 during erasures, over idle", milliseconds(busy, 99) / idle, "times", at_most=5)
    third = report.add(f"{label}: to a receipt for a third", erase(server, "a-third", source="first"), "s")
    return blocked, subject, third


def make_a_past(server, url, count):
    """Each past Revocation erased a document of its own, and has its receipt."""
    synthetic.fill(server, url, ["former"], count, chunks_each=1)
    documents, after = [], 0
    while after is not None:
        page = server.admin.get("documents", source="former", after=after)
        documents, after = documents + [one["document"] for one in page["documents"]], page.get("next")
    for start in range(0, count, 500):
        batch = documents[start : start + 500]
        server.apply(*(resource("Revocation", name, target={"documents": [name]}, immediate=True) for name in batch))
        for name in batch:
            server.wait("revocation", name, seconds=600)
        progress(f"{start + len(batch):,} past revocations")
    eventually(lambda: server.get("source", "former")["status"]["documents"] == 0)


def compare_with_a_past(report, with_one, without, count):
    turns = [[timed(server.search, query, k=5) for server in (with_one, without)] for query in QUERIES * 2]
    ratio = np.divide(*np.median(turns, axis=0))
    report.add(f"median search with {count:,} past revocations, over none", ratio, "times", at_most=1.1)


def compare_with_the_peer(report, folder, subject, third, patience):
    their_subject, their_third = baselines.tombstone_erase(folder, 10**4, patience)
    report.add("tombstone-erase, to a receipt for one subject", their_subject, "s")
    report.add("that over ours", their_subject / subject, "times", at_least=10)
    report.add(f"tombstone-erase, for a third{'' if their_third else ': no receipt in'}", their_third or patience, "s")
    label = f"that over ours{'' if their_third else ', at the least'}"
    report.add(label, (their_third or patience) / third, "times", at_least=10)


def measure_the_largest(report, folder, database, size, past):
    """Its store and the past revocations are made at the same time, as neither is timed."""
    with ExitStack() as parts:
        with installation(folder / "past", database) as (with_one, its_url), ThreadPoolExecutor() as threads:
            server, url = parts.enter_context(installation(folder, database))
            fill(with_one, its_url, 10**4)
            making = threads.submit(make_a_past, with_one, its_url, past)
            fill(server, url, size)
            making.result()
            with installation(folder / "none", database) as (without, its_url):
                fill(without, its_url, 10**4)
                compare_with_a_past(report, with_one, without, past)
        return measure(report, server, url, folder, size)


def run(report, folder, full):
    report.notes += NOTES
    results, (*smaller, largest) = {}, (10**4, 10**5, 10**6) if full else (10**4,)
    with postgres.running() as database:
        for size in smaller:
            with installation(folder, database) as (server, url):
                fill(server, url, size)
                results[size] = measure(report, server, url, folder, size)
        results[largest] = measure_the_largest(report, folder, database, largest, 10_000 if full else 500)
    if full:
        growth = results[10**6][0] / results[10**4][0]
        report.add("to Blocked at 1,000,000 chunks, over 10,000", growth, "times", below=1.5)
    compare_with_the_peer(report, folder / "peer", *results[10**4][1:], patience=120 if full else 60)
