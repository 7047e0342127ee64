"""Which base weights a Revocation still has to be suppressed in, and how long its erasure waits for that.

The text to forget is read from the sealed documents themselves. So there is no other copy, and erasure comes after.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from rescind.findings import Suppressed
from rescind.ledger import Transaction, exports, findings, jobs, parts, resources, rings, tombstones
from rescind.ledger.tombstones import Evidence, Fused, Stage, Standing, Tombstone
from rescind.provenance import BASE, marking
from rescind.resources import Model
from rescind.resources.model import Version
from rescind.resources.revocation import after
from rescind.values import now


@dataclass(frozen=True)
class Case:
    """One Revocation's content in one base."""

    tombstone: Tombstone
    base: str
    exports: list[int]
    is_listed: bool
    """Whether the lists of those exports have all that the weights saw."""
    found: list[int]
    """Findings that an Audit drew out of it."""
    floor: float

    def said(self, **found: Any) -> Suppressed:
        assert self.tombstone.schedule.suppression
        found_by = "Lineage" if self.is_listed and not self.found else "Probes"
        given = {"found_by": found_by, "method": self.tombstone.schedule.suppression.method, "floor": self.floor}
        return Suppressed.model_validate(given | found)


def cases(tx: Transaction, tombstone: Tombstone) -> list[Case]:
    """Those that are left. A tenant's own documents are in no export, and shape no layer that serves other tenants."""
    if not tombstone.schedule.suppression or tombstone.stage != Stage.BLOCKED:
        return []
    drawn_out = findings.opened(tx, [*findings.touched(tx, replace(tombstone.selector, weights=()))])
    known, found = exports.finished(tx), []
    for base, users in _bases(tx).items():
        if base in tombstone.standings or not is_in_service(tx, base) or is_lost(tx, base):
            continue
        named = [known[name] for name in sorted({name for _, one in users for name in one.exports}) if name in known]
        is_listed = all(one.exports and not one.trained_on for _, one in users) and not any(e.is_coarse for e in named)
        ids, own = [one.id for one in named], {*marking([BASE + base])}
        answers = [one.document or 0 for one, _ in drawn_out if own & {*one.weights} and not one.adapter]
        if answers or exports.shared(tx, tombstone.selector, ids if is_listed else None, limit=1):
            floor = max(model.spec.quality_floor for model, _ in users)
            found.append(Case(tombstone, base, ids, is_listed, answers, floor))
    return found


def waited_for(tx: Transaction, tombstone: Tombstone) -> datetime | None:
    """Until when its erasure must still wait. The job is queued."""
    settings = tombstone.schedule.suppression
    if not (settings and (left := cases(tx, tombstone))):
        return None
    since = tombstones.evidence(tx, tombstone.name).suppressing_since or now()
    tombstones.note(tx, tombstone.name, Evidence(suppressing_since=since))
    if now() < (until := min(after(since, settings.wait), since + (tombstone.schedule.deadline - since) / 2)):
        jobs.add_once(tx, jobs.Kind.SUPPRESS, tombstone.name)
        return until
    for case in left:
        conclude(tx, tombstone, case.base, case.said(outcome="TimedOut"))
    return None


def conclude(tx: Transaction, tombstone: Tombstone, base: str, said: Suppressed, layer: Fused | None = None) -> None:
    """Under the lock. Weights that know the text are marked, if they were not yet."""
    selector, is_probed = tombstone.selector, said.found_by == "Probes"
    standing = Standing(is_memorised=said.memorised > 0, is_probed=is_probed, is_whole=said.is_whole, layer=layer)
    tombstone.standings = {**tombstone.standings, base: standing}
    if standing.is_memorised:
        tombstone.selector = replace(selector, weights=tuple(sorted({*selector.weights, BASE + base})), serves_on=True)
        jobs.add(tx, jobs.Kind.GUARD, tombstone.name)
    tombstones.widen(tx, tombstone)
    tombstones.journal(tx, tombstone)
    known = tombstones.evidence(tx, tombstone.name).suppressions
    tombstones.note(tx, tombstone.name, Evidence(suppressions={**known, base: said}))


def is_in_service(tx: Transaction, base: str) -> bool:
    """Until nothing can bring it back."""
    marks = (one for one in tombstones.of_base(tx, base).marks([BASE + base]) if one.stage != Stage.BLOCKED)
    return all(one.selector.serves_on and now() < (one.schedule.retrain_by or now()) for one in marks)


def is_lost(tx: Transaction, base: str) -> bool:
    """As after the restore of a backup from before its layer."""
    needed = [id for last in tombstones.of_base(tx, base).layers(base)[-1:] for id in (last.weights, last.statistics)]
    return len(parts.keys(tx, needed)) < len(needed)


def sweep(tx: Transaction, is_the_job: bool = False) -> bool:
    """The layer before the last stays, for requests that have just chosen it."""
    if not (stored := parts.of(tx, parts.LAYERS)):
        return False
    tx.lock()
    if not is_the_job and jobs.is_waiting(tx, jobs.Kind.SUPPRESS):
        return False
    needed = set[int]()
    for base in {one.address for one in stored}:
        if is_in_service(tx, base) and (layers := tombstones.of_base(tx, base).layers(base)):
            needed |= {layers[-1].statistics, *(one.weights for one in layers[-2:])}
    if doomed := [one.id for one in stored if one.id not in needed]:
        parts.destroy(tx, doomed)
        rings.scrub(tx)
    return bool(doomed)


def layered(tx: Transaction, tombstone: Tombstone) -> int:
    """How many bases have a layer's files that may derive from its content."""
    stored = {one.address for one in parts.of(tx, parts.LAYERS)}
    reached = {base for base in stored if BASE + base in tombstone.selector.weights or base in tombstone.standings}
    return len(reached | parts.derived(tx, parts.LAYERS, tombstone.selector, tombstone.name)) if stored else 0


def _bases(tx: Transaction) -> dict[str, list[tuple[Model, Version]]]:
    found: dict[str, list[tuple[Model, Version]]] = {}
    for model in resources.listed(tx, Model):
        for version in {one.base: one for one in reversed(model.versions)}.values():
            found.setdefault(version.base, []).append((model, version))
    return found
