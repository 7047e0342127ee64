"""Which Datastores have token keys, made by which weights, and which versions have all theirs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, case, delete, func, select, update

from rescind.errors import Unavailable
from rescind.ledger import catalog, fingerprints, resources
from rescind.ledger.schema import keyed, projections, state, token_stores, versions
from rescind.ledger.transaction import Topic, Transaction, new_id, pages
from rescind.provenance import Provenance
from rescind.resources import Datastore

BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Store:
    datastore: str
    collection: str
    weights: str
    dimensions: int


@dataclass(frozen=True)
class Keyed:
    """A version that has all its keys."""

    datastore: str
    provenance: Provenance
    chunks: int
    tokens: int
    epoch: int


@dataclass(frozen=True)
class Totals:
    tokens: int
    documents: int
    waiting: int
    waiting_tokens: int
    """An estimate."""


def family(tx: Transaction) -> str:
    """How the names of this installation's token collections begin."""
    return f"rescind-tokens-{tx(select(state.c.installation)).scalar_one()}-"


def new_name(tx: Transaction) -> str:
    return f"{family(tx)}{new_id():012x}"


def stores(tx: Transaction) -> dict[str, Store]:
    return {row.datastore: Store(*row) for row in tx(select(token_stores))}


def begin(tx: Transaction, datastore: str, new: Store | None) -> None:
    """Start again from nothing, or end."""
    tx.lock()
    tx(delete(keyed).where(keyed.c.datastore == datastore))
    tx(delete(token_stores).where(token_stores.c.datastore == datastore))
    tx.put(token_stores, [vars(new)] if new else [])
    _announce(tx, datastore)


def switch(tx: Transaction, old: Store, collection: str, lacking: Sequence[int]) -> None:
    _change(tx, old, collection)
    for page in pages(lacking):
        tx(delete(keyed).where(keyed.c.version.in_(page)))


def add(tx: Transaction, store: Store, made: Mapping[int, tuple[int, bytes]]) -> None:
    """Each version with its number of tokens and its sealed fingerprints, without which no quote limit could hold."""
    _change(tx, store, store.collection)
    fingerprints.add(tx, {version: sealed for version, (_, sealed) in made.items()})
    common = {"datastore": store.datastore, "epoch": tx.advance()}
    tx.put(keyed, [{"version": version, "tokens": count, **common} for version, (count, _) in made.items()])


def finished(tx: Transaction, datastore: str) -> set[int]:
    return set(tx(select(keyed.c.version).where(keyed.c.datastore == datastore)).scalars())


def listed(tx: Transaction, served_in: Sequence[str] | None = None) -> dict[int, Keyed]:
    """All, or those that are live in these Datastores."""
    chosen = [] if served_in is None else [catalog.LIVE, keyed.c.datastore.in_(served_in)]
    rows = tx(
        select(*catalog.COLUMNS, keyed.c.tokens, keyed.c.epoch).where(keyed.c.version == versions.c.id, *chosen)
    ).all()
    found = [catalog.as_version(row) for row in rows]
    return {
        one.id: Keyed(one.datastore, provenance, one.chunks, row.tokens, row.epoch)
        for row, one, provenance in zip(rows, found, catalog.provenances(tx, found), strict=True)
    }


def waiting(tx: Transaction, datastore: str) -> list[tuple[catalog.Version, Provenance]]:
    found = [catalog.as_version(row) for row in tx(select(*catalog.COLUMNS).where(*_lacking(datastore)))]
    return list(zip(found, catalog.provenances(tx, found), strict=True))


def totals(tx: Transaction, datastore: str, chunk_tokens: int) -> Totals:
    done = select(func.sum(keyed.c.tokens), func.count()).where(keyed.c.datastore == datastore)
    by_size, by_chunks = versions.c.size // BYTES_PER_TOKEN, versions.c.chunks * chunk_tokens
    left = select(func.count(), func.sum(case((by_size < by_chunks, by_size), else_=by_chunks)))
    return Totals(*(int(one or 0) for one in (*tx(done).one(), *tx(left.where(*_lacking(datastore))).one())))


def count(tx: Transaction, ids: Sequence[int]) -> int:
    query = select(func.sum(keyed.c.tokens))
    return sum(int(tx(query.where(keyed.c.version.in_(page))).scalar() or 0) for page in pages(ids))


def projection(tx: Transaction, weights: str, offered: bytes | None = None) -> bytes | None:
    """The first that was offered stands, since two machines would not compute the same."""
    if offered:
        tx.put(projections, [{"weights": weights, "matrix": offered}], replace=False)
    return tx(select(projections.c.matrix).where(projections.c.weights == weights)).scalar()


def _lacking(datastore: str) -> tuple[ColumnElement[bool], ...]:
    has_keys = select(keyed.c.version).where(keyed.c.version == versions.c.id).exists()
    return catalog.LIVE, versions.c.indexed, versions.c.datastore == datastore, versions.c.chunks > 0, ~has_keys


def _change(tx: Transaction, old: Store, collection: str) -> None:
    tx.lock()
    if not tx(update(token_stores).filter_by(collection=old.collection).values(collection=collection)).rowcount:
        raise Unavailable(f'Datastore "{old.datastore}": a later rebuild of its token keys has taken over.')
    _announce(tx, old.datastore)


def _announce(tx: Transaction, datastore: str) -> None:
    resources.touch(tx, Datastore, datastore)
    tx.announce(Topic.FENCE)
