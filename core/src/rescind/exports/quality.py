"""An export's quality classifier. It is kept, so that the same examples are neither read nor fitted twice."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from rescind import sealing
from rescind.classifier import logistic
from rescind.classifier.logistic import Counts
from rescind.classifier.trained import LEAST_EXAMPLES, Classifier
from rescind.errors import Invalid, Unavailable
from rescind.exports.manifest import Examples
from rescind.fence import Fence, Hold
from rescind.ledger import Transaction, catalog, parts, rings, tombstones
from rescind.ledger.parts import CLASSIFIERS, Lineage
from rescind.passages import joined
from rescind.platform import Platform
from rescind.provenance import Selector
from rescind.reading import free_page, passages_of
from rescind.resources import Source

MOST_EXAMPLES = 50_000
"""Of each kind."""


async def classifier(platform: Platform, fence: Fence, hold: Hold, examples: Examples) -> Classifier:
    if both := {*examples.good} & {*examples.poor}:
        raise Invalid(f'Source "{both.pop()}" is given as both good and poor. Choose one.')
    address = sealing.digest(
        platform.digest_key, "classifier", repr([sorted({*examples.good}), sorted({*examples.poor})])
    )
    stored, kept = [one.id for one in await platform.ledger.run(parts.of, CLASSIFIERS) if one.address == address], None
    hold.is_undecided = bool(stored)  # it may have examples that have been replaced since
    for id in await platform.ledger.run(_unbound, stored):
        with suppress(Unavailable):
            kept = await asyncio.to_thread(Classifier.load, await platform.vault.get(CLASSIFIERS, id))
    known = dict(zip(kept.versions.tolist(), kept.counts, strict=True)) if kept else {}
    good, poor = [await _counts(platform, fence, hold, names, known) for names in (examples.good, examples.poor)]
    if kept and known.keys() == good.keys() | poor.keys():
        return kept
    fitted = await asyncio.to_thread(Classifier.fitted, good, poor)
    await hold.cleared()
    await platform.vault.add(CLASSIFIERS, address, Lineage(dict.fromkeys([*good, *poor])), fitted.dump())
    if await platform.ledger.run(_drop, stored):
        await platform.vault.remove_strays(CLASSIFIERS)
    return fitted


async def _counts(
    platform: Platform, fence: Fence, hold: Hold, names: Sequence[str], known: dict[int, Counts]
) -> dict[int, Counts]:
    """Ids are random, so the first are a random sample."""
    for name in names:
        if fence.view.require(Source, name).spec.tenant:
            raise Invalid(f'Source "{name}" is a tenant\'s own, and may not train the classifier. Name another.')
    ids = await platform.ledger.run(catalog.live_page, 0, MOST_EXAMPLES, Selector(sources=tuple(names)))
    found: dict[int, Counts] = {}
    while ids:
        opened, ids = await free_page(platform, fence, hold, ids)
        hold.is_undecided = bool(known)
        stored = await passages_of(platform, [one for one in opened if one.version.id not in known])
        texts = {version: text for version, one in stored.items() if (text := joined(one.passages))}
        found |= zip(texts, await asyncio.to_thread(list, map(logistic.counts, texts.values())), strict=True)
        found |= {one.version.id: known[one.version.id] for one in opened if one.version.id in known}
        await hold.cleared()
    if len(found) < LEAST_EXAMPLES:
        raise Invalid(
            f"The classifier needs {LEAST_EXAMPLES} documents of each kind. {', '.join(names)}: {len(found)}."
        )
    return dict(sorted(found.items()))


def _unbound(tx: Transaction, ids: list[int]) -> list[int]:
    """One that a Revocation has reached is left for it to repair."""
    blocked = (one.selector for one in tombstones.changed(tx, 0) if one.is_open) if ids else ()
    bound = {id for selector in blocked for id in parts.touched(tx, selector, CLASSIFIERS)}
    return [id for id in ids if id not in bound]


def _drop(tx: Transaction, ids: list[int]) -> bool:
    tx.lock()
    if doomed := _unbound(tx, ids):
        parts.destroy(tx, doomed)
        rings.scrub(tx)
    return bool(doomed)
