"""Revocations against real processes on PostgreSQL, while each of them is killed, frozen and cut off in turn."""

import itertools
import random
import time
from collections import Counter
from contextlib import ExitStack, suppress

import psutil

from benchmarks.chaos import checker
from benchmarks.chaos.workload import Workload
from benchmarks.report import progress
from rescind_cli.waiting import holds
from tests.rig import postgres, stack
from tests.rig.api import eventually, resource, source
from tests.rig.wire import Wire

LEASE_SECONDS = 3
RESOURCES = [
    resource("RevocationPolicy", "default", grace="PT1S"),
    resource("Tenant", "acme"),
    resource("Datastore", "library", readers=["acme"]),
    resource("Model", "assistant", base=stack.BASE, datastores=["library"], retrieval={"passages": 2}),
    source("shared"),
]
EVERY_FAULT = [
    *itertools.product(("gateway", "worker", "engine", "operator"), ("kill", "freeze", "cut")),
    *itertools.product(("index", "ledger"), ("kill", "freeze")),  # to its callers, a frozen server is one cut off
]
ENGINE_FAULTS = [("vllm", "freeze"), ("engine", "cut"), ("gateway", "kill"), ("engine", "freeze"), ("vllm", "kill")]


class Installation:
    def __init__(self, folder, database, environment):
        self.home, self.tap, self.database, self.name = (
            folder / "home",
            folder / "tap",
            database,
            database.new_database(),
        )
        self.tap.mkdir(parents=True)
        self.wire, self.port, self.faults = Wire(database.port), postgres.free_port(), Counter()
        url = database.url(self.name).replace(f":{database.port}/", f":{self.wire.port}/")
        settings = {"RESCIND_LEDGER_URL": url, "RESCIND_LEASE_SECONDS": str(LEASE_SECONDS), "CHAOS_TAP": str(self.tap)}
        self._environment = {"PYTHONPATH": stack.SCRIPTED["PYTHONPATH"], **settings, **environment}
        self.running = ExitStack()

    def start(self):
        arguments = ("--gateways", "2", "--port", str(self.port))
        self.server = self.running.enter_context(
            stack.running(self.home, RESOURCES, *arguments, module="benchmarks.chaos.up", **self._environment)
        )

    def victims(self, role):
        if role == "operator":
            return [psutil.Process(self.server.process.pid)]
        if role == "ledger":
            rows = self.database.execute(f"SELECT pid FROM pg_stat_activity WHERE datname = '{self.name}'")
            return [psutil.Process(pid) for (pid,) in rows if psutil.pid_exists(pid)]
        named = {"index": "-m rescind.index.", "vllm": "EngineCore"}
        return self.server.processes(named[role]) if role in named else self.server.replicas(role)

    def strike(self, role, fault, chance):
        victims = eventually(lambda: self.victims(role), 400)  # under this load, vLLM takes minutes to start again
        victim, seconds = chance.choice(victims), LEASE_SECONDS * chance.uniform(0.5, 2)
        progress(f"{fault} {role}")
        with suppress(psutil.NoSuchProcess):
            if fault == "kill":
                victim.kill()  # one killed backend makes PostgreSQL drop every connection and recover
            elif fault == "freeze":
                with ExitStack() as thaw:
                    for one in victims if role == "ledger" else [victim]:
                        one.suspend()
                        thaw.callback(one.resume)
                    time.sleep(seconds)
            else:
                self.wire.cut(victim, silently=chance.random() < 0.5)
                time.sleep(seconds)
                self.wire.mend()
            self.faults[role, fault] += 1
        if (role, fault) == ("operator", "kill"):  # and with it everything that it started
            self.running.close()
            self.start()
        time.sleep(chance.uniform(1, 4))


def trial(folder, database, revocations, faults, tokens=60, notice=0.2, respite=0, **environment):
    """Each fault waits up to `respite` seconds for a stream to be cut first, or a slow engine would never be up."""
    installation, chance = Installation(folder, database, environment), random.Random(revocations)
    with installation.running:
        installation.start()
        database.execute(checker.TRIGGERS, installation.name)
        key = installation.server.admin.post("keys", admin=True)["key"]
        load = Workload(installation.server.url, key, tokens, notice, seed=revocations)
        load.start()
        order = itertools.chain.from_iterable(chance.sample(faults, len(faults)) for _ in itertools.count())
        while not load.is_ending and (
            len(load.history.revocations) < revocations or len(installation.faults) < len(faults)
        ):
            cut, end = load.history.streams_cut, time.monotonic() + respite
            while load.history.streams_cut == cut and time.monotonic() < end:
                time.sleep(0.1)
            installation.strike(*next(order), chance) if faults else time.sleep(0.2)
        load.stop()
        history, client = load.history, load.client
        progress(f"{len(history.revocations):,} revocations were made; waiting for their receipts")

        def is_finished():
            everything = load.insist(client.get, "resources", "revocations")["items"]
            return all(holds(one, "Ready") or holds(one, "Stalled") for one in everything) or time.sleep(1)

        eventually(is_finished, 600)
        lost, left = checker.lost_and_left(
            history, lambda query: load.insist(client.post, "search", query=query)["hits"]
        )
        (public_key,) = load.insist(client.get, "log")["publicKeys"]
        journal = installation.home / "blobs" / "journal"
        unreceipted = checker.without_one_receipt(
            history, journal, lambda name: load.insist(client.envelope, name), public_key
        )
    leaks = checker.leaks(history, database.execute("SELECT * FROM chaos.events", installation.name), installation.tap)
    return {
        "revocations": len(history.revocations),
        "faults": installation.faults.total(),
        "requests": leaks.requests,
        "sightings of a target in them": leaks.requests_that_saw_a_target,
        "streams cut": history.streams_cut,
        "releases tapped": leaks.releases,
    }, {
        "targets seen by a request begun after Blocked": leaks.seen_after_blocked,
        "releases after a replica's acknowledgement": leaks.released_after_acknowledgement,
        "acknowledged documents lost": lost,
        "revoked documents still found": left,
        "revocations without exactly one true receipt": unreceipted,
    }


def run(report, folder, full):
    scripted = {**stack.SCRIPTED, "SCRIPTED_PAUSE": "0.02"}
    trials = {"scripted": (1000 if full else 200, EVERY_FAULT, scripted)}
    trials |= {"vLLM": (100, ENGINE_FAULTS, {"notice": 4, "respite": 45})} if full else {}
    violations = 0
    with postgres.running() as database:
        for name, (revocations, faults, environment) in trials.items():
            done, wrong = trial(folder / name, database, revocations, faults, **environment)
            for label, count in done.items():
                report.add(f"{name}: {label}", count, at_least=revocations if label == "revocations" else 1)
            for label, count in wrong.items():
                violations += report.add(f"{name}: {label}", count, at_most=0)
        _, wrong = trial(folder / "control", database, 30, [], **scripted, CHAOS_NO_FENCE="1")
    for label, count in itertools.islice(wrong.items(), 2):
        report.add(f"with the fence disabled: {label}", count, at_least=1)
    report.add("violations in all", violations, at_most=0, headline=True)
