"""The corpus audit: a seeded sample of documents, flagged by the detector or by a reviewer."""

import asyncio
import random
from collections.abc import Mapping, Sequence

from rescind import sampling
from rescind.audits.bench import Bench
from rescind.errors import Invalid, NotFound
from rescind.fence import Fence, Hold
from rescind.ledger import Transaction, audits, jobs, resources
from rescind.ledger.audits import Place, Result, Run
from rescind.ledger.catalog import State
from rescind.passages import joined
from rescind.platform import Platform
from rescind.provenance import document_name
from rescind.reading import free_page, passages_of
from rescind.resources import Audit
from rescind.resources.audit import Corpus


def places(population: Sequence[tuple[str, int, int, int]], corpus: Corpus, seed: int) -> tuple[int, list[Place]]:
    size = min(sampling.sample_size(corpus.prevalence, corpus.margin, corpus.confidence), len(population))
    chosen = random.Random(seed).sample(population, size)
    return len(population), [Place(version=version, document=document) for _, version, document, _ in chosen]


async def trial(bench: Bench, hold: Hold, _: int, place: Place) -> Result | None:
    """A reviewer's is left open, unless its document has gone."""
    opened = await bench.document(hold, place.version)
    is_reviewed = bench.audit.spec.corpus is not None and bench.audit.spec.corpus.labels == "Reviewer"
    if is_reviewed and opened.version.state == State.LIVE:
        return None
    passages = (await passages_of(bench.platform, [opened]))[place.version].passages
    if len(passages) < opened.version.chunks:
        return Result(is_skipped=True)
    if is_reviewed:
        return None
    return Result(is_flagged=await asyncio.to_thread(any, bench.detector.find(joined(passages))))


async def unlabelled(
    platform: Platform, fence: Fence, hold: Hold, name: str, after: int
) -> tuple[dict[str, str], int | None]:
    """A page of the documents that wait for a reviewer, each with its text; and where the next begins."""
    ids = await platform.ledger.run(_unlabelled, name, after)
    opened, rest = await free_page(platform, fence, hold, ids)
    stored = await passages_of(platform, opened)
    texts = {document_name(one.version.document): joined(stored[one.version.id].passages) for one in opened}
    return texts, rest[0] - 1 if rest else None


def label(tx: Transaction, name: str, labels: Mapping[str, bool]) -> tuple[int, int]:
    """Returns the progress. A label can be changed until the last one is in."""
    run = _under_review(tx, name)
    numbers = {document_name(place.document): number for number, place, _ in audits.listed(tx, name)}
    if strangers := sorted(labels.keys() - numbers.keys()):
        raise Invalid(f'"{strangers[0][:64]}" is not in the sample of Audit "{name}", which may have been drawn again.')
    audits.record(tx, name, run.stamp, {numbers[one]: Result(is_flagged=flag) for one, flag in labels.items()})
    jobs.add(tx, jobs.Kind.AUDIT, name)
    resources.touch(tx, Audit, name)
    return audits.progress(tx, name)


def _unlabelled(tx: Transaction, name: str, after: int) -> list[int]:
    _under_review(tx, name)
    return sorted(place.version for _, place, result in audits.listed(tx, name) if not result and place.version > after)


def _under_review(tx: Transaction, name: str) -> Run:
    if (audit := resources.find(tx, Audit, name)) is None:
        raise NotFound(f'There is no Audit "{name[:64]}". `rescind get audits` lists them.')
    if not (audit.spec.corpus and audit.spec.corpus.labels == "Reviewer"):
        raise Invalid(f"{audit} takes no labels. That needs spec.corpus.labels: Reviewer.")
    run = audits.get(tx, name)
    if not run or run.population is None or audit.status.observed_generation != audit.metadata.generation:
        raise Invalid(f"{audit} has not drawn its sample yet. `rescind get audit {name}` says more.")
    if run.outcome:
        raise Invalid(f"{audit} has ended, and its report is signed. Change spec.seed to draw another sample.")
    return run
