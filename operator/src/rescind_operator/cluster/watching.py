"""kopf, as a source of events and no more: no finalizer, no annotation, no peering and no handler that can fail."""

import asyncio
import logging
from typing import Any

import kopf

from rescind_operator.cluster.api import PAGE, SECRET, Kubernetes
from rescind_operator.cluster.objects import FOLLOWED, PLAIN_SECRETS, Objects

WATCH_SECONDS = 4
"""The server ends each watch after this long. So one that stays silent for longer is dead, and is opened anew."""


async def watch(kubernetes: Kubernetes, objects: Objects, stop: asyncio.Event) -> None:
    logging.getLogger("kopf").setLevel(logging.WARNING)  # below that it prints objects, and with them subject ids
    registry, settings = kopf.OperatorRegistry(), kopf.OperatorSettings()
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.watching.server_timeout = WATCH_SECONDS
    settings.watching.inactivity_timeout = WATCH_SECONDS + 1
    settings.watching.chunk_size = PAGE
    settings.watching.field_selectors[SECRET.api_version, SECRET.plural] = PLAIN_SECRETS
    settings.queueing.idle_timeout = 0.1
    settings.networking.request_timeout = 2 * WATCH_SECONDS

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.ConnectionInfo:
        return kopf.ConnectionInfo(**await kubernetes.credentials())

    async def heard(event: kopf.RawEvent, resource: kopf.Resource, **_: Any) -> None:
        objects.hear(str(resource.kind), event["object"], is_deleted=event["type"] == "DELETED")

    for kind in FOLLOWED.values():
        kopf.on.event(kind.api_version, kind.plural, id=kind.plural, registry=registry)(heard)
    await kopf.operator(
        registry=registry, settings=settings, namespaces=[kubernetes.namespace], standalone=True, stop_flag=stop
    )
