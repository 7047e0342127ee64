"""Exact kNN-LM on whole hidden states, as SILO has it; and our search beside FAISS's."""

import itertools
import json
import subprocess
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.report import installed
from rescind.generation import Found
from rescind.knn import scoring
from rescind.resources.model import Knn
from rescind_serving.knn.pages import Pages

COUNTS = (*scoring.COUNTS, 512, 1024)
QUERIES = 200


def exact(store, hidden, following):
    """By squared distance."""
    keys = torch.from_numpy(store[0]).float()
    lengths, spread = keys.square().sum(1), keys[::10].var(0).sum()
    batches = torch.from_numpy(hidden).float().split(256)
    best = [torch.addmm(-lengths, some, keys.T, alpha=2).topk(max(COUNTS)) for some in batches]
    near, places = (torch.cat(parts) for parts in zip(*best, strict=True))
    return Found((near / spread).numpy(), store[2][places.numpy()] == following[:, None])


def gain(logprobs, found, settings):
    """In nats a token."""
    return (-logprobs.sum() - scoring.loss(logprobs, found, settings)) / len(logprobs)


def exact_gain(store, tuning, test):
    """With its own settings, chosen on the tuning text."""
    grid = itertools.product(scoring.WEIGHTS, COUNTS, np.geomspace(0.01, 0.4, 12))
    tuned = exact(store, tuning[0], tuning[2])
    settings = [Knn.model_validate({"lambda": weight, "k": k, "temperature": heat}) for weight, k, heat in grid]
    best = max(settings, key=lambda one: gain(tuning[3], tuned, one))
    return gain(test[3], exact(store, test[0], test[2]), best), best


def searching(report, folder, keys, queries, count):
    """All keys as one Source, on one thread."""
    queries = torch.from_numpy(queries[:: len(queries) // QUERIES][:QUERIES].copy())
    torch.set_num_threads(1)
    for some, name in ((keys[: len(keys) // 10], "a tenth of the store"), (keys, "the store")):
        some = torch.from_numpy(some)
        pages = Pages.of(some, torch.arange(len(some), dtype=torch.int32), torch.ones(len(some), dtype=torch.int32), 1)
        mask, began = torch.tensor([False, True]), time.thread_time()
        ids = [pages.search(query[None], [mask], count).values[0] for query in queries]
        ours = report.add(f"search time for a token, in {name}", (time.thread_time() - began) / QUERIES * 1e3, "ms")
    truth = (queries.float() @ torch.nn.functional.normalize(some.float()).T).topk(count).indices.numpy()
    recall = report.add(
        f"recall of the nearest {count}", np.mean([np.isin(a, b).mean() for a, b in zip(ids, truth, strict=True)])
    )
    np.savez(folder / "keys.npz", keys=keys, queries=queries.numpy(), truth=truth)
    command = [
        installed(folder / "peer", "faiss-cpu"),
        "-P",
        Path(__file__).with_name("peer.py"),
        folder / "keys.npz",
        str(min(recall, 0.99)),
    ]
    seconds, index = json.loads(subprocess.check_output(command, cwd=folder).splitlines()[-1])
    report.notes.append(f"FAISS's quickest index at that recall: {index}.")
    report.add("our search time over FAISS's (the aim is 0.5)", ours / (seconds * 1e3), "times")
