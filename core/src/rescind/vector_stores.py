"""A tenant's own uploads. Its files are one private Source that is never searched, and each vector store is another."""

import secrets
from collections.abc import Sequence
from typing import Any

from rescind import admission, limits
from rescind.errors import Forbidden, Invalid
from rescind.fence import View
from rescind.ledger import Transaction, resources, retiring, shelves
from rescind.provenance import Provenance, document_name
from rescind.resources import Datastore, Metadata, Revocation, Source, Target, Tenant
from rescind.resources.content import FILES, MADE_FOR, VECTOR_STORE, SourceSpec
from rescind.resources.revocation import RevocationSpec

PREFIXES = {FILES: "files", VECTOR_STORE: "vs"}
OVER_LIMIT = "insufficient_quota"


def owned(view: View, tenant: str, made_for: str | None = None) -> list[Source]:
    return [
        source
        for source in view.listed(Source)
        if source.spec.tenant == tenant
        and source.made_for
        and made_for in (None, source.made_for)
        and not view.blocking(Provenance(source.name, tenant))
    ]


def planned(view: View, tenant: str, made_for: str) -> Source:
    uploads, datastores = view.require(Tenant, tenant).spec.uploads, view.listed(Datastore)
    choices = [one for one in datastores if tenant in one.spec.readers] or datastores
    if uploads.datastore is None and len(choices) != 1:
        raise Invalid(f'Tenant "{tenant}" has no Datastore for uploads. An administrator sets spec.uploads.datastore.')
    datastore = view.require(Datastore, uploads.datastore) if uploads.datastore else choices[0]
    metadata = Metadata(name=f"{PREFIXES[made_for]}-{secrets.token_hex(12)}", labels={MADE_FOR: made_for})
    return Source(metadata=metadata, spec=SourceSpec(datastore=datastore.name, license=uploads.license, tenant=tenant))


def add(tx: Transaction, source: Source) -> int:
    resources.put(tx, source, None)
    return tx.lock()


def create(tx: Transaction, store: Source, name: str | None, metadata: dict[str, Any], most: int) -> int:
    tx.lock()
    stores = (one for one in resources.listed(tx, Source) if one.made_for == VECTOR_STORE)
    if sum(one.spec.tenant == store.spec.tenant for one in stores) >= most:
        raise Forbidden(f"This tenant has {most:,} vector stores, which is its limit. Delete one.", OVER_LIMIT)
    shelves.put_label(tx, store, name, metadata)
    return add(tx, store)


def relabel(tx: Transaction, store: Source, name: str | None, metadata: dict[str, Any] | None) -> None:
    """What is None stays as it is."""
    tx.lock()
    if known := shelves.label(tx, store.name):
        details = known.details
        shelves.put_label(
            tx, store, details.title if name is None else name, details.metadata if metadata is None else metadata
        )


def delete(tx: Transaction, store: Source) -> int:
    """Its files stay the tenant's."""
    retiring.whole(tx, store.name)
    shelves.put_label(tx, store, None, {})
    return admission.delete(tx, Source, store.name)


def check_room(tx: Transaction, tenant: Tenant, sources: Sequence[str], sizes: Sequence[int]) -> None:
    used, most = shelves.usage(tx, sources), tenant.spec.limits
    if used.files + len(sizes) > most.files:
        raise Forbidden(f"{tenant} may have {most.files:,} files and copies of files. Delete some.", OVER_LIMIT)
    if used.size + sum(sizes) > most.storage_mi_b * limits.MIB:
        raise Forbidden(f"{tenant} may store {most.storage_mi_b:,} MiB of files. Delete some.", OVER_LIMIT)


def deletion(document: int) -> Revocation:
    target = Target(documents=[document_name(document)])
    spec = RevocationSpec(target=target, reason="Its tenant deleted the file.", immediate=True, allow_again=True)
    return Revocation(metadata=Metadata(name=f"deleted-{document_name(document)}"), spec=spec)
