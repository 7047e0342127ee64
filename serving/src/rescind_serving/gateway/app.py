"""The routes, and the one place where errors become responses."""

import logging
from collections.abc import Awaitable, Callable

from starlette.requests import ClientDisconnect
from starlette.routing import compile_path
from starlette.types import Receive, Scope, Send

from rescind.errors import Invalid, NotFound, RescindError, describe, presentable
from rescind_serving.gateway import chat, documents, receipts, resources
from rescind_serving.gateway.exchange import Exchange
from rescind_serving.gateway.services import Services

Route = Callable[[Exchange], Awaitable[None]]

ROUTES: dict[str, dict[str, Route]] = {
    "/v1/chat/completions": {"POST": chat.complete},
    "/v1/models": {"GET": chat.models},
    "/v1/models/{name:path}": {"GET": chat.model},
    "/rescind/v1/search": {"POST": documents.search},
    "/rescind/v1/resources": {"POST": resources.apply},
    "/rescind/v1/resources/{kind}": {"GET": resources.listed},
    "/rescind/v1/resources/{kind}/{name}": {"GET": resources.get, "DELETE": resources.delete},
    "/rescind/v1/revocations/preview": {"POST": resources.preview},
    "/rescind/v1/revocations/{name}/withdrawal": {"POST": resources.withdraw},
    "/rescind/v1/digests": {"POST": resources.digests},
    "/rescind/v1/keys": {"POST": resources.create_key},
    "/rescind/v1/keys/{which}/rotation": {"POST": receipts.rotate},
    "/rescind/v1/sources/{name}/documents": {"POST": documents.ingest},
    "/rescind/v1/documents": {"GET": documents.listed},
    "/rescind/v1/find": {"POST": documents.find},
    "/rescind/v1/erased": {"GET": documents.erased},
    "/rescind/v1/receipts/{name}": {"GET": receipts.get},
    "/rescind/v1/receipts/{name}/probes": {"POST": receipts.probe},
    "/rescind/v1/log": {"GET": receipts.log},
    "/readyz": {"GET": resources.ready},
}
PATTERNS = [(compile_path(path)[0], methods) for path, methods in ROUTES.items()]

logger = logging.getLogger(__name__)


class Gateway:
    def __init__(self, services: Services) -> None:
        self.services = services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """No exception leaves here: Ray would write it to its logs, and with it perhaps the prompt."""
        if scope["type"] != "http":
            return
        exchange = Exchange(self.services, scope, receive, send)
        try:
            await _route(scope)(exchange)
        except ClientDisconnect:
            return
        except Exception as error:
            if not isinstance(error, RescindError):
                logger.error("A request failed: %s", describe(error))
            await exchange.fail(presentable(error))


def _route(scope: Scope) -> Route:
    for pattern, methods in PATTERNS:
        if match := pattern.match(scope["path"]):
            if scope["method"] not in methods:
                raise Invalid(f"This address takes {' and '.join(methods)} only.", "method_not_allowed")
            scope["path_params"] = match.groupdict()
            return methods[scope["method"]]
    raise NotFound("There is no such address. OpenAI clients need a base URL that ends in /v1.")
