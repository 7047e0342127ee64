"""One request and its response: who asks, what they sent, and the only functions that write to the client."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from rescind import limits
from rescind.errors import Forbidden, Invalid, RescindError, TooLarge, Unauthenticated
from rescind.fence import Hold
from rescind.ledger import api_keys
from rescind.provenance import Provenance
from rescind.resources import Tenant
from rescind.values import problems
from rescind_serving.gateway.services import Services

B = TypeVar("B", bound=BaseModel)

TENANT_HEADER = "Rescind-Tenant"
Headers = dict[str, str]


class Exchange:
    def __init__(self, services: Services, scope: Scope, receive: Receive, send: Send) -> None:
        self.services, self.request = services, Request(scope, receive)
        self._send, self._has_started, self._has_ended = send, False, False

    async def key(self) -> api_keys.ApiKey:
        await self.services.fence.current()
        scheme, _, secret = self.request.headers.get("authorization", "").partition(" ")
        key = self.services.fence.view.key(api_keys.digest(secret.strip())) if scheme.lower() == "bearer" else None
        if key is None:
            raise Unauthenticated("The API key is missing or unknown. `rescind key create TENANT` makes one.")
        if key.tenant is not None:
            self._check_served(key.tenant)
        return key

    async def administrator(self) -> None:
        if (await self.key()).tenant is not None:
            raise Forbidden("This needs an administrator's key. `rescind key create --admin` makes one.")

    async def tenant(self) -> str:
        """The key's own tenant, or the one that an administrator acts for."""
        own, named = (await self.key()).tenant, self.request.headers.get(TENANT_HEADER)
        if own is not None:
            if named not in (None, own):
                raise Forbidden(f'This key belongs to Tenant "{own}", and can act for no other.')
            return own
        if named is None:
            raise Invalid(f"An administrator's key acts for a Tenant: pass --tenant, or the header {TENANT_HEADER}.")
        self._check_served(self.services.fence.view.require(Tenant, named).name)
        return named

    @asynccontextmanager
    async def while_connected(self) -> AsyncIterator[None]:
        """Ends the work inside when the client goes away. The body must have been read."""

        async def watch() -> None:
            while (await self.request.receive())["type"] != "http.disconnect":
                pass
            if not self._has_ended:
                scope.reschedule(0)

        try:
            async with asyncio.timeout(None) as scope:
                watching = asyncio.create_task(watch())
                try:
                    yield
                finally:
                    watching.cancel()
        except TimeoutError:
            if scope.expired():
                raise ClientDisconnect from None
            raise

    def path(self, name: str) -> str:
        return str(self.request.path_params[name])

    def query(self, model: type[B]) -> B:
        try:
            return model.model_validate(dict(self.request.query_params))
        except ValidationError as error:
            raise Invalid(f"The query string is not valid: {problems(error)}.") from None

    async def body(self, model: type[B], limit: int = limits.REQUEST_BYTES) -> B:
        too_large = TooLarge(f"The request is larger than the limit of {limit // limits.MIB} MiB. Send less at a time.")
        if int(self.request.headers.get("content-length", 0)) > limit:
            raise too_large
        data = bytearray()
        async for part in self.request.stream():
            data += part
            if len(data) > limit:
                raise too_large
        try:
            return model.model_validate_json(data)
        except ValidationError as error:
            raise Invalid(f"The request is not valid: {problems(error)}.") from None

    async def reply(
        self, value: Any, hold: Hold | None = None, status: int = 200, headers: Headers | None = None
    ) -> None:
        """Anything drawn from content comes with its hold."""
        body = value if isinstance(value, bytes) else json.dumps(value).encode()
        if hold:
            await hold.cleared()
        await self._start(
            status, {"content-type": "application/json", "content-length": str(len(body)), **(headers or {})}
        )
        await self._write(body, True, hold)

    async def events(self, values: list[Any], hold: Hold, is_last: bool, headers: Headers) -> None:
        body = b"".join(map(_event, values)) + (b"data: [DONE]\n\n" if is_last else b"")
        await hold.cleared()
        if not self._has_started:
            await self._start(200, {"content-type": "text/event-stream", "x-accel-buffering": "no", **headers})
        await self._write(body, is_last, hold)

    async def fail(self, error: RescindError) -> None:
        """In OpenAI's shape, which its clients raise from, in the middle of a stream too."""
        kind = "server_error" if error.status >= 500 else "invalid_request_error"
        value = {"error": {"message": str(error), "type": kind, "param": None, "code": error.code}}
        if self._has_ended:
            return
        if self._has_started:
            await self._write(_event(value), is_last=True)
        else:
            await self.reply(value, status=error.status, headers={"retry-after": "1"} if error.status == 503 else None)

    def _check_served(self, tenant: str) -> None:
        view = self.services.fence.view
        if view.find(Tenant, tenant) is None or view.blocking(Provenance(tenant=tenant)):
            raise Forbidden(f'Tenant "{tenant}" has been deleted or revoked, and is not served.')

    async def _start(self, status: int, headers: Headers) -> None:
        encoded = [(name.encode(), value.encode()) for name, value in {**headers, "cache-control": "no-store"}.items()]
        self._has_started = True
        await self._send({"type": "http.response.start", "status": status, "headers": encoded})

    async def _write(self, body: bytes, is_last: bool, hold: Hold | None = None) -> None:
        """A client that has stopped reading must not keep a cut hold, and with it an erasure, waiting."""
        sending = self._send({"type": "http.response.body", "body": body, "more_body": not is_last})
        await (hold.during(sending) if hold else sending)
        self._has_ended = is_last


def _event(value: Any) -> bytes:
    return b"data: %b\n\n" % json.dumps(value).encode()
