"""Content that has reached base weights: which Models a Revocation marks, what guards them, and what a receipt says."""

import asyncio
from dataclasses import replace

from rescind import letters
from rescind.fence import Fence
from rescind.ledger import Transaction, catalog, exports, remnants, resources, tombstones
from rescind.ledger.tombstones import Tombstone
from rescind.ledger.transaction import pages
from rescind.passages import joined
from rescind.platform import Platform
from rescind.provenance import BASE, TIER, Selector
from rescind.reading import passages_of
from rescind.receipts.prose import counted
from rescind.resources import Model
from rescind.resources.content import PROTECTED_LIMIT
from rescind.revocation import suppressing

PAGE_WORKS = 200


def reached(tx: Transaction, selector: Selector, tier: str | None, serves_on: bool) -> Selector:
    """The bases are bound too, so that the same weights are not served again under another name, or with no lineage."""
    if not (weights := {*selector.weights, *([TIER + tier] if tier else ())}):
        return selector
    versions = [one for model in resources.listed(tx, Model, True) for one in model.versions]
    weights |= {BASE + one.base for one in versions if weights.intersection(one.lineage)}
    return replace(selector, weights=tuple(sorted(weights)), serves_on=serves_on)


def models(tx: Transaction, selector: Selector) -> list[str]:
    reach = set(selector.weights)
    everything = resources.listed(tx, Model) if reach else []
    return [one.name for one in everything if any(reach.intersection(version.lineage) for version in one.versions)]


async def guard(platform: Platform, fence: Fence, name: str) -> None:
    """Takes the fingerprints of a Revocation's works, beneath the fence. Its erasure calls this first."""
    ledger = platform.ledger
    for page in pages(await ledger.run(_unguarded, name), PAGE_WORKS):
        with fence.hold() as hold:
            hold.is_undecided = True
            stored = await passages_of(platform, await ledger.run(catalog.open_versions, page))
            prints = {
                version: await asyncio.to_thread(letters.fingerprints, platform.digest_key, joined(one.passages))
                for version, one in stored.items()
                if one.passages
            }
            await ledger.run(remnants.add, name, prints)


def remains(tx: Transaction, tombstone: Tombstone) -> list[str]:
    said, selector = [], tombstone.selector
    left = exports.holding(tx, selector, tombstone.name)
    earlier = [one for one in left if one.began <= tombstone.schedule.bound_at]
    if whole := [f'"{one.name}"' for one in earlier if one.finished]:
        said.append(
            f"The text in {counted(len(whole), 'export')}, whose files are outside Rescind: {', '.join(whole)}. "
            "Any weights that were trained on those files still hold it."
        )
    if broken := len(earlier) - len(whole):
        said.append(f"Any files that are left of {counted(broken, 'unfinished export')}, which may have had the text.")
    count, kept_until = remnants.left_by(tx, tombstone)
    if marked := len(models(tx, selector)):
        outcome = "They are not served."
        if selector.serves_on and (until := tombstone.schedule.retrain_by):
            outcome = (
                f"The policy lets them serve until {until:%Y-%m-%d}, the date to retrain by. Their answers are held to "
                f"literal quotes of {PROTECTED_LIMIT} characters from the {counted(count, 'document')} whose text "
                "Rescind still had. That stops no paraphrase, and no quote of any other text."
            )
        how = "declared as trained on it" + ", or found by probes to know it" * _is_probed(tombstone)
        said.append(f"The weights of {counted(marked, 'Model')} {how}, which still hold it. {outcome}")
    if layers := suppressing.layered(tx, tombstone):
        said.append(
            f"For {counted(layers, 'set')} of base weights, an unlearning layer and the statistics for fusing it, "
            "both sealed. They derive from all text that was suppressed there, and from other documents of the same "
            "exports. They are destroyed once those weights can no longer be served."
        )
    if count:
        said.append(
            f"Keyed fingerprints of {counted(count, 'document')}, for the quote guard, until {kept_until:%Y-%m-%d}."
        )
    return said


def _is_probed(tombstone: Tombstone) -> bool:
    return any(one.is_memorised and one.is_probed for one in tombstone.standings.values())


def _unguarded(tx: Transaction, name: str) -> list[int]:
    if not remnants.are_wanted(tombstone := tombstones.require(tx, name)):
        return []
    done, covered = remnants.listed(tx, name), catalog.matching(tx, tombstone.selector)
    holding = exports.holding(tx, tombstone.selector)
    is_unlisted = any(one.is_coarse for one in holding) or _is_probed(tombstone)
    if not (is_unlisted or any(one.startswith(TIER) for one in tombstone.selector.weights)):
        exported = set[int]().union(*(exports.versions_of(tx, one.id) for one in holding))
        covered = [one for one in covered if one.id in exported]
    return [one.id for one in covered if one.chunks and one.tenant is None and one.id not in done]
