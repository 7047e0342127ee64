"""What one Revocation covers."""

from dataclasses import dataclass, field

from rescind.findings import Change
from rescind.index import Ids, point_ids
from rescind.ledger.catalog import Version
from rescind.ledger.tombstones import Tombstone


@dataclass
class Scope:
    tombstone: Tombstone
    versions: list[Version]
    has_failed: bool = False
    """An earlier attempt left something behind."""
    changes: list[Change] = field(default_factory=list)

    @property
    def ids(self) -> list[int]:
        return [version.id for version in self.versions]

    @property
    def datastores(self) -> set[str]:
        return {version.datastore for version in self.versions}

    @property
    def points(self) -> Ids:
        return point_ids([(version.id, version.chunks) for version in self.versions])
