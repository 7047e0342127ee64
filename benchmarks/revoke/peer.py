"""Runs in tombstone-erase's own environment, in the folder where `tombstone init` ran: `peer.py CHUNKS PATIENCE`."""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import tombstone
import yaml
from langchain_core.documents import Document
from tombstone.integrations.langchain import TombstoneVectorStore
from tombstone.lineage.stamp import stamp


def say(**result):
    print(json.dumps(result), flush=True)


def forget(subject):
    began = time.perf_counter()
    erasure = tombstone.forget(subject, reason="benchmark")
    say(seconds=time.perf_counter() - began, verified=erasure.ok)


def give_up(*_):
    say(timedOut=True)
    os._exit(0)


chunks, patience = map(int, sys.argv[1:])
config = yaml.safe_load(Path("tombstone.yaml").read_text())
config["stores"].append({"name": "qdrant:kb", "kind": "qdrant", "path": "./qdrant", "embedding": "hash-embed-384"})
Path("tombstone.yaml").write_text(yaml.safe_dump(config))
store, pepper, chance = (
    TombstoneVectorStore.from_config("qdrant:kb"),
    Path(".tombstone/pepper").read_bytes(),
    random.Random(0),
)

batch = []
for document in range(chunks // 10):
    texts = [" ".join(f"w{chance.randrange(50_000)}x" for _ in range(120)) for _ in range(10)]
    subject = "third" if document % 3 == 0 else f"person-{document * 2 // 3 // 5}"
    batch += stamp([Document(text) for text in texts], subject, f"{document}.txt", "default", pepper=pepper)
for start in range(0, len(batch), 500):
    store.add_documents(batch[start : start + 500])

tombstone.forget("person-6", reason="so that the next one is warm")
forget("person-7")
say(began="third")
signal.signal(signal.SIGALRM, give_up)
signal.alarm(patience)
forget("third")
