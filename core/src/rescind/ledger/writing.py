"""Adding documents: pending in the ledger, written to the index by the caller, then live.

The tombstones are checked at both ends, each time under the epoch's lock, so nothing revoked in between goes live.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, bindparam, insert, select, update

from rescind import sealing
from rescind.ledger import catalog, collections, jobs, resources, retiring, rings, tagging, tombstones
from rescind.ledger.catalog import COLUMNS, Details, State, Version
from rescind.ledger.collections import Collection
from rescind.ledger.schema import subjects, versions
from rescind.ledger.transaction import Topic, Transaction, new_id
from rescind.provenance import Provenance
from rescind.resources import Source

_CHANGE = update(versions).where(versions.c.id == bindparam("version"))


@dataclass(frozen=True)
class Draft:
    """A document on its way in. The first four fields are keyed digests."""

    digest: str
    origin: str
    """Where it was read from. Other text from the same place is a new version."""
    name: str
    subjects: tuple[str, ...]
    details: Details
    container: str | None = None
    """A keyed digest of its file, which may hold other documents too."""
    license: str | None = None
    document: int | None = None
    """Given if it is a copy of that document."""


@dataclass(frozen=True)
class Refused:
    revocation: str
    still_served: int | None = None
    """An earlier copy that the Revocation does not cover, since it lacks the subject's tag."""


@dataclass(frozen=True)
class Unchanged:
    version: Version


@dataclass(frozen=True)
class Pending:
    version: int
    key: bytes
    provenance: Provenance
    replaces: bool


@dataclass(frozen=True)
class Twin:
    """What the catalog knows of a version with the same text or origin as a draft."""

    version: Version
    provenance: Provenance
    digest: str
    origin: str | None
    name: str | None
    container: str | None
    indexed: bool
    erased_by: str | None


def begin(tx: Transaction, source: Source, writer: str, drafts: Sequence[Draft]) -> list[Refused | Unchanged | Pending]:
    epoch = tx.advance()
    twins = _twins(tx, [draft.digest for draft in drafts], [draft.origin for draft in drafts])
    ids = _unused_ids(tx, len(drafts))
    earlier = [_earlier(source, draft, twins) for draft in drafts]
    provenances = [_provenance(source, *parts) for parts in zip(drafts, earlier, ids, strict=True)]
    before = {one.version.id: one for one in catalog.open_versions(tx, [twin.version.id for twin in earlier if twin])}
    refusals = _refusals(tx, source, [draft.digest for draft in drafts], provenances, twins)

    ring = None
    outcomes: list[Refused | Unchanged | Pending] = []
    rows, tags = [], []
    for draft, twin, id, provenance, refusal in zip(drafts, earlier, ids, provenances, refusals, strict=True):
        if refusal:
            is_live = twin and twin.version.state == State.LIVE
            untagged = twin and is_live and not tombstones.touching(tx, [twin.provenance]).covering(twin.provenance)
            outcomes.append(replace(refusal, still_served=provenance.document) if untagged else refusal)
            continue
        tags += [{"digest": tag, "document": provenance.document, "late": twin is not None} for tag in draft.subjects]
        opened = before.get(twin.version.id) if twin else None
        if twin and opened and _is_same(twin, draft) and opened.details.declared == draft.details.declared:
            tagging.name(tx, opened, draft.details.subjects)
            if (twin.origin, twin.container) != (draft.origin, draft.container):  # its next edit will come from there
                tx(_CHANGE, {"version": twin.version.id, "origin": draft.origin, "container": draft.container})
            outcomes.append(Unchanged(twin.version))
            continue
        ring, key = ring or rings.with_room(tx, source.name), sealing.new_key()
        details = draft.details.with_subjects(opened.details.subjects if opened else ())
        rows.append(
            {
                "id": id,
                "document": provenance.document,
                "source": source.name,
                "tenant": source.spec.tenant,
                "datastore": source.spec.datastore,
                "state": State.PENDING,
                "chunks": 0,
                "indexed": True,
                "digest": draft.digest,
                "origin": draft.origin,
                "name": draft.name,
                "container": draft.container,
                "license": draft.license,
                "size": details.size,
                "writer": writer,
                "ring": ring.id,
                "key": sealing.seal(ring.key, key, id),
                "details": details.sealed(key),
                "epoch": epoch,
            }
        )
        outcomes.append(Pending(id, key, provenance, replaces=twin is not None and twin.version.state == State.LIVE))
    if rows:
        tx(insert(versions), rows)
    tx.put(subjects, tags, replace=False)
    return outcomes


def plan_chunks(tx: Transaction, datastore: str, chunks: dict[int, int]) -> Collection:
    """Say how many chunks each version has before any is written, so that an erasure knows all their ids."""
    tx.lock()
    tx(_CHANGE, [{"version": version, "chunks": count} for version, count in chunks.items()])
    return collections.require(tx, datastore)


def commit(tx: Transaction, source: Source, ids: Sequence[int], written: Collection) -> dict[int, Refused] | Collection:
    """Returns the versions that were refused; or, with nothing committed, the collection that they must be in."""
    tx.lock()
    active = collections.require(tx, written.datastore)
    if active.switching or active.name != written.name:
        return active
    rows = tx(select(*COLUMNS, versions.c.digest, versions.c.tombstone).where(versions.c.id.in_(ids))).all()
    ours = [catalog.as_version(row) for row in rows]
    digests = [row.digest for row in rows]
    refusals = _refusals(tx, source, digests, catalog.provenances(tx, ours), _twins(tx, digests, []))
    refused = {version.id: refusal for version, refusal in zip(ours, refusals, strict=True) if refusal}
    abandon(tx, list(refused))

    accepted = [version for version in ours if version.id not in refused and version.state == State.PENDING]
    assert len(accepted) + len(refused) == len(ids), "only a writer, or proof that it is gone, ends its versions"
    retiring.where(tx, versions.c.document.in_([v.document for v in accepted]) & (versions.c.source == source.name))
    live = update(versions).where(versions.c.id.in_([version.id for version in accepted]))
    tx(live.values(state=State.LIVE, writer=None, epoch=tx.advance()))
    resources.touch(tx, Source, source.name)
    if source.spec.protected:
        tx.announce(Topic.FENCE)
    return refused


def abandon(tx: Transaction, ids: Sequence[int]) -> None:
    if ids:
        _abandon(tx, versions.c.id.in_(ids))


def abandon_all(tx: Transaction, writer: str) -> None:
    _abandon(tx, versions.c.writer == writer)


def _abandon(tx: Transaction, which: ColumnElement[bool]) -> None:
    tx.lock()
    ended = update(versions).where(which, versions.c.state == State.PENDING).values(state=State.ABANDONED, writer=None)
    for datastore in set(tx(ended.returning(versions.c.datastore)).scalars()):
        tx.advance(Topic.FENCE)
        jobs.add(tx, jobs.Kind.TIDY, datastore)


def _unused_ids(tx: Transaction, count: int) -> list[int]:
    while True:
        ids = list({new_id() for _ in range(count)})
        if len(ids) == count and tx(select(versions.c.id).where(versions.c.id.in_(ids))).first() is None:
            return ids


def _twins(tx: Transaction, digests: list[str], origins: list[str]) -> dict[str, list[Twin]]:
    """Keyed by both digest and origin."""
    more = [versions.c[name] for name in ("digest", "origin", "name", "container", "indexed", "tombstone")]
    rows = tx(select(*COLUMNS, *more).where(versions.c.digest.in_(digests) | versions.c.origin.in_(origins))).all()
    found = [catalog.as_version(row) for row in rows]
    twins: dict[str, list[Twin]] = defaultdict(list)
    for row, version, provenance in zip(rows, found, catalog.provenances(tx, found), strict=True):
        twin = Twin(version, provenance, *row[len(COLUMNS) :])
        for key in filter(None, (twin.digest, twin.origin)):
            twins[key].append(twin)
    return twins


def _earlier(source: Source, draft: Draft, twins: dict[str, list[Twin]]) -> Twin | None:
    """The document that this draft repeats or follows: one from the same place, or else of the same name and text."""
    from_there = [twin for twin in twins[draft.origin] if twin.version.state != State.ABANDONED]
    moved = [twin for twin in twins[draft.digest] if twin.name == draft.name and twin.version.state == State.LIVE]
    ours = [twin for twin in from_there or moved if twin.version.source == source.name]
    return max(ours, key=lambda twin: twin.version.state == State.LIVE, default=None)


def _provenance(source: Source, draft: Draft, twin: Twin | None, id: int) -> Provenance:
    """A new version answers for all that the last one did, so that no edit gets a document past a block."""
    known = twin.provenance if twin else Provenance(source.name, source.spec.tenant, draft.document or id)
    licenses = (*known.licenses, *filter(None, [draft.license]))
    return replace(known, subjects=(*known.subjects, *draft.subjects), licenses=licenses)


def _is_same(twin: Twin, draft: Draft) -> bool:
    return twin.version.state == State.LIVE and twin.indexed and twin.digest == draft.digest


def _refusals(
    tx: Transaction, source: Source, digests: list[str], provenances: list[Provenance], twins: dict[str, list[Twin]]
) -> list[Refused | None]:
    # Another owner's revocations are neither this owner's concern nor this owner's to learn of.
    copies = {d: [twin for twin in twins[d] if twin.version.tenant == source.spec.tenant] for d in digests}
    stones = tombstones.touching(tx, [*provenances, *(twin.provenance for same in copies.values() for twin in same)])

    def refusal(digest: str, provenance: Provenance) -> Refused | None:
        for tombstone in stones.covering(provenance):
            return Refused(tombstone.name)
        if any(t.provenance.document == provenance.document and t.version.state == State.LIVE for t in copies[digest]):
            return None  # this Source held the text already, under a grant of its own
        for twin in copies[digest]:
            erased_by = [tombstones.require(tx, twin.erased_by)] if twin.erased_by else []
            for tombstone in (*erased_by, *stones.covering(twin.provenance)):
                selector = tombstone.selector
                is_alike = _is_protected(tx, twin.version.source) == source.spec.protected
                binds = twin.version.source == source.name or (selector.sources and is_alike) or selector.subjects
                if binds and source.name not in selector.exempt and not tombstone.allows_again:
                    return Refused(tombstone.name)
        return None

    return [refusal(digest, provenance) for digest, provenance in zip(digests, provenances, strict=True)]


def _is_protected(tx: Transaction, name: str) -> bool:
    """A revoked text may be guarded against, and an end to guarding one revokes no text."""
    stored = resources.get(tx, Source, name)
    return stored is not None and stored.resource.spec.protected
