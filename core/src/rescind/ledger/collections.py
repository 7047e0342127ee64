"""Which collection of the index is each Datastore's. A rebuild makes the next generation; no name is used twice."""

from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Row, bindparam, select, update

from rescind.errors import Unavailable
from rescind.ledger import jobs, resources
from rescind.ledger.schema import collections, state
from rescind.ledger.transaction import Topic, Transaction, new_id
from rescind.resources.content import Datastore, Embedding

_CHANGED = select(collections).where(collections.c.epoch > bindparam("since"))
_GET = select(collections).where(collections.c.datastore == bindparam("datastore"))


@dataclass(frozen=True)
class Collection:
    datastore: str
    prefix: str
    generation: int
    dimensions: int
    embedding: Embedding
    switching: bool = False
    """While a rebuild compares ids for the last time, no document is committed."""

    @property
    def name(self) -> str:
        return f"{self.prefix}{self.generation}"

    def generations(self, names: list[str]) -> list["Collection"]:
        """The generations of this collection that are among the index's names, oldest first."""
        numbers = sorted(int(name.removeprefix(self.prefix)) for name in names if name.startswith(self.prefix))
        return [replace(self, generation=number) for number in numbers]


def get(tx: Transaction, datastore: str) -> Collection | None:
    row = tx(_GET, {"datastore": datastore}).first()
    return _collection(row) if row else None


def require(tx: Transaction, datastore: str) -> Collection:
    return _collection(tx(_GET, {"datastore": datastore}).one())


def changed(tx: Transaction, since: int) -> list[Collection]:
    return [_collection(row) for row in tx(_CHANGED, {"since": since})]


def planned(tx: Transaction, datastore: str, dimensions: int, embedding: Embedding) -> Collection:
    return Collection(datastore, f"{_ours(tx)}{new_id():012x}-", 1, dimensions, embedding)


def unlisted(tx: Transaction, names: list[str]) -> list[str]:
    """This installation's collections that no Datastore has, as after the ledger went back to before one was made."""
    is_preparing = jobs.is_claimed(tx, jobs.Kind.PREPARE)
    ours, known = _ours(tx), tuple(collection.prefix for collection in changed(tx, 0))
    found = [name for name in names if name.startswith(ours) and not name.startswith(known)]
    if found and is_preparing:
        raise Unavailable("A new Datastore's collection is being made.")
    return found


def _ours(tx: Transaction) -> str:
    return f"rescind-{tx(select(state.c.installation)).scalar_one()}-"


def add(tx: Transaction, new: Collection) -> None:
    row = {
        "datastore": new.datastore,
        "prefix": new.prefix,
        "generation": new.generation,
        "reserved": new.generation,
        "switching": False,
        "dimensions": new.dimensions,
        "embedding": new.embedding.plain(),
        "epoch": tx.advance(Topic.FENCE),
    }
    tx.put(collections, [row], replace=False)
    resources.touch(tx, Datastore, new.datastore)


def reserve(tx: Transaction, datastore: str, beyond: int) -> tuple[Collection, Collection]:
    """The active generation and the next. A rebuild that reserved an earlier one can no longer switch."""
    tx.lock()
    row = tx(_GET, {"datastore": datastore}).one()
    generation = max(row.reserved, beyond) + 1
    tx(update(collections).where(collections.c.datastore == datastore).values(reserved=generation, switching=False))
    return _collection(row), replace(_collection(row), generation=generation)


def end_switches(tx: Transaction) -> None:
    """Let commits through again after a worker died in the middle of a switch."""
    tx.lock()
    tx(update(collections).where(collections.c.switching).values(switching=False, reserved=collections.c.reserved + 1))


def hold_commits(tx: Transaction, new: Collection, held: bool) -> None:
    tx.lock()
    _change(tx, new, switching=held)


def switch(tx: Transaction, new: Collection) -> None:
    _change(tx, new, generation=new.generation, switching=False, epoch=tx.advance(Topic.FENCE))


def _change(tx: Transaction, new: Collection, **values: Any) -> None:
    ours = (collections.c.datastore == new.datastore, collections.c.reserved == new.generation)
    if not tx(update(collections).where(*ours).values(values)).rowcount:
        raise Unavailable(f'Datastore "{new.datastore}": a later rebuild has taken over.')


def _collection(row: Row[*tuple[Any, ...]]) -> Collection:
    embedding = Embedding.model_validate(row.embedding)
    return Collection(row.datastore, row.prefix, row.generation, row.dimensions, embedding, row.switching)
