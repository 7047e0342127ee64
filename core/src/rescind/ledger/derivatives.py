"""What else a selector must cover: Sources made from its Sources, and the exports and adapters that had its content."""

from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import select

from rescind.ledger import builds, exports, parts, resources, schema
from rescind.ledger.schema import derivations
from rescind.ledger.transaction import Transaction, pages
from rescind.provenance import EXPORT, Selector
from rescind.resources import Source
from rescind.resources.revocation import AdapterPolicy

_ANY = select(
    select(derivations.c.child).exists(), select(schema.parts.c.id).exists(), select(schema.exports.c.id).exists()
)
"""One statement, since every block asks."""


def included(tx: Transaction, selector: Selector, policy: AdapterPolicy) -> Selector:
    has_derived, has_adapters, has_exports = tx(_ANY).one()
    if has_derived:
        everything = resources.listed(tx, Source, deleted_too=True) if selector.tenants else []
        owned = [source.name for source in everything if source.spec.tenant in selector.tenants]
        more = descendants(tx, [*selector.sources, *owned]) - {*selector.sources, *selector.exempt}
        selector = replace(selector, sources=(*selector.sources, *sorted(more)))
    if has_exports:
        reached = (EXPORT + one.name for one in exports.holding(tx, selector) if one.finished)
        selector = replace(selector, weights=tuple(sorted({*selector.weights, *reached})))
    if not (has_adapters and (touched := parts.touched(tx, selector))):
        return selector
    bound, retired, retires = set(selector.builds), set(selector.adapters), policy.action == "Retire"
    for known in (builds.get(tx, name) for name in set(touched.values())):
        bound.update(build.id for build in known.kept if build.id in touched)
        latest = known.latest
        if latest.id in touched and (retires or latest.is_imported) if latest else retires:
            retired.add(known.adapter)
            bound.update(build.id for build in known.kept)
    return replace(selector, builds=tuple(sorted(bound)), adapters=tuple(sorted(retired)))


def has_any(tx: Transaction) -> bool:
    return bool(tx(_ANY).scalar())


def add(tx: Transaction, source: Source) -> None:
    tx.put(derivations, [{"parent": one, "child": source.name} for one in source.spec.derived_from], replace=False)


def descendants(tx: Transaction, names: Iterable[str]) -> set[str]:
    found, parents = set[str](), list(names)
    while parents:
        queries = (select(derivations.c.child).where(derivations.c.parent.in_(page)) for page in pages(parents))
        parents = list({child for query in queries for child in tx(query).scalars()} - found)
        found.update(parents)
    return found
