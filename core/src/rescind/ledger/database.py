"""The ledger in a process that holds its own database connections."""

import asyncio
import logging
import secrets
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Concatenate, Self

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Engine, StaticPool, create_engine, event, func, insert, inspect, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, InternalError, OperationalError

from rescind.errors import Invalid, Unavailable, describe
from rescind.ledger import copying, rings
from rescind.ledger.access import Bell
from rescind.ledger.schema import state
from rescind.ledger.transaction import Topic, Transaction
from rescind.sealing import MasterKey
from rescind.settings import Settings

CONNECTIONS = 4
MIGRATION_LOCK = 0x7265736369

logger = logging.getLogger(__name__)


class Database:
    def __init__(self, settings: Settings) -> None:
        self.master = MasterKey(settings.master_key_file)
        self.engine = _postgres(settings) if settings.ledger_url else _sqlite(settings.ledger_file)
        self._is_shared = settings.ledger_url is not None
        self._threads = ThreadPoolExecutor(CONNECTIONS if self._is_shared else 1, "ledger")
        self._bells: dict[Topic, Bell] = defaultdict(Bell)
        self._listeners: list[asyncio.Task[None]] = []

    async def prepare(self) -> Self:
        """Create or migrate the tables, and check that the master key is theirs."""
        try:
            await self.run(_prepare)
        except DBAPIError as error:
            raise Invalid(f"The ledger cannot be opened: {_cause(error)}.") from None
        if not self._is_shared:
            await self.run(rings.scrub)  # a crash may have come between an erasure's commit and its checkpoint
        return self

    async def run[**P, T](
        self, operation: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        loop = asyncio.get_running_loop()

        def transact() -> T:
            with self.engine.connect() as connection:
                if self._is_shared:
                    connection.connection.driver_connection.autocommit = True  # type: ignore[union-attr]
                tx = Transaction(connection, self.master)
                result = operation(tx, *args, **kwargs)
                if self._is_shared and tx.announced:
                    notices = "".join(f"NOTIFY {topic.channel}; " for topic in tx.announced)
                    connection.exec_driver_sql(f"{notices}COMMIT")  # in one round trip
                connection.commit()
            if not self._is_shared:
                for topic in tx.announced:
                    loop.call_soon_threadsafe(self._bells[topic].ring)
            return result

        try:
            return await loop.run_in_executor(self._threads, transact)
        except (OperationalError, InterfaceError, InternalError) as error:
            raise Unavailable(f"The ledger cannot be used: {_cause(error)}") from None

    def bell(self, topic: Topic) -> Bell:
        if self._is_shared and topic not in self._bells:
            for listener in self._listeners:
                listener.cancel()
            self._listeners.append(asyncio.create_task(self._listen([*self._bells, topic])))
        return self._bells[topic]

    async def aclose(self) -> None:
        for listener in self._listeners:
            listener.cancel()
        await asyncio.gather(*self._listeners, return_exceptions=True)
        await asyncio.to_thread(self._threads.shutdown)
        self.engine.dispose()

    async def _listen(self, topics: list[Topic]) -> None:
        """On one connection: PostgreSQL wakes every one that listens for each notice, whatever its channel."""
        import psycopg

        bells = {topic.channel: self._bells[topic] for topic in topics}
        _, address = self.engine.dialect.create_connect_args(self.engine.url)
        address.pop("context", None)
        while True:
            try:
                async with await psycopg.AsyncConnection.connect(**address, autocommit=True) as connection:
                    await connection.execute("".join(f"LISTEN {channel}; " for channel in bells))
                    for bell in bells.values():
                        bell.ring()  # for whatever happened while nobody listened
                    async for notice in connection.notifies():
                        bells[notice.channel].ring()
            except psycopg.Error as error:
                logger.warning("Polling the ledger until it can be heard again: %s", describe(error))
                await asyncio.sleep(1)


def _cause(error: DBAPIError) -> str:
    """The database's first line. The rest, and SQLAlchemy's own message, can quote values."""
    return str(error.orig).partition("\n")[0]


def _sqlite(path: Path) -> Engine:
    path.touch(0o600)
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        poolclass=StaticPool,
        hide_parameters=True,
        connect_args={"check_same_thread": False, "isolation_level": None},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, record: Any) -> None:
        connection.create_function("boottime", 0, lambda: time.clock_gettime(time.CLOCK_BOOTTIME))
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", "temp_store=MEMORY"):
            connection.execute(f"PRAGMA {pragma}")
        # Closing any descriptor of this file would drop SQLite's locks on it, so probes share one that stays open.
        record.info["file"] = path.open("rb")

    event.listen(engine, "close", lambda _, record: record.info["file"].close())
    event.listen(engine, "begin", lambda connection: connection.connection.execute("BEGIN"))
    return engine


def _postgres(settings: Settings) -> Engine:
    try:
        url = make_url(settings.ledger_url or "")
    except ArgumentError, ValueError:
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise Invalid("RESCIND_LEDGER_URL must have the form postgresql://user:password@host/database.")
    # A frozen process must lose the epoch's lock well before anyone's lease runs out.
    patience = int(settings.lease_seconds * 1000)
    options = f"{url.query.get('options', '')} -c idle_in_transaction_session_timeout={patience // 3}"
    return create_engine(
        url.set(drivername="postgresql+psycopg").update_query_dict(
            {"options": options.strip(), "connect_timeout": "5", "tcp_user_timeout": str(patience)}
        ),
        pool_size=CONNECTIONS,
        pool_use_lifo=True,
        hide_parameters=True,
    )


def migrate(tx: Transaction) -> None:
    if not tx.is_sqlite:
        tx.begin()
        tx(select(func.set_config("idle_in_transaction_session_timeout", "60s", True)))
        tx(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
    config = Config(attributes={"connection": tx.connection})
    config.set_main_option("script_location", "rescind.ledger:migrations")
    try:
        command.upgrade(config, "head")
    except CommandError:
        raise Invalid("The ledger was written by a newer Rescind. Upgrade this one.") from None


def is_new(tx: Transaction) -> bool:
    return not inspect(tx.connection).has_table(state.name) or copying.is_empty(tx)


def _prepare(tx: Transaction) -> None:
    migrate(tx)
    if copying.is_empty(tx):
        if not tx.master.path.exists():
            tx.master.add()
        tx(insert(state).values(installation=secrets.token_hex(8), epoch=1, journal_length=0, journal_head=""))
        for purpose in (rings.DIGESTS, rings.SIGNING):
            rings.add(tx, purpose)
    rings.key(tx, rings.DIGESTS)
