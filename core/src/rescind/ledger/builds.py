"""What each Adapter serves, and how the making of its next build is going."""

from collections.abc import Sequence, Set
from datetime import datetime

from sqlalchemy import func, select

from rescind.findings import Estimate
from rescind.ledger import catalog, parts, resources, tombstones
from rescind.ledger.schema import adapters, runs, subjects, versions
from rescind.ledger.transaction import Topic, Transaction
from rescind.provenance import Provenance
from rescind.resources.adapter import Adapter, HeldOut
from rescind.values import Value


class Build(Value):
    """One version of an adapter. Its id is that of its router, whose lineage is the whole build's."""

    id: int
    shards: list[int]
    """The part that has each shard's weights."""
    parts: list[int]
    size: int
    digest: str
    base: str
    rank: int
    grants: list[Provenance]
    """The rights that it stands on."""
    stamp: str
    published_at: datetime
    is_imported: bool = False
    is_in_doubt: bool = False
    """A Source was declared for it late, and has not been checked yet."""
    inputs: str = ""
    """A keyed digest of the settings and the records."""
    records: int | None = None
    duplicates: int | None = None
    barred: int = 0
    """Documents whose own licence kept them out."""
    learned: Estimate | None = None
    held_out: HeldOut | None = None
    stages: int = 0
    stages_trained: int = 0
    """Those that the build before it did not have."""
    equals_retrain: bool | None = None


class Builds(Value):
    adapter: str
    current: int | None = None
    """It stays after an erasure, as the way to the Revocation's policy."""
    kept: list[Build] = []
    """Oldest first. Earlier ones stay for the requests that began with them, and for a withdrawal."""
    published: list[int] = []
    """The parts that the current one had."""
    released: int | None = None
    """The last that passed its release gate, or needed to pass none."""

    @property
    def latest(self) -> Build | None:
        return self.get(self.current)

    def get(self, id: int | None) -> Build | None:
        return next((build for build in self.kept if build.id == id), None)


class Run(Value):
    stamp: str = ""
    spec: str = ""
    cut_off: int = 0
    """The epoch at which it began. Later records wait for the next build, or this one might never end."""
    progress: int = 0
    loss: float | None = None
    error: str | None = None
    """One that trying again would not end."""
    reason: str = ""
    ended_at: datetime | None = None


def get(tx: Transaction, adapter: str) -> Builds:
    record = tx(select(adapters.c.record).where(adapters.c.name == adapter)).scalar()
    return Builds.model_validate(record) if record else Builds(adapter=adapter)


def changed(tx: Transaction, since: int) -> list[Builds]:
    return [*map(Builds.model_validate, tx(select(adapters.c.record).where(adapters.c.epoch > since)).scalars())]


def put(tx: Transaction, builds: Builds) -> None:
    epoch = tx.advance(Topic.FENCE, Topic.RESOURCES)
    tx.put(adapters, [{"name": builds.adapter, "record": builds.plain(), "epoch": epoch}])


def publish(tx: Transaction, adapter: str, build: Build, known: int) -> bool:
    """The caller has checked its records against the tombstones up to the epoch `known`, and we check the rest."""
    tx.lock()
    later = [tombstone.selector for tombstone in tombstones.changed(tx, known) if tombstone.is_open]
    is_whole = {part.id for part in parts.of(tx, adapter)} >= set(build.parts)
    if not is_whole or any(build.id in parts.touched(tx, selector) for selector in later):
        return False
    before = get(tx, adapter)
    earlier, bound = [one for one in before.kept if one.id != build.id], Provenance(build=before.current)
    for tombstone in tombstones.touching(tx, [bound]).covering(bound):
        replays = {adapter: (build.stages_trained, build.stages)} | tombstones.evidence(tx, tombstone.name).replays
        tombstones.note(tx, tombstone.name, tombstones.Evidence(replays=replays))
    is_gated = (declared := resources.find(tx, Adapter, adapter)) and declared.spec.release_gate
    now = {"current": build.id, "released": before.released if is_gated else build.id}
    put(tx, before.model_copy(update={**now, "kept": [*earlier, build], "published": build.parts}))
    return True


def release(tx: Transaction, adapter: str, id: int) -> None:
    tx.lock()
    if (builds := get(tx, adapter)).current == id != builds.released:
        put(tx, builds.model_copy(update={"released": id}))


def amend(tx: Transaction, /, adapter: str, id: int, **changes: object) -> None:
    tx.lock()
    builds = get(tx, adapter)
    builds.kept = [build.model_copy(update=changes) if build.id == id else build for build in builds.kept]
    put(tx, builds)


def declare(tx: Transaction, adapter: str, sources: Sequence[str]) -> None:
    """A Source that is declared late was in the imported weights all along."""
    build = get(tx, adapter).latest
    if build and build.is_imported and not set(sources) <= set(parts.declared(tx, [build.id])):
        for part in build.parts:
            parts.trace(tx, part, parts.Lineage(sources=sources))
        amend(tx, adapter, build.id, is_in_doubt=True)


def stand_down(tx: Transaction, adapter: str) -> None:
    tx.lock()
    if (builds := get(tx, adapter)).current:
        put(tx, builds.model_copy(update={"current": None, "released": None}))


def drop(tx: Transaction, adapter: str, doomed: Set[int]) -> list[Build]:
    """Forget the builds that have any of these parts, and return them."""
    tx.lock()
    builds = get(tx, adapter)
    if gone := [build for build in builds.kept if not doomed.isdisjoint(build.parts)]:
        put(tx, builds.model_copy(update={"kept": [build for build in builds.kept if build not in gone]}))
    return gone


def run(tx: Transaction, adapter: str) -> Run:
    return Run.model_validate(tx(select(runs.c.record).where(runs.c.adapter == adapter)).scalar() or {})


def report(tx: Transaction, adapter: str, latest: Run) -> None:
    tx.put(runs, [{"adapter": adapter, "record": latest.plain()}])


def holdings(tx: Transaction, sources: Sequence[str]) -> list[int]:
    """Numbers that change whenever these Sources' documents, or their subjects, do."""
    live = (versions.c.source.in_(sources), catalog.LIVE, versions.c.indexed)
    count, total = tx(select(func.count(), func.sum(versions.c.id % 2**31)).where(*live)).one()
    late = select(func.count()).where(subjects.c.late, subjects.c.document == versions.c.document, *live)
    return [count, int(total or 0), tx(late).scalar_one()]


def revocations_in(tx: Transaction, sources: Sequence[str]) -> list[tombstones.Tombstone]:
    """Those that have erased any of their documents."""
    names = select(versions.c.tombstone).where(versions.c.source.in_(sources), versions.c.tombstone.is_not(None))
    return [tombstones.require(tx, name) for name in tx(names.distinct()).scalars().all()]
