"""Which collection of the index is each Datastore's. A rebuild makes the next generation; no name is used twice."""

from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Row, bindparam, select, update

from rescind.errors import Unavailable
from rescind.ledger import jobs, resources
from rescind.ledger.schema import collections, state
from rescind.ledger.transaction import Topic, Transaction, new_id
from rescind.resources.content import UNKNOWN_EMBEDDING, Datastore, Embedding

SPARE = "/spare"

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
    is_spare: bool = False
    """It serves nothing: it is being filled with another model's vectors, or has just been replaced."""

    @property
    def row(self) -> str:
        return self.datastore + SPARE * self.is_spare

    @property
    def name(self) -> str:
        return f"{self.prefix}{self.generation}"

    @property
    def family(self) -> str:
        """How the names of all the Datastore's collections begin, whichever model made their vectors."""
        return self.prefix.removesuffix("-").partition(".")[0]

    def generations(self, names: list[str]) -> list[Collection]:
        """The generations of this collection that are among the index's names, oldest first."""
        numbers = sorted(int(name.removeprefix(self.prefix)) for name in names if name.startswith(self.prefix))
        return [replace(self, generation=number) for number in numbers]


def get(tx: Transaction, datastore: str) -> Collection | None:
    row = tx(_GET, {"datastore": datastore}).first()
    return _collection(row) if row else None


def require(tx: Transaction, datastore: str) -> Collection:
    return _collection(tx(_GET, {"datastore": datastore}).one())


def spare(tx: Transaction, datastore: str) -> Collection | None:
    return get(tx, datastore + SPARE)


def changed(tx: Transaction, since: int, spares_too: bool = False) -> list[Collection]:
    return [one for one in map(_collection, tx(_CHANGED, {"since": since})) if spares_too or not one.is_spare]


def planned(tx: Transaction, datastore: str, dimensions: int, embedding: Embedding) -> Collection:
    return Collection(datastore, f"{_ours(tx)}{new_id():012x}-", 1, dimensions, embedding)


def unlisted(tx: Transaction, names: list[str]) -> list[str]:
    """This installation's collections that no Datastore has, as after the ledger went back to before one was made."""
    is_preparing = jobs.is_claimed(tx, jobs.Kind.PREPARE)
    ours, known = _ours(tx), tuple(collection.family for collection in changed(tx, 0))
    found = [name for name in names if name.startswith(ours) and not name.startswith(known)]
    if found and is_preparing:
        raise Unavailable("A new Datastore's collection is being made.")
    return found


def _ours(tx: Transaction) -> str:
    return f"rescind-{tx(select(state.c.installation)).scalar_one()}-"


def add(tx: Transaction, new: Collection) -> None:
    _put(tx, new, overwrite=False)


def new_spare(tx: Transaction, datastore: str, dimensions: int, embedding: Embedding) -> Collection:
    prefix = f"{require(tx, datastore).family}.{new_id():012x}-"
    _put(tx, new := Collection(datastore, prefix, 1, dimensions, embedding, is_spare=True))
    return new


def adopt(tx: Transaction, lost: Collection, name: str, dimensions: int) -> None:
    """Go on from another of the family. Unless that is the spare, its model is unknown, so it is embedded again."""
    tx.lock()
    if require(tx, lost.datastore).name != lost.name:
        raise _taken_over(lost)
    prefix, generation = name[: name.rindex("-") + 1], int(name.rpartition("-")[2])
    known = spare(tx, lost.datastore)
    embedding = known.embedding if known and known.prefix == prefix else UNKNOWN_EMBEDDING
    _put(tx, replace(lost, is_spare=True))
    _put(tx, Collection(lost.datastore, prefix, generation, dimensions, embedding))
    follow_spec(tx, lost.datastore)


def follow_spec(tx: Transaction, datastore: str) -> None:
    """Have the collection made anew if the Datastore wants another model, and the spare dropped if it does not."""
    wanted = resources.find(tx, Datastore, datastore)
    if spare(tx, datastore) or (wanted and wanted.spec.embedding != require(tx, datastore).embedding):
        jobs.add(tx, jobs.Kind.REEMBED, datastore)


def swap(tx: Transaction, reserved: Collection, filled: Collection) -> None:
    tx.lock()
    _change(tx, reserved, switching=False)
    _change(tx, filled, switching=False)
    _put(tx, replace(require(tx, reserved.datastore), is_spare=True))
    _put(tx, replace(filled, is_spare=False))


def _put(tx: Transaction, new: Collection, overwrite: bool = True) -> None:
    row = {
        "datastore": new.row,
        "prefix": new.prefix,
        "generation": new.generation,
        "reserved": new.generation,
        "switching": False,
        "dimensions": new.dimensions,
        "embedding": new.embedding.plain(),
        "epoch": tx.advance(Topic.FENCE),
    }
    tx.put(collections, [row], overwrite)
    resources.touch(tx, Datastore, new.datastore)


def reserve(tx: Transaction, of: Collection, beyond: int) -> tuple[Collection, Collection]:
    """The present generation and the next. A rebuild that reserved an earlier one can no longer switch."""
    tx.lock()
    row = tx(_GET, {"datastore": of.row}).one()
    if row.prefix != of.prefix:
        raise _taken_over(of)
    generation = max(row.reserved, beyond) + 1
    tx(update(collections).where(collections.c.datastore == of.row).values(reserved=generation, switching=False))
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
    ours = (collections.c.datastore == new.row, collections.c.prefix == new.prefix)
    if not tx(update(collections).where(*ours, collections.c.reserved == new.generation).values(values)).rowcount:
        raise _taken_over(new)


def _taken_over(collection: Collection) -> Unavailable:
    return Unavailable(f'Datastore "{collection.datastore}": a later rebuild has taken over.')


def _collection(row: Row[*tuple[Any, ...]]) -> Collection:
    datastore, embedding = row.datastore.removesuffix(SPARE), Embedding.model_validate(row.embedding)
    is_spare = datastore != row.datastore
    return Collection(datastore, row.prefix, row.generation, row.dimensions, embedding, row.switching, is_spare)
