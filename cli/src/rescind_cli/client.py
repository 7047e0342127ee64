"""The HTTP API, as the commands call it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import click
import httpx

from rescind.errors import Invalid, RescindError, Unavailable
from rescind.settings import Settings

API = "/rescind/v1"


class Client:
    def __init__(self, url: str, key: str, tenant: str | None = None) -> None:
        headers = {"Authorization": f"Bearer {key.strip()}", **({"Rescind-Tenant": quote(tenant)} if tenant else {})}
        if not headers["Authorization"].isascii():
            raise Invalid("RESCIND_API_KEY has characters that no key has. Copy it again.")
        if not url.startswith(("http://", "https://")):
            raise Invalid(f'RESCIND_URL is "{url}", but must begin with http:// or https://.')
        self.url = url.rstrip("/").removesuffix("/v1")
        is_secure = url.startswith("https")  # only then are certificates, which take a while to load, of any use
        try:
            timeout = httpx.Timeout(None, connect=10)
            self.http = httpx.Client(
                base_url=self.url, headers=headers, timeout=timeout, verify=is_secure, trust_env=is_secure
            )
        except httpx.InvalidURL as error:
            raise Invalid(f'RESCIND_URL is "{url}", which is not an address: {error}.') from None

    @classmethod
    def found(cls, tenant: str | None = None) -> Client:
        if (running := click.get_current_context(silent=True)) and running.obj:  # as `kubectl rescind`
            url, key = running.obj()
            return cls(url, key, tenant)
        url, key = os.environ.get("RESCIND_URL"), os.environ.get("RESCIND_API_KEY")
        if url:
            if not key:
                raise Invalid(
                    "RESCIND_URL is set, but RESCIND_API_KEY is not. Set both, or neither for a local server."
                )
            return cls(url, key, tenant)
        settings = Settings.from_environment()
        if not (server := settings.local_server()):
            raise Unavailable(
                f"No server is running in {settings.home}. Start one with `rescind up`, or set RESCIND_URL."
            )
        return cls(server.url, key or server.key, tenant)

    def get(self, *path: str, **query: Any) -> Any:
        return self.request("GET", _address(path), params={k: v for k, v in query.items() if v is not None}).json()

    def post(self, *path: str, **body: Any) -> Any:
        return self.request("POST", _address(path), content=json.dumps(body)).json()

    def delete(self, *path: str) -> Any:
        return self.request("DELETE", _address(path)).json()

    def envelope(self, name: str) -> str:
        return self.text("receipts", name)

    def text(self, *path: str) -> str:
        return self.request("GET", _address(path)).text

    def chat(self, **body: Any) -> Iterator[dict[str, Any]]:
        request = json.dumps({**body, "stream": True})
        with self._reaching(), self.http.stream("POST", "/v1/chat/completions", content=request) as response:
            for line in self._checked(response).iter_lines():
                if line.startswith("data: {"):
                    event = json.loads(line.removeprefix("data: "))
                    if "error" in event:
                        raise RescindError(event["error"]["message"], event["error"]["code"])
                    yield event

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self._reaching():
            return self._checked(self.http.request(method, path, **options))

    def _checked(self, response: httpx.Response) -> httpx.Response:
        if response.is_success and response.headers.get("content-type") in ("application/json", "text/event-stream"):
            return response
        try:
            error = json.loads(response.read())["error"]
            raise RescindError(error["message"], error["code"])
        except ValueError, KeyError, TypeError:
            raise Unavailable(
                f"{self.url} answered {response.status_code}. Is it a Rescind server, and ready?"
            ) from None

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            raise Unavailable(
                f"The server at {self.url} cannot be reached ({error}). Is `rescind up` running?"
            ) from None


def _address(path: tuple[str, ...]) -> str:
    return "/".join([API, *(quote(part, safe="", errors="replace") for part in path)])
