"""One transaction, and the epoch that orders all changes."""

import secrets
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cache
from typing import Any

from sqlalchemy import (
    Connection,
    CursorResult,
    Executable,
    Float,
    FunctionElement,
    Row,
    Select,
    Table,
    Update,
    func,
    select,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles

from rescind.ledger.schema import state
from rescind.sealing import MasterKey

ID_BITS = 47
PAGE = 5000

_EPOCH = select(state.c.epoch)
_LOCK = _EPOCH.with_for_update()
_ADVANCE = update(state).values(epoch=state.c.epoch + 1).returning(state.c.epoch)


class Topic(StrEnum):
    FENCE = "fence"
    """Lease holders must catch up."""
    RESOURCES = "resources"
    """A resource needs reconciling."""
    ACKNOWLEDGED = "acknowledged"
    JOB_ADDED = "job_added"
    JOB_ENDED = "job_ended"
    STATUS = "status"

    @property
    def channel(self) -> str:
        return f"rescind_{self}"


class Clock(FunctionElement[float]):
    """Seconds on the database's own clock, which all lease holders share."""

    type, inherit_cache = Float(), True


compiles(Clock, "sqlite")(lambda *_, **__: "boottime()")
compiles(Clock, "postgresql")(lambda *_, **__: "CAST(EXTRACT(epoch FROM clock_timestamp()) AS FLOAT)")


class Transaction:
    def __init__(self, connection: Connection, master: MasterKey) -> None:
        self.connection = connection
        self.master = master
        self.announced: set[Topic] = set()
        self._advanced: int | None = None
        self._locked: int | None = None

    def __call__(self, statement: Executable, parameters: Any = None) -> CursorResult[*tuple[Any, ...]]:
        if not isinstance(statement, Select) or statement is _LOCK:
            self.begin()
        return self.connection.execute(statement, parameters)

    def lightly(self, statement: Update, parameters: Any, topic: Topic) -> Row[*tuple[Any, ...]] | None:
        """Change a row and announce it, where whoever does so would do it again if a crash lost it.

        Alone in its transaction on PostgreSQL, that takes one round trip and waits for no disk.
        """
        if self.is_sqlite or not self._driver.autocommit:
            self.announce(topic)
            return self(statement, parameters).first()
        return self.connection.execute(_alone(statement, topic), parameters).first()

    def begin(self) -> None:
        """On PostgreSQL each read sees the latest commits anyway, so BEGIN and COMMIT wait for a write or a lock."""
        if not self.is_sqlite and self._driver.autocommit:
            self._driver.autocommit = False

    @property
    def _driver(self) -> Any:
        return self.connection.connection.driver_connection

    @property
    def is_sqlite(self) -> bool:
        return self.connection.dialect.name == "sqlite"

    def epoch(self) -> int:
        return int(self(_EPOCH).scalar_one())

    def lock(self) -> int:
        """Go after every change that has begun, and before every other. Returns the epoch."""
        self._locked = self._advanced or self._locked or int(self(_LOCK).scalar_one())
        return self._locked

    def advance(self, *topics: Topic) -> int:
        """The epoch of this transaction's changes. It is one locked row, as sequences can commit out of order."""
        self._advanced = self._advanced or int(self(_ADVANCE).scalar_one())
        self.announce(*topics)
        return self._advanced

    def commit(self) -> None:
        """End the transaction early. Whatever follows is another."""
        self.connection.commit()
        self._advanced = self._locked = None

    def announce(self, *topics: Topic) -> None:
        self.announced.update(topics)

    def put(self, table: Table, rows: Sequence[dict[str, Any]], replace: bool = True) -> None:
        """Insert rows. One whose primary key is taken updates that row or, without `replace`, is dropped."""
        if rows:
            insert = sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)
            changes = {name: insert.excluded[name] for name in rows[0] if replace and not table.c[name].primary_key}
            if changes:
                self(insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes), rows)
            else:
                self(insert.on_conflict_do_nothing(), rows)


@cache
def _alone(statement: Update, topic: Topic) -> Update:
    return statement.returning(func.set_config("synchronous_commit", "off", True), func.pg_notify(topic.channel, ""))


def new_id() -> int:
    """Random, so that a restored ledger never hands out an id again and no tenant can count another's documents."""
    return secrets.randbelow((1 << ID_BITS) - 1) + 1


def pages[T](items: Sequence[T], size: int = PAGE) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
