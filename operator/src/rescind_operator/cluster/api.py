"""The API server, through the `kubernetes` client, with objects as plain JSON."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any, Self

import aiohttp
from kubernetes.aio import client, config

from rescind.errors import Unavailable
from rescind.resources import API_VERSION, KINDS

Object = dict[str, Any]

MANAGER = "rescind-operator"
PAGE = 100
ANSWER_SECONDS = 5.0
MOST_AT_ONCE = 16
"""More would be no faster, and each connection has large buffers."""


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    plural: str


OURS = {name: Kind(API_VERSION, name, f"{name.lower()}s".replace("policys", "policies")) for name in KINDS}
SECRET = Kind("v1", "Secret", "secrets")
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
EVENT = Kind("v1", "Event", "events")
POD = Kind("v1", "Pod", "pods")
RAY_SERVICE = Kind("ray.io/v1", "RayService", "rayservices")


class Refused(Unavailable):
    def __init__(self, message: str, answer: int) -> None:
        super().__init__(message)
        self.answer = answer


class Kubernetes:
    """One namespace."""

    def __init__(self, api: client.ApiClient, namespace: str) -> None:
        self._api, self.namespace = api, namespace
        self._turns = asyncio.Semaphore(MOST_AT_ONCE)

    @classmethod
    async def connect(cls, namespace: str) -> Self:
        settings = client.Configuration()
        settings.client_session_kwargs = {"trust_env": False}  # else each request looks for .netrc, on a thread
        try:
            if "KUBERNETES_SERVICE_HOST" in os.environ:
                config.load_incluster_config(settings)  # type: ignore[no-untyped-call]
            else:
                await config.load_kube_config(client_configuration=settings)  # type: ignore[no-untyped-call]
        except config.ConfigException as error:
            raise Unavailable(f"The operator has no credentials for Kubernetes: {error}") from None
        return cls(client.ApiClient(settings), namespace)

    async def credentials(self) -> Object:
        """For the watches, in kopf's words. A pod's token is read again when it is due."""
        settings = self._api.configuration
        scheme, _, token = (await settings.get_api_key_with_prefix("BearerToken") or "").partition(" ")
        return {
            "server": settings.host,
            "ca_path": settings.ssl_ca_cert,
            "insecure": not settings.verify_ssl,
            "scheme": scheme or None,
            "token": token or None,
            "certificate_path": settings.cert_file,
            "private_key_path": settings.key_file,
        }

    async def get(self, kind: Kind, name: str) -> Object | None:
        return await self._unless((404,), "GET", kind, name)

    async def listed(self, kind: Kind, **query: str) -> AsyncIterator[Object]:
        while True:
            page = await self._request("GET", kind, query={**query, "limit": str(PAGE)})
            for item in page["items"]:
                yield item
            if not (token := page["metadata"].get("continue")):
                return
            query["continue"] = token

    async def create(self, kind: Kind, body: Object) -> Object | None:
        """None if the name is taken."""
        return await self._unless((409,), "POST", kind, body=_typed(kind, body))

    async def apply(self, kind: Kind, body: Object) -> Object:
        name, query = body["metadata"]["name"], {"force": "true", "fieldValidation": "Strict"}
        return await self._request("PATCH", kind, name, query, _typed(kind, body), "application/apply-patch+yaml")

    async def set_status(self, kind: Kind, name: str, version: int, status: Object) -> Object | None:
        """Merges. None if the object has changed since that version, or gone."""
        patch = {"metadata": {"resourceVersion": str(version)}, "status": status}
        options: Object = {"body": patch, "content": "application/merge-patch+json"}
        return await self._unless((404, 409), "PATCH", kind, f"{name}/status", **options)

    async def aclose(self) -> None:
        await self._api.close()  # type: ignore[no-untyped-call]

    async def _unless(self, answers: tuple[int, ...], *request: Any, **options: Any) -> Object | None:
        try:
            return await self._request(*request, **options)
        except Refused as error:
            if error.answer in answers:
                return None
            raise

    async def _request(
        self,
        method: str,
        kind: Kind,
        name: str = "",
        query: dict[str, str] | None = None,
        body: Any = None,
        content: str = "application/json",
    ) -> Object:
        root = "apis" if "/" in kind.api_version else "api"
        path = f"/{root}/{kind.api_version}/namespaces/{self.namespace}/{kind.plural}/{name}".rstrip("/")
        writing = {} if method == "GET" else {"fieldManager": MANAGER}
        try:
            _, url, headers, *_ = await self._api.param_serialize(
                method,
                path,
                None,
                {**(query or {}), **writing},
                {"Content-Type": content},
                auth_settings=["BearerToken"],
            )
            async with self._turns:
                response = await self._api.call_api(method, url, headers, body, _request_timeout=ANSWER_SECONDS)
                data = await response.read()  # type: ignore[no-untyped-call]
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"The Kubernetes API server cannot be reached ({type(error).__name__}).") from None
        if response.status >= 300:
            # An answer can quote the body. Only the RayService's is known to hold nothing private.
            is_safe = response.status == 403 or kind == RAY_SERVICE
            said = json.loads(data).get("message", "") if is_safe and data.startswith(b"{") else response.reason
            raise Refused(f"Kubernetes answered {response.status} to {method} {kind.plural}: {said}", response.status)
        result: Object = json.loads(data)
        return result


def _typed(kind: Kind, body: Object) -> Object:
    return {"apiVersion": kind.api_version, "kind": kind.name, **body}
