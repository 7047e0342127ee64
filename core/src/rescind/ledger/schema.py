"""The tables, the same on SQLite and PostgreSQL. A change here needs a migration."""

from typing import Any

from sqlalchemy import JSON, BigInteger, Boolean, Column, Float, Index, LargeBinary, MetaData, Table, Text

metadata = MetaData()


def _key(name: str, type: Any = Text) -> Column[Any]:
    return Column(name, type, primary_key=True, autoincrement=False)


def _column(name: str, type: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, type, **{"nullable": False, **options})


def _epoch() -> Column[Any]:
    """The epoch of the row's last change, by which followers fetch only what is new."""
    return _column("epoch", BigInteger, index=True)


state = Table(
    "state",
    metadata,
    _key("installation"),
    _column("epoch", BigInteger),
    _column("journal_length", BigInteger),
    _column("journal_head"),
)

resources = Table(
    "resources",
    metadata,
    _key("kind"),
    _key("name"),
    _column("id", BigInteger),
    _column("declared", JSON),
    _column("status", JSON),
    _column("deleted", Boolean),
    _epoch(),
)

mirrors = Table("mirrors", metadata, _key("kind"), _key("name"), _column("uid"), _column("generation", BigInteger))

api_keys = Table(
    "api_keys",
    metadata,
    _key("id"),
    _column("digest"),
    _column("tenant", nullable=True),
    _column("terms", JSON, nullable=True),
    _epoch(),
)

# Keys wrapped by the master key. Small enough to rewrite at every erasure, which each index would prolong.
rings = Table(
    "rings",
    metadata,
    _key("id", BigInteger),
    _column("purpose"),
    _column("wrapped", LargeBinary),
    _column("epoch", BigInteger),
)

versions = Table(
    "versions",
    metadata,
    _key("id", BigInteger),
    _column("document", BigInteger, index=True),
    _column("source"),
    _column("tenant", nullable=True, index=True),
    _column("datastore"),
    _column("state"),
    _column("chunks", BigInteger),
    _column("indexed", Boolean),
    _column("digest", index=True),
    _column("origin", nullable=True, index=True),
    _column("name", nullable=True),
    _column("container", nullable=True, index=True),
    _column("license", nullable=True, index=True),
    _column("size", BigInteger, nullable=True),
    _column("writer", nullable=True, index=True),
    _column("ring", BigInteger, nullable=True, index=True),
    _column("key", LargeBinary, nullable=True),
    _column("details", LargeBinary, nullable=True),
    _column("tombstone", nullable=True, index=True),
    _column("erased_at", BigInteger, nullable=True, index=True),
    _epoch(),
    Index("ix_versions_source", "source", "state", "chunks"),
    Index("ix_versions_state", "state", "indexed", "datastore", "chunks"),
)

subjects = Table(
    "subjects",
    metadata,
    _key("digest"),
    _key("document", BigInteger),
    _column("late", Boolean),
    Index("ix_subjects_document", "document"),
)

synced = Table(
    "synced",
    metadata,
    _key("container"),
    _column("source", index=True),
    _column("stamp", nullable=True),
    _column("error", nullable=True),
)

syncs = Table("syncs", metadata, _key("source"), _column("record", JSON))

adapters = Table("adapters", metadata, _key("name"), _column("record", JSON), _epoch())

runs = Table("runs", metadata, _key("adapter"), _column("record", JSON))

parts = Table(
    "parts",
    metadata,
    _key("id", BigInteger),
    _column("adapter", index=True),
    _column("address"),
    _column("digest"),
    _column("size", BigInteger),
    _column("seen"),
    _column("tenant"),
    _column("ring", BigInteger, nullable=True, index=True),
    _column("key", LargeBinary, nullable=True),
)

lineage = Table(
    "lineage",
    metadata,
    _key("part", BigInteger),
    _key("version", BigInteger),
    _column("loss", Float, nullable=True),
    Index("ix_lineage_version", "version"),
)

declared_lineage = Table("declared_lineage", metadata, _key("part", BigInteger), _key("source"))

derivations = Table("derivations", metadata, _key("parent"), _key("child"))

fingerprints = Table("fingerprints", metadata, _key("version", BigInteger), _column("sealed", LargeBinary))

tallies = Table("tallies", metadata, *map(_key, ("model", "guard", "cause", "action")), _column("answers", BigInteger))

supplies = Table("supplies", metadata, _key("model"), _key("source"), _column("characters", BigInteger))

token_stores = Table(
    "token_stores",
    metadata,
    _key("datastore"),
    *map(_column, ("collection", "weights")),
    _column("dimensions", BigInteger),
)

keyed = Table(
    "keyed",
    metadata,
    _key("version", BigInteger),
    _column("datastore", index=True),
    _column("tokens", BigInteger),
    _column("epoch", BigInteger),
)

projections = Table("projections", metadata, _key("weights"), _column("matrix", LargeBinary))

exports = Table("exports", metadata, _key("id", BigInteger), _column("record", JSON))
exported = Table("exported", metadata, _key("version", BigInteger), _key("export", BigInteger))

remnants = Table("remnants", metadata, _key("tombstone"), _key("version", BigInteger), _column("sealed", LargeBinary))

audits = Table("audits", metadata, _key("name"), _column("record", JSON))
trials = Table(
    "trials",
    metadata,
    _key("audit"),
    _key("number", BigInteger),
    _column("place", JSON),
    _column("outcome", JSON(none_as_null=True), nullable=True),
)
disclosures = Table("disclosures", metadata, _key("version", BigInteger), _key("audit"))
findings = Table(
    "findings",
    metadata,
    _key("id", BigInteger),
    _column("audit", index=True),
    _column("provenance", JSON),
    _column("ring", BigInteger, nullable=True, index=True),
    _column("key", LargeBinary, nullable=True),
    _column("details", LargeBinary, nullable=True),
)
finding_terms = Table("finding_terms", metadata, _key("term"), _key("finding", BigInteger))

traces = Table("traces", metadata, _key("version", BigInteger), _column("data", LargeBinary))

collections = Table(
    "collections",
    metadata,
    _key("datastore"),
    _column("prefix"),
    _column("generation", BigInteger),
    _column("reserved", BigInteger),
    _column("switching", Boolean),
    _column("dimensions", BigInteger),
    _column("embedding", JSON),
    _epoch(),
)

tombstones = Table(
    "tombstones",
    metadata,
    _key("name"),
    _column("record", JSON),
    _column("evidence", JSON),
    _column("shares_from", Float, nullable=True, index=True),
    _epoch(),
)

tombstone_terms = Table("tombstone_terms", metadata, _key("term"), _key("tombstone"))

holds = Table("holds", metadata, _key("name"), _column("record", JSON))

leases = Table(
    "leases",
    metadata,
    _key("id"),
    _column("role"),
    _column("processes", JSON),
    _column("expires", Float),
    _column("acknowledged", BigInteger),
    _column("wiped", BigInteger),
    _column("wipe", JSON(none_as_null=True), nullable=True),
)

jobs = Table(
    "jobs",
    metadata,
    _key("kind"),
    _key("key"),
    _column("lane"),
    _column("holder", nullable=True),
    _column("attempts", BigInteger),
    _column("not_before", Float),
    _column("error", nullable=True),
)

# Events on their way to the journal.
outbox = Table("outbox", metadata, _key("id", BigInteger), _column("event", JSON), _column("place", BigInteger))

receipts = Table(
    "receipts",
    metadata,
    _key("name"),
    _column("position", BigInteger, unique=True),
    _column("envelope"),
)

log_nodes = Table(
    "log_nodes", metadata, _key("level", BigInteger), _key("position", BigInteger), _column("hash", LargeBinary)
)

public_keys = Table("public_keys", metadata, _key("pem"))

backups = Table("backups", metadata, _key("id"), _column("record", JSON))
