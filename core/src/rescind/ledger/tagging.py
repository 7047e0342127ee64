"""Saying whom a document is about, after it was ingested."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlalchemy import update

from rescind.errors import NotFound, Revoked
from rescind.ledger import catalog, tombstones
from rescind.ledger.schema import subjects, versions
from rescind.ledger.transaction import Transaction
from rescind.provenance import Selector, document_name


def tag(tx: Transaction, documents: Sequence[int], names: Mapping[str, str]) -> None:
    """All or none. `names` has each subject's id by its digest."""
    tx.lock()
    found = catalog.matching(tx, Selector(documents=tuple(documents)))
    if unknown := set(documents) - {version.document for version in found}:
        raise NotFound(f'There is no document "{document_name(min(unknown))}". `rescind get documents` lists them.')
    # A Revocation binds once, so it would hide such a document and never erase it.
    tagged = [replace(provenance, subjects=tuple(names)) for provenance in catalog.provenances(tx, found)]
    stones = tombstones.touching(tx, tagged)
    for provenance in tagged:
        for tombstone in stones.covering(provenance):
            if set(tombstone.selector.subjects) & set(names):
                raise Revoked(
                    f'Revocation "{tombstone.name}" covers that subject already, but not this document. '
                    f"Revoke it by its id: {document_name(provenance.document or 0)}"
                )
    rows = [{"digest": digest, "document": document, "late": True} for digest in names for document in set(documents)]
    tx.put(subjects, rows, replace=False)
    for opened in catalog.open_versions(tx, [version.id for version in found]):
        name(tx, opened, list(names.values()))


def name(tx: Transaction, opened: catalog.Opened, names: Sequence[str]) -> None:
    if not set(names) <= set(opened.details.subjects):
        sealed = opened.details.with_subjects(names).sealed(opened.key)
        tx(update(versions).where(versions.c.id == opened.version.id).values(details=sealed))
