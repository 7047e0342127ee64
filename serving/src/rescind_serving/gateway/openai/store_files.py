"""The files of a vector store. Adding one returns when it is searchable, so there is never anything to poll for."""

import secrets
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from rescind.errors import Invalid, NotFound
from rescind.fence import Hold
from rescind.ingestion.copying import Copy
from rescind.ingestion.uploads import Fields
from rescind.ledger import retiring, shelves
from rescind.ledger.catalog import Opened
from rescind.provenance import Provenance
from rescind.reading import passages_of
from rescind.resources import Source
from rescind.resources.content import VECTOR_STORE
from rescind.worker import Worker
from rescind_serving.gateway.callers import source_name
from rescind_serving.gateway.exchange import Exchange
from rescind_serving.gateway.openai import files, listing
from rescind_serving.gateway.openai.requests import Strict

MOST_AT_ONCE = 2000
AUTOMATIC: dict[str, list[Any]] = {"chunking_strategy": [{"type": "auto"}]}


class Attributes(Strict):
    as_we_do = AUTOMATIC

    attributes: Fields = {}


class Attaching(Attributes):
    file_id: str


class Batching(Attributes):
    file_ids: list[str] = Field([], max_length=MOST_AT_ONCE)
    files: list[Attaching] = Field([], max_length=MOST_AT_ONCE)


class Listing(listing.Paging):
    filter: Literal["completed", "in_progress", "failed", "cancelled"] = "completed"


def store_id(store: Source) -> str:
    return store.name.replace("-", "_")


def store(exchange: Exchange, id: str | None = None, deleted_too: bool = False) -> Source:
    view, tenant, id = exchange.services.fence.view, exchange.caller.tenant, id or exchange.path("store")
    found = view.find(Source, source_name(id), deleted_too)
    is_ours = found and found.made_for == VECTOR_STORE and found.spec.tenant == tenant
    if not found or not is_ours or view.blocking(Provenance(found.name, tenant)):
        raise NotFound(f'There is no vector store "{id[:64]}".')
    return found


def counts(completed: int) -> dict[str, int]:
    return {"in_progress": 0, "failed": 0, "cancelled": 0, "completed": completed, "total": completed}


async def planned(exchange: Exchange, wanted: Sequence[Attaching], batch: str | None = None) -> list[Copy]:
    attributes = {one.file_id: one.attributes for one in wanted}
    with exchange.services.fence.hold(exchange.caller.tenant) as hold:
        found = await files.find(exchange, hold, files.shelves_of(exchange), list(attributes))
    if found:
        await files.check_room(exchange, [opened.details.size for opened in found])
    return [Copy(opened.version.id, attributes[files.id_of(opened)], batch) for opened in found]


async def attach(exchange: Exchange, target: Source, copies: Sequence[Copy]) -> None:
    for result in await exchange.services.worker(Worker.copy, target.name, copies) if copies else ():
        files.succeeded(result)


async def create(exchange: Exchange) -> None:
    target, request = store(exchange), await exchange.body(Attaching)
    await attach(exchange, target, await planned(exchange, [request]))
    await _reply(exchange, target, request.file_id)


async def update(exchange: Exchange) -> None:
    target, request, id = store(exchange), await exchange.body(Attributes), exchange.path("file")
    with exchange.services.fence.hold(exchange.caller.tenant) as hold:
        (opened,) = await files.find(exchange, hold, [target.name], [id])
    await attach(exchange, target, [Copy(opened.version.id, request.attributes, opened.details.batch)])
    await _reply(exchange, target, id)


async def get(exchange: Exchange) -> None:
    await _reply(exchange, store(exchange), exchange.path("file"))


async def listed(exchange: Exchange) -> None:
    target, paging = store(exchange), exchange.query(Listing)
    with exchange.services.fence.hold(exchange.caller.tenant) as hold:
        opened, has_more = await files.page(exchange, hold, [target.name] * (paging.filter == "completed"), paging)
        await exchange.reply(listing.page([_described(target, one) for one in opened], has_more), hold)


async def content(exchange: Exchange) -> None:
    with exchange.services.fence.hold(exchange.caller.tenant) as hold:
        (opened,) = await files.find(exchange, hold, [store(exchange).name], [exchange.path("file")])
        (stored,) = (await passages_of(exchange.services.platform, [opened])).values()
        data = [{"type": "text", "text": passage.text} for passage in stored.passages]
        await exchange.reply({"object": "vector_store.file_content.page", "data": data, "has_more": False}, hold)


async def delete(exchange: Exchange) -> None:
    """It leaves this store. The file itself stays, and nothing is erased."""
    target, id = store(exchange), exchange.path("file")
    with exchange.services.fence.hold(exchange.caller.tenant) as hold:
        (opened,) = await files.find(exchange, hold, [target.name], [id])
    await exchange.services.platform.ledger.run(retiring.some, target.name, [opened.version.id])
    await exchange.reply({"id": id, "object": "vector_store.file.deleted", "deleted": True})


async def create_batch(exchange: Exchange) -> None:
    target, request, batch = store(exchange), await exchange.body(Batching), f"vsfb_{secrets.token_hex(12)}"
    wanted = [*(Attaching(file_id=id, attributes=request.attributes) for id in request.file_ids), *request.files]
    if not wanted:
        raise Invalid("A batch needs file_ids or files.")
    await attach(exchange, target, await planned(exchange, wanted, batch))
    await _reply_with_batch(exchange, target, batch)


async def get_batch(exchange: Exchange) -> None:
    await _reply_with_batch(exchange, store(exchange), exchange.path("batch"))


async def listed_in_batch(exchange: Exchange) -> None:
    target, paging = store(exchange), exchange.query(Listing)
    with exchange.services.fence.hold(exchange.caller.tenant) as hold:
        members = await _members(exchange, hold, target, exchange.path("batch"), paging.order == "asc")
        items = [_described(target, one) for one in members if paging.filter == "completed"]
        start = next((at + 1 for at, item in enumerate(items) if item["id"] == paging.after), 0)
        await exchange.reply(listing.page(items[start : start + paging.limit], len(items) > start + paging.limit), hold)


async def _members(exchange: Exchange, hold: Hold, target: Source, batch: str, is_rising: bool = True) -> list[Opened]:
    everything = await exchange.services.platform.ledger.run(shelves.page, [target.name], None, None, is_rising)
    if not (members := files.releasable(exchange, hold, [one for one in everything if one.details.batch == batch])):
        raise NotFound(f'There is no batch "{batch[:64]}", or none of its files is left.')
    return members


async def _reply_with_batch(exchange: Exchange, target: Source, batch: str) -> None:
    with exchange.services.fence.hold(exchange.caller.tenant) as hold:
        members = await _members(exchange, hold, target, batch)
        about = {"created_at": files.added_at(members[0]), "vector_store_id": store_id(target)}
        state = {"status": "completed", "file_counts": counts(len(members))}
        await exchange.reply({"id": batch, "object": "vector_store.files_batch", **about, **state}, hold)


async def _reply(exchange: Exchange, target: Source, id: str) -> None:
    with exchange.services.fence.hold(exchange.caller.tenant) as hold:
        (opened,) = await files.find(exchange, hold, [target.name], [id])
        await exchange.reply(_described(target, opened), hold)


def _described(target: Source, opened: Opened) -> dict[str, Any]:
    return {
        "id": files.id_of(opened),
        "object": "vector_store.file",
        "created_at": files.added_at(opened),
        "vector_store_id": store_id(target),
        "status": "completed",
        "last_error": None,
        "usage_bytes": opened.details.size,
        "attributes": opened.details.metadata,
    }
