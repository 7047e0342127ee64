"""Real processes that are frozen and killed: Ray Serve with two gateways on PostgreSQL, and a scripted engine."""

import itertools
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest

from rescind.errors import RescindError
from rescind.index.shard import UNFLUSHED
from rescind_cli.waiting import condition
from tests.conftest import BASICS
from tests.rig import disk, stack
from tests.rig.api import Api, eventually, source
from tests.rig.scripted import CRASH
from tests.stack.test_vllm import chat, vectors


@pytest.fixture(scope="module")
def server(tmp_path_factory, postgres_server):
    url = postgres_server.url(postgres_server.new_database())
    settings = {"RESCIND_LEDGER_URL": url, "RESCIND_LEASE_SECONDS": "4", **stack.SCRIPTED}
    with stack.running(tmp_path_factory.mktemp("faults") / "home", BASICS, "--gateways", "2", **settings) as running:
        eventually(lambda: len(running.replicas("gateway")) == 2)
        running.environment["RESCIND_LEDGER_URL"] = url
        yield running


def test_a_request_that_raises_in_the_engine_leaves_its_text_in_no_file(server):
    with pytest.raises(openai.InternalServerError, match="ValueError"):
        chat(server.openai(), f"zq-marker {CRASH} {'padding ' * 50_000}")
    eventually(lambda: disk.holding(server.home, ["A request failed: ValueError"]))
    assert not disk.holding(server.home, ["zq-marker"])


def test_a_frozen_gateway_delays_erased_and_never_serves_the_target(server):
    server.add("northwind", "a.txt", "The zorblat is purple.")
    frozen, other = server.replicas("gateway")
    streams = [chat(server.openai(), "zorblat", max_tokens=100_000, stream=True) for _ in range(6)]
    frozen.suspend()
    try:
        fresh = Api(server.url, server.key)  # a frozen gateway takes no new connection
        fresh.revoke("ends", source="northwind", until="Blocked")
        eventually(lambda: fresh.reason("revocation", "ends", "Erased") == "Draining")
        eventually(lambda: condition(fresh.get("revocation", "ends"), "Erased")["message"].endswith("from: gateway."))
        other.kill()  # so that a third starts meanwhile
    finally:
        frozen.resume()
    for stream in streams:
        with pytest.raises((openai.APIError, httpx.TransportError)):
            list(stream)
    eventually(lambda: len(server.replicas("gateway")) == 2 and other not in server.replicas("gateway"))
    server.wait("revocation", "ends")
    assert not any(Api(server.url, server.key).finds("zorblat") for _ in range(20))


async def test_killing_the_index_in_mid_write_loses_nothing_acknowledged_and_keeps_nothing_else(server):
    server.apply(source("bulk"))
    before = await vectors(server)
    acknowledged = []

    def ingest_until_it_fails():
        for batch in itertools.count():
            files = {f"{batch}-{n}.txt": f"Document {batch} {n}." for n in range(200)}
            acknowledged.extend(result["document"] for result in server.ingest("bulk", files))

    (index,) = server.processes("rescind.index.shard")
    with ThreadPoolExecutor() as threads:
        ingesting = threads.submit(ingest_until_it_fails)
        eventually(lambda: acknowledged)
        (marker,) = (folder / UNFLUSHED for folder in (server.home / "index" / "collections").iterdir())
        while not ingesting.done():
            if marker.exists():
                index.suspend()
                if marker.exists():
                    index.kill()
                    break
                index.resume()
        with pytest.raises(RescindError, match="index cannot be reached"):
            ingesting.result()
    eventually(lambda: not marker.parent.exists())
    kept = {id: vector for id, vector in (await vectors(server)).items() if id not in before}
    assert {f"doc-{id >> 16:012x}" for id in kept} == set(acknowledged)

    server.revoke("bulk", source="bulk")
    assert (await vectors(server)).keys() == before.keys()
    assert not disk.holding(server.home / "index", [vector.tobytes() for vector in list(kept.values())[:10]])


def test_a_backup_of_a_running_postgres_installation_restores_onto_sqlite(server, tmp_path):
    server.add("open", "b.txt", "The quennel is green.")
    subprocess.run([stack.RESCIND, "backup", tmp_path / "backup", "--keep", "P30D"], env=server.environment, check=True)
    given = ["--master-key", server.home / "master.key", "--journal", server.home / "blobs"]
    environment = {**server.environment, "RESCIND_HOME": str(tmp_path / "new"), "RESCIND_LEDGER_URL": ""}
    subprocess.run([stack.RESCIND, "restore", tmp_path / "backup", *given], env=environment, check=True)
    with stack.running(tmp_path / "new", **stack.SCRIPTED) as restored:
        assert restored.search("quennel") == server.search("quennel") != []
