"""From a target, as users write it, to a selector over the ledger; and which legal holds a selector runs into."""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace

from rescind.anonymity import UNCLEAR, own_licence
from rescind.ledger import Transaction, catalog, findings, holds, parts, resources, rings
from rescind.provenance import Selector, document_id, document_name
from rescind.resources import Adapter, LicenseTier, Source, Target, Tenant
from rescind.resources.content import FILES
from rescind.tiers import Tiers, needs


@dataclass(frozen=True)
class Bound:
    selector: Selector
    matched: bool
    unmatched: tuple[str, ...] = ()


def tiers(tx: Transaction) -> Tiers:
    return Tiers(resources.listed(tx, LicenseTier))


def bind(tx: Transaction, target: Target) -> Bound:
    """Takes an anonymous target. Deleted resources count, as their content is still held."""
    if target.subject_digest:
        kept = tuple(document_id(entry.document) for entry in target.except_ or ())
        everything = Selector(subjects=tuple(target.subject_digest), within=target.tenant)
        selector = replace(everything, kept=kept, documents=catalog.tagged_late(tx, everything))
        return Bound(selector, catalog.exists(tx, selector) or bool(findings.touched(tx, selector)))
    if target.documents:
        named = [document_id(name) for name in target.documents]
        known = catalog.known_documents(tx, named)
        known |= findings.known(tx, others) if (others := [one for one in named if one not in known]) else set()
        unmatched = tuple(document_name(document) for document in named if document not in known)
        return Bound(Selector(documents=tuple(sorted(known))), bool(known), unmatched)
    if target.tenant:
        selector = Selector(tenants=(target.tenant,))
        exists = resources.get(tx, Tenant, target.tenant) is not None or catalog.exists(tx, selector)
        return Bound(selector if exists else Selector(), exists)
    if target.adapter:
        exists = resources.get(tx, Adapter, target.adapter) is not None
        return Bound(Selector(adapters=(target.adapter,) * exists), exists)
    matched = _sources(tx, target)
    sources = tuple(source.name for source in matched)
    licenses = () if target.source else tuple(filter(_ended_by(tx, target), catalog.own_licenses(tx)))
    # A vector store holds a file only by the rights of the Source that it was uploaded to.
    files = [source.name for source in matched if source.made_for == FILES]
    documents = catalog.copied_beyond(tx, files, sources) if files else ()
    return Bound(Selector(sources=sources, licenses=licenses, documents=documents), bool(sources or licenses))


def standing_holds(tx: Transaction) -> dict[str, Selector]:
    """Bound afresh each time, so that a hold also covers what arrived after it."""
    return {hold.name: _held(tx, hold) for hold in holds.listed(tx) if not hold.released}


def pin_holds(tx: Transaction) -> None:
    """Before a Source's licence or a tier changes."""
    for hold in holds.listed(tx):
        if not hold.released and (hold.target.license or hold.target.tier):
            held = _held(tx, hold)
            if (list(held.sources), list(held.licenses)) != (hold.sources, hold.licenses):
                holds.revise(tx, hold, sources=list(held.sources), licenses=list(held.licenses))


def holds_on(tx: Transaction, selector: Selector) -> list[str]:
    """A hold on an Adapter or its Tenant preserves the weights too. A hold on documents preserves those alone."""

    def overlaps(held: Selector) -> bool:
        weights = (
            parts.touched(tx, Selector(adapters=held.adapters, tenants=held.tenants))
            if held.adapters or held.tenants
            else {}
        )
        if (found := findings.touched(tx, held)) and found & findings.touched(tx, selector):
            return True
        return catalog.exists(tx, selector, held) or bool(weights and weights.keys() & parts.touched(tx, selector))

    return [name for name, held in standing_holds(tx).items() if overlaps(held)]


def destroy_unheld_findings(tx: Transaction, ids: Set[int]) -> None:
    """`rings.scrub` must follow."""
    held = [findings.touched(tx, selector) for selector in standing_holds(tx).values()] if ids else []
    findings.destroy(tx, [*set(ids).difference(*held)])


def _held(tx: Transaction, hold: holds.StoredHold) -> Selector:
    now = bind(tx, hold.target).selector
    sources, licenses = sorted({*now.sources, *hold.sources}), sorted({*now.licenses, *hold.licenses})
    return replace(now, sources=tuple(sources), licenses=tuple(licenses))


def _sources(tx: Transaction, target: Target) -> list[Source]:
    if target.source:
        stored = resources.get(tx, Source, target.source)
        return [stored.resource] if stored else []
    is_ended = _ended_by(tx, target)
    # Fingerprints are held to guard a work, which is needed most when its licence has ended.
    return [one for one in resources.listed(tx, Source, True) if is_ended(one.spec.license) and not one.spec.protected]


def _ended_by(tx: Transaction, target: Target) -> Callable[[str], bool]:
    if ended := target.license:
        stored = own_licence(rings.key(tx, rings.DIGESTS), ended)
        return lambda expression: needs(expression, ended) or needs(expression, stored)
    # A pruned tier's Sources have fallen back to high-risk, but its name still means the licences that it listed.
    named = resources.get(tx, LicenseTier, target.tier or "")
    declared = Tiers([*resources.listed(tx, LicenseTier), *([named.resource] if named else [])])
    key, listed = rings.key(tx, rings.DIGESTS), named.resource.spec.licenses if named else []
    unclear = [stored for one in listed if (stored := own_licence(key, one)).startswith(UNCLEAR)]
    return lambda expression: declared.of(expression).name == target.tier or any(needs(expression, u) for u in unclear)
