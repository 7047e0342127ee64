"""One request and its response: who asks, what they sent, and the only functions that write to the client."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Send
from starlette.types import Scope as Connection

from rescind import limits
from rescind.errors import Invalid, RescindError, TooLarge
from rescind.fence import Hold
from rescind.ledger.api_keys import Scope
from rescind.resources import Tenant
from rescind.values import problems
from rescind_serving.gateway.callers import Caller
from rescind_serving.gateway.services import Services

Headers = dict[str, str]


class Exchange:
    caller: Caller

    def __init__(self, services: Services, scope: Connection, receive: Receive, send: Send) -> None:
        self.services, self.request = services, Request(scope, receive)
        self._send, self._has_started, self._has_ended = send, False, False

    @asynccontextmanager
    async def admitted(self, scope: Scope | None) -> AsyncIterator[None]:
        """Finds the caller, and waits for its tenant's turn."""
        fence = self.services.fence
        await fence.current()
        self.caller = Caller.of(self.request.headers, fence.view, scope)
        if self.caller.acts_for is None:
            yield
            return
        async with self.services.throttle.turn(fence.view.require(Tenant, self.caller.acts_for)):
            self.caller = Caller.of(self.request.headers, fence.view, scope)  # its key may have ended meanwhile
            yield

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

    def query[B: BaseModel](self, model: type[B]) -> B:
        try:
            return model.model_validate(dict(self.request.query_params))
        except ValidationError as error:
            raise Invalid(f"The query string is not valid: {problems(error)}.") from None

    async def data(self, limit: int) -> bytearray:
        too_large = TooLarge(f"The request is larger than the limit of {limit // limits.MIB} MiB. Send less at a time.")
        if int(self.request.headers.get("content-length", 0)) > limit:
            raise too_large
        data = bytearray()
        async for part in self.request.stream():
            data += part
            if len(data) > limit:
                raise too_large
        return data

    async def body[B: BaseModel](self, model: type[B], limit: int = limits.REQUEST_BYTES) -> B:
        try:
            return model.model_validate_json(await self.data(limit) or b"{}")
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
        body = b"".join(map(_event, values)) + (b"data: [DONE]\n\n" if is_last and "type" not in values[-1] else b"")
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
            wait = {"retry-after": str(getattr(error, "seconds", 1))} if error.status in (429, 503) else None
            await self.reply(value, status=error.status, headers=wait)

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
    """Those of the Responses API have names, and no mark at the end of their stream."""
    name = f"event: {value['type']}\n" if "type" in value else ""
    return f"{name}data: {json.dumps(value)}\n\n".encode()
