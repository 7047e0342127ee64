"""What a revocation is measured against."""

import json
import multiprocessing
import subprocess
import sys
import time
from pathlib import Path

import psycopg
import qdrant_edge

from benchmarks.report import progress, timed
from rescind.index.interface import SOURCE


class BareRoundTrip:
    """One process commits a new epoch and notifies; another commits its acknowledgement and notifies back."""

    def __init__(self, url):
        self._connection = psycopg.connect(url, autocommit=True)
        self._connection.execute("CREATE TABLE bare_epoch AS SELECT 0 AS n; CREATE TABLE bare_ack AS SELECT 0 AS n")
        self._connection.execute("LISTEN bare_ack")
        self._listener = multiprocessing.get_context("spawn").Process(target=_acknowledge, args=(url,), daemon=True)
        self._listener.start()
        list(self._connection.notifies(stop_after=1))

    def __call__(self):
        self._connection.execute("UPDATE bare_epoch SET n = n + 1; NOTIFY bare_epoch")
        list(self._connection.notifies(stop_after=1))

    def close(self):
        self._listener.kill()
        self._connection.close()


def _acknowledge(url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("LISTEN bare_epoch; NOTIFY bare_ack")
        while list(connection.notifies(stop_after=1)):
            connection.execute("UPDATE bare_ack SET n = n + 1; NOTIFY bare_ack")


def qdrant_delete(home, scratch):
    """Seconds for Qdrant Edge to delete one of three Sources by filter, on a copy of the shard, without a flush."""
    (shard_folder,) = (home / "index" / "collections").iterdir()
    subprocess.run(["cp", "-r", shard_folder, scratch], check=True)
    shard = qdrant_edge.EdgeShard.load(str(scratch))
    before = shard.info().points_count
    largest = next(iter(shard.scroll(qdrant_edge.ScrollRequest(1, 1, with_payload=True))[0])).payload[SOURCE]
    chosen = qdrant_edge.Filter(must=[qdrant_edge.FieldCondition(SOURCE, qdrant_edge.MatchValue(largest))])
    shard.count(qdrant_edge.CountRequest(filter=chosen))  # so that it is as warm as ours
    seconds = timed(shard.update, qdrant_edge.UpdateOperation.delete_points_by_filter(chosen))
    assert abs(shard.info().points_count / before - 2 / 3) < 0.01
    shard.close()
    subprocess.run(["rm", "-r", scratch], check=True)
    return seconds


def tombstone_erase(folder, chunks, patience):
    """Seconds to a receipt for one subject, and for a third of the store. None if there was none in time."""
    progress("installing tombstone-erase")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run(
        [folder / "bin/pip", "install", "-q", "tombstone-erase[qdrant]", "langchain-core"],
        check=True,
        stderr=subprocess.DEVNULL,
    )
    subprocess.run([folder / "bin/tombstone", "init"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    command = [folder / "bin/python", "-P", Path(__file__).with_name("peer.py"), str(chunks), str(patience)]
    began = time.perf_counter()
    lines = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    progress(f"tombstone-erase ran for {time.perf_counter() - began:.0f} s")
    results = [json.loads(line) for line in lines]
    assert results[0]["verified"] and results[1] == {"began": "third"}, results
    return results[0]["seconds"], results[2]["seconds"] if results[2:] and results[2].get("verified") else _timed_out(
        results
    )


def _timed_out(results):
    assert results[2:] == [{"timedOut": True}], results
