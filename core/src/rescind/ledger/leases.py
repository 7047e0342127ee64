"""One lease for each process that touches content, with the epochs that it has acknowledged."""

from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import JSON, Text, bindparam, case, cast, delete, select, update

from rescind.errors import Unavailable
from rescind.ledger import changes, writing
from rescind.ledger.schema import leases, resources
from rescind.ledger.transaction import Clock, Topic, Transaction
from rescind.processes import Processes
from rescind.resources.revocation import Revocation, RevocationStatus
from rescind.values import Value

WENT_BACK = "ledger_went_back"

_CHANGE = update(leases).where(leases.c.id == bindparam("holder"))
_ACKNOWLEDGE = _CHANGE.values(acknowledged=bindparam("epoch")).returning(leases.c.id)
_RENEW = _CHANGE.values(expires=Clock() + bindparam("seconds"))
_BEHIND = select(leases.c.role).where(leases.c.acknowledged < bindparam("of_epoch"), leases.c.expires > Clock())
_UNTOUCHED = (resources.c.epoch == bindparam("of_epoch")) & (cast(resources.c.status, Text) == "{}")
_FIRST_STATUS = (
    update(resources)
    .where(resources.c.kind == Revocation.__name__, resources.c.name == bindparam("of_name"), ~_BEHIND.exists())
    .values(status=case((_UNTOUCHED, bindparam("first", type_=JSON)), else_=resources.c.status))
    .returning(resources.c.status)
)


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
    again = {"acknowledged": known} if known else {}  # a crash of the database may have lost it
    if not tx(_RENEW, {"holder": holder, "seconds": seconds, **again}).rowcount:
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
    tx.lightly(_ACKNOWLEDGE, {"holder": holder, "epoch": epoch}, Topic.ACKNOWLEDGED)


def report_wipe(tx: Transaction, holder: str, epoch: int, wipe: Wipe | None) -> None:
    tx(_CHANGE, {"holder": holder, "wiped": epoch, "wipe": wipe.plain() if wipe else None})
    tx.announce(Topic.ACKNOWLEDGED)


def behind(tx: Transaction, epoch: int) -> list[str]:
    """The roles of the processes that may still release what this epoch forbids."""
    return list(tx(_BEHIND, {"of_epoch": epoch}).scalars())


def first_status(tx: Transaction, revocation: Revocation, epoch: int) -> RevocationStatus | None:
    """None while any process is behind this epoch. After that, the stored status: the given one, if it came first."""
    given = {"of_name": revocation.name, "of_epoch": epoch, "first": revocation.status.plain()}
    row = tx.lightly(_FIRST_STATUS, given, Topic.STATUS)
    return RevocationStatus.model_validate(row.status) if row else None


def listed(tx: Transaction) -> list[Lease]:
    return [
        Lease(
            Holder(row.id, row.role, _processes(row.processes)),
            row.expired,
            row.acknowledged,
            row.wiped,
            Wipe.model_validate(row.wipe) if row.wipe else None,
        )
        for row in tx(select(leases, (leases.c.expires <= Clock()).label("expired")))
    ]


def end(tx: Transaction, holder: str) -> None:
    """Only for a holder that has wiped itself and stopped, or that is proved gone."""
    writing.abandon_all(tx, holder)
    tx(delete(leases).where(leases.c.id == holder))
    tx.announce(Topic.ACKNOWLEDGED, Topic.JOB_ADDED)


def _processes(stored: dict[str, Any]) -> Processes:
    return Processes(stored["space"], tuple((pid, tick) for pid, tick in stored["members"]), stored.get("pod"))
