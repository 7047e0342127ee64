"""An administrator's routes for API keys."""

from datetime import timedelta
from typing import Any

from pydantic import Field

from rescind.errors import Invalid
from rescind.filters import Filter
from rescind.ledger import Transaction, api_keys
from rescind.ledger.api_keys import ApiKey, Scope, Terms
from rescind.values import Name, Value
from rescind_serving.gateway.callers import source_name
from rescind_serving.gateway.exchange import Exchange


class KeyRequest(Value):
    tenant: Name | None = None
    admin: bool = False
    name: str | None = Field(None, max_length=200)
    scopes: list[Scope] | None = Field(None, min_length=1)
    sources: list[str] | None = Field(None, min_length=1, max_length=1000)
    filter: Filter | None = None


class Rotation(Value):
    overlap_seconds: int = Field(0, ge=0, le=90 * 86400)


async def create(exchange: Exchange) -> None:
    request = await exchange.body(KeyRequest)
    if request.admin == (request.tenant is not None):
        raise Invalid("A key is for one Tenant, or for an administrator. Say which.")
    sources = request.sources and [source_name(name)[:64] for name in request.sources]
    terms = Terms.model_construct(name=request.name, scopes=request.scopes, sources=sources, filter=request.filter)
    key, secret = await exchange.services.platform.ledger.run(api_keys.create, request.tenant, terms=terms)
    await _reply(exchange, {"key": secret, **_described(key)})


async def listed(exchange: Exchange) -> None:
    keys = await exchange.services.platform.ledger.run(api_keys.listed)
    await exchange.reply({"items": [*map(_described, keys)]})


async def rotate(exchange: Exchange) -> None:
    overlap = timedelta(seconds=(await exchange.body(Rotation)).overlap_seconds)
    key, secret = await exchange.services.platform.ledger.run(api_keys.rotate, exchange.path("id"), overlap)
    await _reply(exchange, {"key": secret, **_described(key)})


async def withdraw(exchange: Exchange) -> None:
    await exchange.services.platform.ledger.run(api_keys.withdraw, exchange.path("id"))
    await _reply(exchange, {"id": exchange.path("id"), "result": "withdrawn"})


async def _reply(exchange: Exchange, value: dict[str, Any]) -> None:
    await exchange.services.settle(await exchange.services.platform.ledger.run(Transaction.epoch))
    await exchange.reply(value)


def _described(key: ApiKey) -> dict[str, Any]:
    return {"id": key.id, "tenant": key.tenant, **key.terms.plain(), "scopes": key.scopes}
