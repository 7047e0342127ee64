"""One lease for each process that touches content, with the epochs that it has acknowledged."""

from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import bindparam, delete, select, update

from rescind.errors import Unavailable
from rescind.ledger import changes, writing
from rescind.ledger.schema import leases
from rescind.ledger.transaction import Topic, Transaction
from rescind.processes import Processes
from rescind.values import Value

WENT_BACK = "ledger_went_back"

_CHANGE = update(leases).where(leases.c.id == bindparam("holder"))


class Wipe(Value):
    """What an engine saw when it zeroed its attention cache."""

    cache_bytes: int
    control_found: bool
    """The check saw a value that was planted just before."""
    clean: bool


@dataclass(frozen=True)
class Holder:
    id: str
    role: str
    processes: Processes


@dataclass(frozen=True)
class Lease:
    holder: Holder
    expired: bool
    acknowledged: int
    wiped: int
    wipe: Wipe | None


def join(tx: Transaction, holder: Holder, seconds: float, is_new: bool) -> changes.Changes:
    """A new process has nothing to stop or to wipe. One that comes back must say so again."""
    done = tx.lock() if is_new else 0
    row = {"id": holder.id, "role": holder.role, "processes": asdict(holder.processes), "expires": 0, "wipe": None}
    tx.put(leases, [{**row, "acknowledged": done, "wiped": done}])
    return renew(tx, holder.id, seconds, 0)


def renew(tx: Transaction, holder: str, seconds: float, known: int) -> changes.Changes:
    """Under the epoch's lock, so that a lease never runs on past a tombstone that its holder was not given."""
    tx.lock()
    if not tx(update(leases).where(leases.c.id == holder).values(expires=tx.clock + seconds)).rowcount:
        raise _went_back()
    return news(tx, known)


def news(tx: Transaction, known: int) -> changes.Changes:
    found = changes.since(tx, known)
    if found.epoch < known:
        raise _went_back()
    return found


def _went_back() -> Unavailable:
    return Unavailable("The ledger has gone back in time.", WENT_BACK)


def acknowledge(tx: Transaction, holder: str, epoch: int) -> None:
    tx(_CHANGE, {"holder": holder, "acknowledged": epoch})
    tx.announce(Topic.ACKNOWLEDGED)


def report_wipe(tx: Transaction, holder: str, epoch: int, wipe: Wipe | None) -> None:
    tx(_CHANGE, {"holder": holder, "wiped": epoch, "wipe": wipe.plain() if wipe else None})
    tx.announce(Topic.ACKNOWLEDGED)


def behind(tx: Transaction, epoch: int) -> list[str]:
    """The roles of the processes that may still release what this epoch forbids."""
    return list(tx(select(leases.c.role).where(leases.c.acknowledged < epoch, leases.c.expires > tx.clock)).scalars())


def listed(tx: Transaction) -> list[Lease]:
    return [
        Lease(
            Holder(row.id, row.role, _processes(row.processes)),
            row.expired,
            row.acknowledged,
            row.wiped,
            Wipe.model_validate(row.wipe) if row.wipe else None,
        )
        for row in tx(select(leases, (leases.c.expires <= tx.clock).label("expired")))
    ]


def end(tx: Transaction, holder: str) -> None:
    """Only for a holder that has wiped itself and stopped, or that is proved gone."""
    writing.abandon_all(tx, holder)
    tx(delete(leases).where(leases.c.id == holder))
    tx.announce(Topic.ACKNOWLEDGED, Topic.JOB_ADDED)


def _processes(stored: dict[str, Any]) -> Processes:
    return Processes(stored["space"], tuple((pid, tick) for pid, tick in stored["members"]), stored.get("pod"))
