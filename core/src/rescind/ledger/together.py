"""A ledger on which operations that come at once share one transaction, and so one commit and one epoch."""

from collections.abc import Callable
from typing import Any, Concatenate, cast

from rescind.batches import Batches
from rescind.errors import Unavailable
from rescind.ledger.access import Bell, Ledger
from rescind.ledger.transaction import Topic, Transaction

Call = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]

MOST_OPERATIONS = 64
"""Few enough that no lease waits long for the epoch's lock."""


class Together:
    """Only for operations that never commit early, and that are safe to run again after a rollback."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._batches: Batches[Call, Any] = Batches(self._run_all, MOST_OPERATIONS)

    async def run[**P, T](
        self, operation: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return cast(T, await self._batches((operation, args, kwargs)))

    def bell(self, topic: Topic) -> Bell:
        return self._ledger.bell(topic)

    async def aclose(self) -> None:
        await self._ledger.aclose()

    async def _run_all(self, calls: list[Call]) -> list[Any]:
        try:
            return await self._ledger.run(_each, calls)
        except Exception as error:
            if len(calls) == 1 or isinstance(error, Unavailable):
                return [error] * len(calls)
        half = len(calls) // 2  # one operation's error is no other's
        return [*await self._run_all(calls[:half]), *await self._run_all(calls[half:])]


def _each(tx: Transaction, calls: list[Call]) -> list[Any]:
    if len(calls) > 1:
        tx.lock()  # first, as every writer takes it before any other row
    return [operation(tx, *args, **kwargs) for operation, args, kwargs in calls]
