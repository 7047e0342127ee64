"""Kubernetes events for changes of condition. They repeat a condition's message, which never holds content."""

import asyncio
import logging
from contextlib import suppress
from typing import NoReturn

from rescind.errors import describe
from rescind.ledger.mirrors import Key
from rescind.resources import API_VERSION, conditions
from rescind.values import now
from rescind_operator.cluster.api import EVENT, MANAGER, Kubernetes, Object
from rescind_operator.cluster.objects import Seen

MOST_WAITING = 1000
PAUSE_SECONDS = 0.05
"""Events go one at a time and unhurried, so that they never hold up a status."""
WARNINGS = (conditions.OVERDUE, conditions.STALLED)
ON_THE_WAY = (conditions.STARTING, "Fencing", "Grace", "SharingRebuild", "Draining", "Erasing", "Withdrawn")

logger = logging.getLogger(__name__)


class Events:
    def __init__(self, kubernetes: Kubernetes) -> None:
        self._kubernetes = kubernetes
        self._waiting: asyncio.Queue[Object] = asyncio.Queue(MOST_WAITING)

    def note(self, key: Key, before: Seen, status: Object) -> None:
        known = {(one["type"], one["status"], one["reason"]) for one in before.status.get("conditions", ())}
        is_stalled = any(one["type"] == conditions.STALLED for one in status["conditions"])
        about = {"apiVersion": API_VERSION, "kind": key[0], "name": key[1], "uid": before.mirror.uid}
        for one in status["conditions"]:
            kind, holds, reason = one["type"], one["status"] == "True", one["reason"]
            is_waiting = (
                kind == conditions.READY and not is_stalled and reason not in ("Acknowledged", "Erased", "NothingFound")
            )
            if (kind, one["status"], reason) not in known and (holds or is_waiting):
                is_warning = reason not in ON_THE_WAY and (kind in WARNINGS or not holds)
                self.add(about, kind if holds and kind != conditions.STALLED else reason, one["message"], is_warning)

    def add(self, about: Object, reason: str, message: str, is_warning: bool) -> None:
        moment = now().isoformat()
        event = {
            "metadata": {"generateName": f"{about['name']}-"},
            "involvedObject": {**about, "namespace": self._kubernetes.namespace},
            "type": "Warning" if is_warning else "Normal",
            "reason": reason,
            "message": message[:1024] or f"{reason}.",
            "source": {"component": MANAGER},
            "firstTimestamp": moment,
            "lastTimestamp": moment,
            "count": 1,
        }
        with suppress(asyncio.QueueFull):
            self._waiting.put_nowait(event)

    async def keep_sending(self) -> NoReturn:
        while True:
            event = await self._waiting.get()
            await asyncio.sleep(PAUSE_SECONDS)
            try:
                await self._kubernetes.create(EVENT, event)
            except Exception as error:
                logger.warning("An event was dropped: %s", describe(error))
