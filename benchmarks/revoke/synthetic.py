"""A store of synthetic chunks, written through the ledger's and the index's own write path, without the embedding."""

import asyncio
from dataclasses import replace
from pathlib import Path

import numpy as np

from rescind import anonymity, rebuild, sealing
from rescind.index import Point, point_ids
from rescind.index.terms import TermCoder
from rescind.ingestion.storing import store
from rescind.ledger import Transaction, jobs, writing
from rescind.ledger.catalog import Details
from rescind.passages import Passage
from rescind.platform import Platform
from rescind.resources import Source
from rescind.settings import Settings

DIMENSIONS = 384
LATENT = 24
"""Embeddings lie near a surface of few dimensions. Uniform noise would be unlike any real store for a graph index."""
WORDS = 120
SUBJECT_CHUNKS = 50
BATCH_DOCUMENTS = 250

VOCABULARY = np.array([f"w{np.base_repr(number, 36).lower()}x" for number in range(50_000)])


def texts(random, count, words=WORDS):
    return [" ".join(row) for row in VOCABULARY[(random.zipf(1.15, (count, words)) + 30) % len(VOCABULARY)].tolist()]


def vectors(random, count):
    basis = np.random.default_rng(0).standard_normal((LATENT, DIMENSIONS), np.float32)
    made = random.standard_normal((count, LATENT), np.float32) @ basis + random.standard_normal(
        (count, DIMENSIONS), np.float32
    )
    return made / np.linalg.norm(made, axis=1, keepdims=True)


def fill(server, ledger_url, sources, documents, chunks_each=10, has_subjects=True):
    """Adds that many documents to each Source. Subject `SOURCE/N` has the Nth 50 chunks of a Source."""
    settings = replace(Settings(server.home, ledger_url=ledger_url), sockets=Path(server.server.sockets))
    asyncio.run(_fill(settings, sources, documents, chunks_each, has_subjects))


async def _fill(settings, sources, documents, chunks_each, has_subjects):
    platform = await Platform.connect(settings)
    fence = await platform.join("loader")
    await platform.ledger.run(_defer_rebuild, fence.holder.id)
    random = np.random.default_rng(len(sources[0]))
    for start in range(0, documents, BATCH_DOCUMENTS):
        for name in sources:
            numbers = range(start, min(start + BATCH_DOCUMENTS, documents))
            await fence.current(await platform.ledger.run(Transaction.epoch))
            await _write(platform, fence, fence.view.require(Source, name), numbers, chunks_each, has_subjects, random)
    await fence.aclose()
    while not await platform.ledger.run(jobs.is_idle, jobs.Kind.TIDY.lanes[0]) or await rebuild.is_due(
        platform, "library"
    ):
        await asyncio.sleep(0.5)
    await platform.aclose()


def _defer_rebuild(tx, holder):
    """The shard is optimised once, when the loader's lease ends, so all measurements start from a like state."""
    jobs.add(tx, jobs.Kind.TIDY, "library")
    assert jobs.claim(tx, jobs.Kind.TIDY.lanes[0], holder)


async def _write(platform, fence, source, numbers, chunks_each, has_subjects, random):
    ledger, key = platform.ledger, platform.digest_key

    def draft(number):
        subjects = [f"{source.name}/{number * chunks_each // SUBJECT_CHUNKS}"] * has_subjects
        digest = sealing.digest(key, "text", f"{source.name}/{number}")
        details = Details(filename=f"{number}.txt", subjects=subjects)
        return writing.Draft(
            digest, digest, digest, tuple(anonymity.subject_digest(key, one) for one in subjects), details
        )

    begun = await ledger.run(writing.begin, source, fence.holder.id, [draft(number) for number in numbers])
    counts = {pending.version: chunks_each for pending in begun}
    collection = fence.view.collections[source.spec.datastore]
    ids, coder = point_ids(list(counts.items())).tolist(), TermCoder.of(key, collection.prefix)
    points = [
        Point(
            id,
            fence.view.id_of(source),
            vector,
            coder.of_passage(text),
            Passage(text).sealed(begun[at // chunks_each].key, id),
        )
        for at, (id, vector, text) in enumerate(
            zip(ids, vectors(random, len(ids)), texts(random, len(ids)), strict=True)
        )
    ]
    await store(platform, source, counts, lambda _: asyncio.sleep(0, points))
