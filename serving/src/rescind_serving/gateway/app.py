"""The routes, and the one place where errors become responses."""

import logging
from collections.abc import Awaitable, Callable

from starlette.requests import ClientDisconnect
from starlette.routing import compile_path
from starlette.types import Receive, Send
from starlette.types import Scope as Connection

from rescind.errors import Invalid, NotFound, RescindError, describe, presentable
from rescind.ledger.api_keys import Scope
from rescind_serving.gateway import audits, documents, exports, guards, keys, receipts, resources, scores
from rescind_serving.gateway.exchange import Exchange
from rescind_serving.gateway.openai import chat, completions, embeddings, files, models, responses, store_files, stores
from rescind_serving.gateway.services import Services

Route = Callable[[Exchange], Awaitable[None]]

STORE = "/v1/vector_stores/{store}"
ROUTES: dict[Scope | None, dict[str, Route]] = {
    None: {
        "GET /v1/models": models.listed,
        "GET /v1/models/{name:path}": models.get,
        "GET /rescind/v1/erased": documents.erased,
    },
    "chat": {
        "POST /v1/chat/completions": chat.complete,
        "POST /v1/completions": completions.complete,
        "POST /v1/responses": responses.create,
    },
    "search": {"POST /rescind/v1/search": documents.search, f"POST {STORE}/search": stores.search},
    "embeddings": {"POST /v1/embeddings": embeddings.create},
    "files": {
        "POST /v1/files": files.create,
        "GET /v1/files": files.listed,
        "GET /v1/files/{file}": files.get,
        "DELETE /v1/files/{file}": files.delete,
        "GET /v1/files/{file}/content": files.content,
        "GET /v1/files/{file}/receipt": files.receipt,
        "POST /v1/vector_stores": stores.create,
        "GET /v1/vector_stores": stores.listed,
        f"GET {STORE}": stores.get,
        f"POST {STORE}": stores.update,
        f"DELETE {STORE}": stores.delete,
        f"POST {STORE}/files": store_files.create,
        f"GET {STORE}/files": store_files.listed,
        f"GET {STORE}/files/{{file}}": store_files.get,
        f"POST {STORE}/files/{{file}}": store_files.update,
        f"DELETE {STORE}/files/{{file}}": store_files.delete,
        f"GET {STORE}/files/{{file}}/content": store_files.content,
        f"POST {STORE}/file_batches": store_files.create_batch,
        f"GET {STORE}/file_batches/{{batch}}": store_files.get_batch,
        f"GET {STORE}/file_batches/{{batch}}/files": store_files.listed_in_batch,
    },
    "ingest": {
        "POST /rescind/v1/sources/{name}/documents": documents.ingest,
        "POST /rescind/v1/sources/{name}/estimate": documents.estimate,
        "POST /rescind/v1/sources/{name}/sync": documents.sync,
        "GET /rescind/v1/sources/{name}/sync": documents.synced,
    },
    "admin": {
        "POST /rescind/v1/resources": resources.apply,
        "GET /rescind/v1/resources/{kind}": resources.listed,
        "GET /rescind/v1/resources/{kind}/{name}": resources.get,
        "DELETE /rescind/v1/resources/{kind}/{name}": resources.delete,
        "POST /rescind/v1/revocations/preview": resources.preview,
        "POST /rescind/v1/revocations/{name}/withdrawal": resources.withdraw,
        "POST /rescind/v1/digests": resources.digests,
        "POST /rescind/v1/keys": keys.create,
        "GET /rescind/v1/keys": keys.listed,
        "DELETE /rescind/v1/keys/{id}": keys.withdraw,
        "POST /rescind/v1/keys/signing/rotation": receipts.rotate_signing,
        "POST /rescind/v1/keys/master/rotation": receipts.rotate_master,
        "POST /rescind/v1/keys/{id}/rotation": keys.rotate,
        "GET /rescind/v1/documents": documents.listed,
        "POST /rescind/v1/tags": documents.tag,
        "POST /rescind/v1/find": documents.find,
        "POST /rescind/v1/models/{name}/guards/check": guards.check,
        "POST /rescind/v1/models/{name}/scores": scores.score,
        "GET /rescind/v1/guards/counts": guards.counts,
        "POST /rescind/v1/exports": exports.begin,
        "GET /rescind/v1/exports": exports.listed,
        "POST /rescind/v1/exports/{id}/parts": exports.next_part,
        "GET /rescind/v1/audits/{name}/report": audits.report,
        "GET /rescind/v1/audits/{name}/findings": audits.found,
        "GET /rescind/v1/audits/{name}/sample": audits.sample,
        "POST /rescind/v1/audits/{name}/labels": audits.label,
        "GET /rescind/v1/receipts/{name}": receipts.get,
        "POST /rescind/v1/receipts/{name}/probes": receipts.probe,
        "GET /rescind/v1/log": receipts.log,
    },
}
"""By the scope that a key needs for them. Any key will do for those under None."""
PATTERNS = [
    (compile_path(path)[0], method, scope, route)
    for scope, routes in ROUTES.items()
    for (method, path), route in zip(map(str.split, routes), routes.values(), strict=True)
]

logger = logging.getLogger(__name__)


class Gateway:
    def __init__(self, services: Services) -> None:
        self.services = services

    async def __call__(self, connection: Connection, receive: Receive, send: Send) -> None:
        """No exception leaves here: Ray would write it to its logs, and with it perhaps the prompt."""
        if connection["type"] != "http":
            return
        exchange = Exchange(self.services, connection, receive, send)
        try:
            if connection["path"] == "/readyz":
                return await resources.ready(exchange)
            scope, route = _route(connection)
            async with exchange.admitted(scope):
                await route(exchange)
        except ClientDisconnect:
            return
        except Exception as error:
            if not isinstance(error, RescindError):
                logger.error("A request failed: %s", describe(error))
            await exchange.fail(presentable(error))


def _route(connection: Connection) -> tuple[Scope | None, Route]:
    methods = []
    for pattern, method, scope, route in PATTERNS:
        if match := pattern.match(connection["path"]):
            if method == connection["method"]:
                connection["path_params"] = match.groupdict()
                return scope, route
            methods.append(method)
    if methods:
        raise Invalid(f"This address takes {' and '.join(dict.fromkeys(methods))} only.", "method_not_allowed")
    if connection["path"].startswith("/v1/"):
        raise NotFound("Rescind does not support this call of OpenAI's API. It stores no responses or conversations.")
    raise NotFound("There is no such address. OpenAI clients need a base URL that ends in /v1.")
