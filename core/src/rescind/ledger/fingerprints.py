"""The fingerprints of protected works and of documents with token keys, each sealed under its version's key."""

from collections.abc import Mapping, Sequence

from sqlalchemy import delete, select

from rescind import sealing
from rescind.ledger import catalog
from rescind.ledger.schema import fingerprints
from rescind.ledger.transaction import Transaction, new_id, pages
from rescind.provenance import Provenance, Selector

PLACE = "fingerprints"


def add(tx: Transaction, sealed: Mapping[int, bytes]) -> None:
    tx.put(fingerprints, [{"version": version, "sealed": data} for version, data in sealed.items()])


def live(tx: Transaction, sources: Sequence[str]) -> dict[int, Provenance]:
    found = [one for one in catalog.matching(tx, Selector(sources=tuple(sources))) if one.state == catalog.State.LIVE]
    return {one.id: provenance for one, provenance in zip(found, catalog.provenances(tx, found), strict=True)}


def opened(tx: Transaction, versions: Sequence[int]) -> dict[int, bytes]:
    keys = {one.version.id: one.key for one in catalog.open_versions(tx, versions)}
    rows = tx(select(fingerprints).where(fingerprints.c.version.in_(keys)))
    return {row.version: sealing.unseal(keys[row.version], row.sealed, PLACE) for row in rows}


def count(tx: Transaction, versions: Sequence[int]) -> int:
    query = select(fingerprints.c.version)
    return sum(len(tx(query.where(fingerprints.c.version.in_(page))).all()) for page in pages(versions))


def counts_planted(tx: Transaction) -> bool:
    """The control for asking after erased ones. It commits nothing."""
    add(tx, {(version := new_id()): b""})
    found = count(tx, [version]) == 1
    tx.connection.rollback()
    return found


def destroy(tx: Transaction, versions: Sequence[int]) -> None:
    for page in pages(versions):
        tx(delete(fingerprints).where(fingerprints.c.version.in_(page)))
