"""A Revocation as the ledger binds it: a selector, and how far its erasure has come."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum

from sqlalchemy import bindparam, insert, select, update

from rescind.findings import Artifact, Change, Quality, Repaired, Suppressed, Unlearned
from rescind.ledger import outbox, resources
from rescind.ledger.schema import tombstone_terms, tombstones
from rescind.ledger.transaction import Topic, Transaction, pages
from rescind.provenance import BASE, Provenance, Selector, marking
from rescind.resources import Revocation
from rescind.resources.revocation import AdapterPolicy, Suppression
from rescind.values import Value

_NAMED = tombstones.c.name == bindparam("of_name")
_GET = select(tombstones.c.record).where(_NAMED)
_CHANGE = update(tombstones).where(_NAMED)
_CHANGED = select(tombstones.c.record).where(tombstones.c.epoch > bindparam("since"))


class Stage(StrEnum):
    BLOCKED = "blocked"
    WITHDRAWN = "withdrawn"
    ERASING = "erasing"
    ERASED = "erased"


class Schedule(Value):
    policy: str
    received_at: datetime
    bound_at: datetime
    deadline: datetime
    """Before any extension."""
    grace_ends: datetime
    window_ends: datetime
    rebuild_threshold: float
    adapters: AdapterPolicy = AdapterPolicy()
    retrain_by: datetime | None = None
    """For Models that were trained on the target, if they go on serving."""
    suppression: Suppression | None = None


class Fused(Value):
    """An unlearning layer, with all earlier ones of its base in it."""

    number: int
    weights: int
    statistics: int
    """The ids of its files."""
    digest: str


class Standing(Value):
    is_memorised: bool
    is_probed: bool
    is_whole: bool
    layer: Fused | None = None


class Tombstone(Value):
    name: str
    selector: Selector
    matched: bool
    unmatched: list[str] = []
    """Named documents that do not exist."""
    schedule: Schedule
    stage: Stage = Stage.BLOCKED
    blocked_epoch: int
    """Lease holders acknowledge this epoch when they have stopped releasing the target."""
    wipe_epoch: int = 0
    """And this one when they hold nothing of it."""
    allows_again: bool = False
    standings: dict[str, Standing] = {}
    """For each base that has been looked at for suppression. They are journalled, so no restore forgets a layer."""

    @property
    def has_layer(self) -> bool:
        return any(one.layer for one in self.standings.values())

    @property
    def is_open(self) -> bool:
        """Whether its content may still be in the index."""
        return self.matched and self.stage in (Stage.BLOCKED, Stage.ERASING)


class Lost(Value):
    """The last build of an adapter that saw the target."""

    said: Unlearned
    published_at: datetime
    is_imported: bool


class Evidence(Value):
    """What is gathered for the receipt along the way, so that a crash loses none of it."""

    holds: list[str] = []
    counts: dict[str, int] = {}
    """Each kind of artifact, before its erasure."""
    erased_earlier: int = 0
    copies: int = 0
    near_copies: int = 0
    """Among the `compared` documents of the target, those that a retained one nearly repeats."""
    compared: int = 0
    sample: list[int] = []
    """Retained chunks on which quality is measured."""
    found_before: list[bool | None] = []
    has_failed: bool = False
    parts: list[int] = []
    findings: list[int] = []
    classifier_parts: list[int] = []
    classifiers: list[Repaired] = []
    suppressing_since: datetime | None = None
    suppressions: dict[str, Suppressed] = {}
    adapters: dict[str, Lost] = {}
    replays: dict[str, tuple[int, int]] = {}
    """For each adapter, how many stages its first build without the target had to train, and how many it has."""
    artifacts: list[Artifact] = []
    changes: list[Change] = []
    quality: Quality | None = None
    erased_at: datetime | None = None


class Tombstones:
    """Tombstones by term, so that checking a piece of content costs the same however many there are."""

    def __init__(self, some: Iterable[Tombstone] = ()) -> None:
        self.open: dict[str, Tombstone] = {}
        self.withdrawn: set[str] = set()
        self.wipe_epoch = 0
        """That of the latest erasure."""
        self._by_term: dict[str, dict[str, Tombstone]] = {}
        for tombstone in some:
            self.put(tombstone)

    def put(self, tombstone: Tombstone) -> None:
        if tombstone.stage in (Stage.ERASING, Stage.ERASED):
            self.wipe_epoch = max(self.wipe_epoch, tombstone.wipe_epoch)
        for term in tombstone.selector.terms():
            self._by_term.setdefault(term, {})[tombstone.name] = tombstone
        if tombstone.stage == Stage.WITHDRAWN:
            self.withdrawn.add(tombstone.name)
        if tombstone.is_open:
            self.open[tombstone.name] = tombstone
        else:
            self.open.pop(tombstone.name, None)

    def covering(self, provenance: Provenance) -> list[Tombstone]:
        return [
            tombstone
            for term in provenance.terms()
            if term in self._by_term
            for tombstone in self._by_term[term].values()
            if tombstone.stage != Stage.WITHDRAWN and not tombstone.selector.spares(provenance)
        ]

    def marks(self, lineage: Sequence[str]) -> list[Tombstone]:
        """Those whose content is in weights of this lineage."""
        return self.covering(Provenance(weights=marking(lineage)))

    def layers(self, base: str) -> list[Fused]:
        """Oldest first. The last is the one to serve."""
        standings = (one.standings.get(base) for one in self.marks([BASE + base]))
        found = {one.layer.number: one.layer for one in standings if one and one.layer}
        return [found[number] for number in sorted(found)]


def get(tx: Transaction, name: str) -> Tombstone | None:
    record = tx(_GET, {"of_name": name}).scalar()
    return Tombstone.model_validate(record) if record else None


def require(tx: Transaction, name: str) -> Tombstone:
    return Tombstone.model_validate(tx(_GET, {"of_name": name}).scalar_one())


def changed(tx: Transaction, since: int) -> list[Tombstone]:
    return [Tombstone.model_validate(record) for record in tx(_CHANGED, {"since": since}).scalars()]


def waiting_to_share(tx: Transaction, moment: datetime) -> list[Tombstone]:
    records = tx(select(tombstones.c.record).where(tombstones.c.shares_from <= moment.timestamp())).scalars()
    return [Tombstone.model_validate(record) for record in records]


def touching(tx: Transaction, provenances: Sequence[Provenance]) -> Tombstones:
    terms = list({term for provenance in provenances for term in provenance.terms()})
    found = Tombstones()
    for page in pages(terms):
        names = select(tombstone_terms.c.tombstone).where(tombstone_terms.c.term.in_(page))
        for record in tx(select(tombstones.c.record).where(tombstones.c.name.in_(names))).scalars():
            found.put(Tombstone.model_validate(record))
    return found


def of_base(tx: Transaction, base: str) -> Tombstones:
    return touching(tx, [Provenance(weights=marking([BASE + base]))])


def add(tx: Transaction, tombstone: Tombstone) -> None:
    tx(insert(tombstones), {"name": tombstone.name, "evidence": {}, **_row(tx, tombstone)})
    if terms := set(tombstone.selector.terms()):
        tx(insert(tombstone_terms), [{"term": term, "tombstone": tombstone.name} for term in terms])


def widen(tx: Transaction, tombstone: Tombstone) -> None:
    """A change that may add to the weights that it reaches."""
    terms = Selector(weights=tombstone.selector.weights, serves_on=tombstone.selector.serves_on).terms()
    tx.put(tombstone_terms, [{"term": term, "tombstone": tombstone.name} for term in terms], replace=False)
    change(tx, tombstone)


def change(tx: Transaction, tombstone: Tombstone) -> None:
    tx(_CHANGE, {"of_name": tombstone.name, **_row(tx, tombstone)})


def _row(tx: Transaction, tombstone: Tombstone) -> dict[str, object]:
    schedule = tombstone.schedule
    will_share = tombstone.matched and tombstone.stage == Stage.BLOCKED and schedule.grace_ends < schedule.window_ends
    return {
        "record": tombstone.plain(),
        "shares_from": schedule.grace_ends.timestamp() if will_share else None,
        "epoch": tx.advance(Topic.FENCE, Topic.RESOURCES),
    }


def journal(tx: Transaction, tombstone: Tombstone, revocation: Revocation | None = None) -> None:
    if revocation is None and (stored := resources.get(tx, Revocation, tombstone.name)):
        revocation = stored.resource
    assert revocation
    outbox.add(tx, "tombstone", {"tombstone": tombstone.plain(), "spec": revocation.spec.plain()})


def evidence(tx: Transaction, name: str) -> Evidence:
    return Evidence.model_validate(tx(select(tombstones.c.evidence).where(tombstones.c.name == name)).scalar_one())


def note(tx: Transaction, name: str, found: Evidence) -> None:
    """Add the fields that are set in `found`."""
    tx.lock()
    known = evidence(tx, name).plain() | found.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    tx(_CHANGE, {"of_name": name, "evidence": known})
