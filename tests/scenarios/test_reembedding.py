"""Changing a Datastore's embedding model while it serves."""

import asyncio
import subprocess
import threading
from contextlib import suppress

import numpy as np
import pytest

from rescind import reembedding
from rescind.errors import RescindError
from rescind.ledger import collections
from rescind.resources.content import Embedding
from rescind_cli.waiting import condition
from rescind_serving.encoders import TorchNetwork
from tests.rig import disk
from tests.rig.api import eventually, resource
from tests.rig.site import ENCODERS

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def change(site, model=MULTILINGUAL):
    site.apply(resource("Datastore", "library", readers=["acme"], embedding={"model": model}))


def serving(site):
    return site.get("datastore", "library")["status"].get("embedding")


@pytest.mark.parametrize(("database", "qdrant_url"), [("sqlite", None), ("postgres", "local")])
def test_searches_writes_and_erasures_go_on_until_the_new_vectors_serve(furnished, monkeypatch, qdrant_url):
    site, may_end = furnished(qdrant_url=qdrant_url), threading.Event()
    fill = reembedding.Reembedder._fill

    async def never_quite(self, *args):
        is_filled = await fill(self, *args)
        await asyncio.sleep(0.05)
        return is_filled and may_end.is_set()

    monkeypatch.setattr(reembedding.Reembedder, "_fill", never_quite)
    site.add("northwind", "a.txt", "The zorblat is purple.")
    site.ingest("open", {"dog.txt": "The dog sleeps in the garden.", "bank.txt": "The bank raised its rates."})
    change(site)

    def in_the_spare():
        index, spare = site.platform.index, site.run(collections.spare, "library")
        if spare and spare.name in site.call(index.collections()):
            return site.call(index.read(spare.name, site.call(index.ids(spare.name)).tolist()))
        return []

    eventually(lambda: len(in_the_spare()) == 4)
    before = {point.id: point.dense for point in in_the_spare()}
    assert site.finds("zorblat") and serving(site) == Embedding().model
    site.add("open", "late.txt", "The ship sails across the sea.")
    site.revoke("ends", source="northwind")
    (gone,) = before.keys() - {point.id for point in in_the_spare()}
    if not qdrant_url:
        assert not disk.holding(site.settings.home, disk.fragments(before[gone]))
        assert site.receipt("ends").artifacts[1].probes[1].sought == 2

    may_end.set()
    eventually(lambda: serving(site) == MULTILINGUAL)
    assert [site.search(words)[0]["filename"] for words in ("狗在花园里", "船", "银行")] == [
        "dog.txt",
        "late.txt",
        "bank.txt",
    ]
    eventually(lambda: len(site.call(site.platform.index.collections())) == 1)
    assert not site.finds("zorblat")


@pytest.mark.parametrize("database", ["sqlite"])
@pytest.mark.parametrize("part", ["ledger.db", "index"])
def test_an_old_ledger_or_index_from_before_the_change_loses_nothing_and_brings_nothing_back(site, tmp_path, part):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    fragments = disk.fragments(site.points()[0].dense)
    site.add("open", "b.txt", "The quennel is green.")
    site.stop()
    subprocess.run(["cp", "-r", site.settings.home / part, tmp_path / "old"], check=True)
    site.start().revoke("ends", source="northwind")
    site.apply(resource("Datastore", "library", readers=["acme"], embedding={"passagePrefix": "Text: "}))
    eventually(
        lambda: (names := site.call(site.platform.index.collections())) == [site.collection()] and "." in names[0]
    )
    site.stop()
    subprocess.run(["rm", "-r", site.settings.home / part], check=True)
    (tmp_path / "old").rename(site.settings.home / part)
    site.start()

    def is_whole():
        with suppress(RescindError):
            return (
                site.finds("quennel") and len(site.points()) == len(site.call(site.platform.index.collections())) == 1
            )

    eventually(is_whole)
    eventually(lambda: not disk.holding(site.settings.home, fragments))


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_model_that_cannot_be_had_is_named_while_the_old_one_serves(site):
    site.add("open", "a.txt", "The zorblat is purple.")
    change(site, "/no/such/model")
    eventually(lambda: "There is no folder" in condition(site.wait("datastore", "library"), "Ready")["message"])
    assert site.finds("zorblat")


async def test_the_weights_that_a_gpu_runs_give_the_default_models_vectors():
    as_on_a_gpu = type(ENCODERS)(lambda folder, is_cross: TorchNetwork(folder, is_cross, "cpu"), has_gpu=True)
    texts, embedder = ["The zorblat is purple.", "A ferry. " * 40], await as_on_a_gpu.embedder(Embedding())
    embedder._network.batch = 2
    ours, theirs = await (await ENCODERS.embedder(Embedding())).passages(texts), await embedder.passages(texts)
    assert np.diag(np.array(ours) @ np.array(theirs).T).min() > 0.97
