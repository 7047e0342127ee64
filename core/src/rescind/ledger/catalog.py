"""The catalog of documents. A document has one live version; each version has its own key and its own chunks."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, and_, bindparam, false, func, or_, select

from rescind import sealing
from rescind.ledger import rings
from rescind.ledger.schema import rings as ring_table
from rescind.ledger.schema import subjects, versions
from rescind.ledger.transaction import Transaction, pages
from rescind.provenance import Provenance, Selector
from rescind.values import Value


class State(StrEnum):
    PENDING = "pending"
    """Being written. Never served."""
    ABANDONED = "abandoned"
    """Its writer gave up or died. The next rebuild removes what it wrote, and its key stays for a Revocation."""
    LIVE = "live"
    REPLACED = "replaced"
    """No longer served. It leaves the index at the next rebuild, unless a hold covers it."""
    LABEL = "label"
    """No document, but what a tenant wrote on a vector store: sealed here, it is erased with the store."""
    ERASED = "erased"
    """Only its ids and its keyed digest are left."""


class Details(Value):
    """Sealed under the version's key."""

    filename: str
    id: str | None = None
    title: str | None = None
    url: str | None = None
    license: str | None = None
    """The document's own, as it was written."""
    subjects: list[str] = []
    metadata: dict[str, Any] = {}
    read_by: str = ""
    """The tools, their releases and the settings that produced the text."""
    size: int = 0
    added_at: datetime | None = None
    batch: str | None = None
    turns: tuple[tuple[str, str], ...] = ()
    """The roles and contents of a chat record, for training."""

    @property
    def declared(self) -> tuple[object, ...]:
        """If any of this changes, the same text is a new version."""
        return self.id, self.title, self.url, self.license, self.metadata, self.batch, self.turns

    @property
    def fields(self) -> dict[str, Any]:
        """What a search can filter by."""
        own = {"filename": self.filename, "id": self.id, "title": self.title, "url": self.url}
        return {name: value for name, value in own.items() if value} | self.metadata

    def with_subjects(self, more: Sequence[str]) -> Details:
        return self.model_copy(update={"subjects": sorted({*self.subjects, *more})})

    def sealed(self, key: bytes) -> bytes:
        return sealing.seal(key, self.model_dump_json(exclude_defaults=True).encode(), "details")


@dataclass(frozen=True)
class Version:
    id: int
    document: int
    source: str
    tenant: str | None
    datastore: str
    state: str
    chunks: int
    license: str | None


@dataclass(frozen=True)
class Opened:
    version: Version
    provenance: Provenance
    key: bytes
    details: Details
    digest: str


COLUMNS = [versions.c[name] for name in Version.__dataclass_fields__]
UNERASED = versions.c.state != State.ERASED
LIVE = versions.c.state == State.LIVE
REPLACED_IN_INDEX = (versions.c.state == State.REPLACED) & versions.c.indexed

_OPEN = (
    select(*COLUMNS, versions.c.key, versions.c.details, versions.c.digest, versions.c.ring, ring_table.c.wrapped)
    .join_from(versions, ring_table, versions.c.ring == ring_table.c.id)
    .where(versions.c.id.in_(bindparam("ids", expanding=True)))
)
_SUBJECTS = select(subjects).where(subjects.c.document.in_(bindparam("documents", expanding=True)))


def covered_by(selector: Selector) -> ColumnElement[bool]:
    """The same rule as `Selector.terms` and `Selector.spares`, in SQL."""
    tagged = select(subjects.c.document).where(subjects.c.digest.in_(selector.subjects))
    terms = [
        (selector.sources, versions.c.source.in_(selector.sources)),
        (selector.tenants, versions.c.tenant.in_(selector.tenants)),
        (selector.documents, versions.c.document.in_(selector.documents)),
        (selector.licenses, versions.c.license.in_(selector.licenses)),
        (selector.subjects, versions.c.document.in_(tagged)),
    ]
    limits = [
        (selector.within, versions.c.tenant.is_not_distinct_from(selector.within)),
        (selector.kept, versions.c.document.not_in(selector.kept)),
        (selector.exempt, versions.c.source.not_in(selector.exempt)),
    ]
    return and_(or_(false(), *(term for given, term in terms if given)), *(limit for given, limit in limits if given))


def taken_by(selector: Selector, tombstone: str) -> ColumnElement[bool]:
    """After an erasure too, when the subjects' tags have gone."""
    return covered_by(selector) | (versions.c.tombstone == tombstone)


def matching(tx: Transaction, selector: Selector) -> list[Version]:
    return _versions(tx, select(*COLUMNS).where(UNERASED, covered_by(selector)))


def exists(tx: Transaction, *selectors: Selector) -> bool:
    """Whether one version is covered by all of these."""
    return tx(select(versions.c.id).where(UNERASED, *map(covered_by, selectors)).limit(1)).first() is not None


def known_documents(tx: Transaction, documents: Sequence[int]) -> set[int]:
    return set(tx(select(versions.c.document).where(versions.c.document.in_(documents))).scalars())


def sources_of(tx: Transaction, selector: Selector) -> list[str]:
    return list(tx(select(versions.c.source).where(UNERASED, covered_by(selector)).distinct()).scalars())


def copied_beyond(tx: Transaction, origins: Sequence[str], sources: Sequence[str]) -> tuple[int, ...]:
    """The documents of `origins` that also have a version outside `sources`."""
    theirs = select(versions.c.document).where(versions.c.source.in_(origins)).correlate(None)
    beyond = (UNERASED, versions.c.document.in_(theirs), versions.c.source.not_in(sources))
    return tuple(tx(select(versions.c.document).where(*beyond).distinct()).scalars())


def own_licenses(tx: Transaction) -> list[str]:
    return list(tx(select(versions.c.license).where(versions.c.license.is_not(None)).distinct()).scalars())


def tagged_late(tx: Transaction, selector: Selector) -> tuple[int, ...]:
    """Documents that got one of these subjects after they were first served, so that a stream may not know of it."""
    late = select(subjects.c.document).where(subjects.c.digest.in_(selector.subjects), subjects.c.late)
    return tuple(tx(late).scalars())


def provenances(tx: Transaction, some: Sequence[Version]) -> list[Provenance]:
    tags: dict[int, list[str]] = defaultdict(list)
    for page in pages(list({version.document for version in some})):
        for row in tx(_SUBJECTS, {"documents": page}):
            tags[row.document].append(row.digest)
    return [
        Provenance(
            v.source, v.tenant, v.document, tuple(tags.get(v.document, ())), licenses=(v.license,) if v.license else ()
        )
        for v in some
    ]


def open_versions(tx: Transaction, ids: Sequence[int]) -> list[Opened]:
    """Every key that can still be had, beneath the fence: callers that serve must check the state and provenance."""
    rows = [row for page in pages(ids) for row in tx(_OPEN, {"ids": page})]
    found = [as_version(row) for row in rows]
    ring_keys = {ring: rings.unwrap(tx, ring, wrapped) for ring, wrapped in {(row.ring, row.wrapped) for row in rows}}
    opened = []
    for row, version, provenance in zip(rows, found, provenances(tx, found), strict=True):
        key = sealing.unseal(ring_keys[row.ring], row.key, row.id)
        details = Details.model_validate_json(sealing.unseal(key, row.details, "details"))
        opened.append(Opened(version, provenance, key, details, row.digest))
    return opened


def unservable(tx: Transaction, suspects: Selector) -> list[tuple[Version, Provenance]]:
    """What a search may have to leave out: versions in the index that are not live, and the suspects' versions."""
    stale = select(*COLUMNS).where(versions.c.state.in_((State.REPLACED, State.ABANDONED)), versions.c.indexed)
    found = _versions(tx, stale)
    for documents in pages(suspects.documents):
        found += matching(tx, Selector(documents=tuple(documents)))
    for digests in pages(suspects.subjects):
        found += matching(tx, Selector(subjects=tuple(digests)))
    if suspects.licenses:
        found += matching(tx, Selector(licenses=suspects.licenses))
    return list(zip(found, provenances(tx, found), strict=True))


def live_page(
    tx: Transaction,
    after: int,
    limit: int,
    selector: Selector | None = None,
    datastores: Set[str] | None = None,
    replaced_too: bool = False,
    until: int | None = None,
) -> list[int]:
    chosen = [covered_by(selector)] if selector else []
    chosen += [] if until is None else [versions.c.epoch <= until]
    chosen += [] if datastores is None else [versions.c.datastore.in_(datastores)]
    page = (
        select(versions.c.id)
        .where(versions.c.id > after, LIVE | REPLACED_IN_INDEX if replaced_too else LIVE, *chosen)
        .order_by(versions.c.id)
        .limit(limit)
    )
    return list(tx(page).scalars())


def totals(tx: Transaction, source: str) -> tuple[int, int]:
    """Live documents and their chunks."""
    documents, chunks = tx(
        select(func.count(), func.sum(versions.c.chunks)).where(versions.c.source == source, LIVE)
    ).one()
    return documents, int(chunks or 0)


def lost(tx: Transaction, datastore: str) -> int:
    return int(
        tx(
            select(func.count()).where(LIVE, versions.c.indexed == false(), versions.c.datastore == datastore)
        ).scalar_one()
    )


def as_version(row: Row[*tuple[Any, ...]]) -> Version:
    return Version(*row[: len(COLUMNS)])


def _versions(tx: Transaction, query: Select[*tuple[Any, ...]]) -> list[Version]:
    return [as_version(row) for row in tx(query)]
