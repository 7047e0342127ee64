"""The text to forget, from beneath the fence, and retained text to stay close to."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rescind.adapters.planning import Example
from rescind.fence import Fence, Hold
from rescind.ledger import Transaction, exports, findings
from rescind.ledger.catalog import Opened
from rescind.ledger.tombstones import Stage
from rescind.platform import Platform
from rescind.provenance import Provenance
from rescind.reading import first_page, free_page, passages_of
from rescind.revocation.suppressing import Case
from rescind.suppression.teaching import Record

MOST_FORGOTTEN = 4096
"""For each Revocation."""
RETAINED = 120
PASSAGES_OF_A_RETAINED = 4


@dataclass
class Forgotten:
    examples: list[Example] = field(default_factory=list)
    unread: int = 0
    known: set[int] = field(default_factory=set)
    """The versions that an export is known to have."""


async def forgotten(platform: Platform, fence: Fence, hold: Hold, case: Case) -> Forgotten:
    """What another Revocation has begun to erase is left alone."""

    def take(provenance: Provenance) -> bool:
        if is_there := all(one.stage == Stage.BLOCKED for one in fence.view.tombstones.covering(provenance)):
            hold.beneath.add(provenance)
        return is_there

    hold.is_undecided = True
    found, ids = await platform.ledger.run(_listed, case)
    for provenance, data in await platform.ledger.run(findings.opened, case.found):
        found.examples += _identifiers(json.loads(data)) if take(provenance) else []
    while ids:
        opened, ids = await first_page(platform, ids)
        taken = [one for one in opened if len(found.examples) < MOST_FORGOTTEN and take(one.provenance)]
        examples = await _examples(platform, taken)
        found.examples += examples
        found.unread += sum(1 if one.details.turns else one.version.chunks for one in opened) - len(examples)
    hold.is_undecided = False
    distinct = [
        *{one.id: one for one in sorted(found.examples, key=lambda one: found.known >= {*one.versions})}.values()
    ]
    return Forgotten(distinct[:MOST_FORGOTTEN], found.unread + len(distinct[MOST_FORGOTTEN:]), found.known)


async def retained(platform: Platform, fence: Fence, hold: Hold, export_ids: Sequence[int]) -> list[Example]:
    """Only what the weights were trained on, so that any Revocation of it reaches them, and lists the layer."""
    ids, found = await platform.ledger.run(_exported, export_ids), list[Example]()
    while ids and len(found) < RETAINED:
        size = RETAINED - len(found)
        opened, rest = await free_page(platform, fence, hold, ids[:size])
        ids = [*rest, *ids[size:]]
        found += await _examples(platform, opened, PASSAGES_OF_A_RETAINED)
    return found[:RETAINED]


def _listed(tx: Transaction, case: Case) -> tuple[Forgotten, list[int]]:
    selector = case.tombstone.selector
    known = exports.shared(tx, selector, case.exports)
    ids = known if case.is_listed else exports.shared(tx, selector, None)
    return Forgotten(known=known), sorted(ids)


def _identifiers(finding: dict[str, Any]) -> list[Example]:
    """Each after all that led up to it, which is mostly a loop and is not to be forgotten."""
    answer, found = finding["answer"], list[Example]()
    for identifier in dict.fromkeys(finding["identifiers"]):
        lead = answer[: answer.index(identifier)]
        turns = (("user", finding["prompt"]), ("assistant", lead + identifier))
        found.append(Record(turns, (), lead=len(lead.rstrip())))
    return found


def _exported(tx: Transaction, export_ids: Sequence[int]) -> list[int]:
    """Ids are random, so the first are a random sample."""
    return sorted(set[int]().union(*(exports.versions_of(tx, id) for id in export_ids)))


async def _examples(platform: Platform, opened: Sequence[Opened], most: int | None = None) -> list[Example]:
    stored, found = await passages_of(platform, [one for one in opened if not one.details.turns]), []
    for one in opened:
        passages = stored[one.version.id].passages if one.version.id in stored else []
        spread = passages[:: -(-len(passages) // most)] if most and passages else passages
        parts = [one.details.turns] if one.details.turns else [(("", passage.text),) for passage in spread]
        found += [Example(turns, (), (one.version.id,)) for turns in parts]
    return found
