"""From the API server's reply to Blocked in the status, beside a bare watch-and-patch loop."""

import json
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from statistics import median

import httpx

from benchmarks.report import progress
from rescind_cli.waiting import holds
from rescind_operator.cluster.driver import RESYNC_SECONDS
from tests.rig import postgres, scripted
from tests.rig.api import eventually, resource, source
from tests.rig.cluster import control_plane, kuberay, release
from tests.rig.cluster.namespace import Namespace
from tests.rig.cluster.ray import RayCluster

AT_ONCE = 500
WRITERS = 16
NOTE = (
    "A real API server and etcd, PostgreSQL with fsync, and the operator under the chart's service account. The fence "
    "is acknowledged by a gateway, a worker and a scripted engine on Ray Serve. The loop uses the kubernetes client."
)


class Watcher:
    """Notes when each Revocation of a namespace is first seen Blocked."""

    def __init__(self, namespace):
        self.namespace, self._blocked, self._changed = namespace, {}, threading.Condition()
        threading.Thread(target=self._watch, daemon=True).start()

    def revoke(self, name):
        self.namespace.create("revocations", resource("Revocation", name, target={"source": name}))
        return time.perf_counter()

    def blocked(self, names):
        with self._changed:
            assert self._changed.wait_for(lambda: all(name in self._blocked for name in reversed(names)), 300)
            return max(self._blocked[name] for name in names)

    def _watch(self):
        http, query = self.namespace.plane.http, {"watch": "true", "timeoutSeconds": 7200}
        with (
            suppress(httpx.TransportError),
            http.stream("GET", self.namespace.path("revocations"), params=query, timeout=None) as events,
        ):
            for line in events.iter_lines():
                moment, one = time.perf_counter(), json.loads(line)["object"]
                if holds(one, "Blocked") and one["metadata"]["name"] not in self._blocked:
                    with self._changed:
                        self._blocked[one["metadata"]["name"]] = moment
                        self._changed.notify_all()


def create(cluster, plural, resources):
    with ThreadPoolExecutor(WRITERS) as writers:
        names = {one["metadata"]["name"] for one in writers.map(lambda one: cluster.create(plural, one), resources)}

    def are_ready():
        time.sleep(2)
        return names <= {one["metadata"]["name"] for one in cluster.listed(plural) if holds(one, "Ready")}

    eventually(are_ready, 900)


def quiet(cluster):
    """Until the operator has sent its last event, so that neither side is timed beside the other's leftovers."""
    while True:
        before = sum(cluster.operator.process.cpu_times()[:2])
        time.sleep(2)
        if sum(cluster.operator.process.cpu_times()[:2]) - before < 0.06:
            return


def one_by_one(report, label, watchers, names):
    def once(watcher, name):
        time.sleep(0.25)
        replied = watcher.revoke(name)
        return watcher.blocked([name]) - replied

    turns = [[once(watcher, name) for watcher in watchers] for name in names]
    ours, bare = (median(times) * 1000 for times in zip(*turns, strict=True))
    report.add(f"{label}: to Blocked", ours, "ms")
    report.add(f"{label}: the bare loop", bare, "ms")
    report.add(f"{label}: to Blocked, over the bare loop", ours / bare, "times", at_most=5, headline=True)


def all_at_once(watcher, names):
    began = time.perf_counter()
    with ThreadPoolExecutor(WRITERS) as writers:
        list(writers.map(watcher.revoke, names))
    return watcher.blocked(names) - began


def peak_megabytes(operator):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{operator.process.pid}/status").read_text())[1]) * 1024 / 1e6


def measure(report, cluster, bare, total):
    cluster.apply(
        resource("Datastore", "library"), resource("Model", "assistant", base="scripted", datastores=["library"])
    )
    cluster.wait("models", "assistant")
    watchers, trials = (Watcher(cluster), Watcher(bare)), 40
    few, many = ([f"{stem}-{number}" for number in range(trials)] for stem in ("few", "many"))
    burst = [f"burst-{number}" for number in range(AT_ONCE)]
    create(cluster, "sources", map(source, few))
    quiet(cluster)
    one_by_one(report, "with few resources", watchers, few)

    progress(f"applying {total:,} resources")
    tenants = [f"t{number}" for number in range(total // 5)]
    rest = total - len(tenants) - 2 * (2 * trials + AT_ONCE)
    began = time.perf_counter()
    create(cluster, "tenants", (resource("Tenant", name) for name in tenants))
    owned = (source(f"owned-{number}", tenant=tenants[number % len(tenants)]) for number in range(rest))
    create(cluster, "sources", [*map(source, many + burst), *owned])
    report.add("from applying those to all Ready", time.perf_counter() - began, "s")
    quiet(cluster)
    one_by_one(report, f"with {total:,} resources", watchers, many)
    quiet(cluster)
    theirs, ours = (all_at_once(watcher, burst) for watcher in reversed(watchers))
    report.add(f"{AT_ONCE} at once, from the first request: all Blocked", ours, "s")
    report.add(f"{AT_ONCE} at once: the bare loop", theirs, "s")
    report.add(f"{AT_ONCE} at once: over the bare loop", ours / theirs, "times", at_most=5)

    time.sleep(RESYNC_SECONDS)
    assert len(cluster.kubectl("get", "rescind", "-o", "name").split()) >= total
    report.add(
        f"the operator's peak memory with {total:,} resources", peak_megabytes(cluster.operator), "MB", below=250
    )
    cluster.operator.stop()
    began = time.perf_counter()
    cluster.start_operator().ready()
    report.add("from a restart to ready", time.perf_counter() - began, "s")
    quiet(cluster)
    report.add("its peak memory after that restart", peak_megabytes(cluster.operator), "MB", below=250)


def run(report, folder, full):
    report.notes.append(NOTE)
    with control_plane.running() as plane, postgres.running() as database, ExitStack() as parts:
        plane.install_kuberay()
        values = {"crds": {"install": True}, "env": [{"name": "RESCIND_ENGINE", "value": scripted.ENGINE}]}
        cluster = parts.enter_context(release.installed(plane, database, folder, **values))
        cluster.start_operator().ready()
        controller = parts.enter_context(kuberay.running(cluster, partial(RayCluster, cluster.kubelet)))
        controller.look_seconds = 2  # as KubeRay does
        controller.serving()
        bare = Namespace(plane)
        command = [sys.executable, "-P", Path(__file__).with_name("bare.py"), bare.name]
        parts.enter_context(control_plane.process(command, folder / "bare.log", env=plane.environment))
        measure(report, cluster, bare, 5000 if full else 1500)
