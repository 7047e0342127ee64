"""Vector stores, and search in one."""

from typing import Annotated, Any

from pydantic import Field

from rescind import limits, vector_stores
from rescind.errors import NotFound
from rescind.fence import Hold
from rescind.filters import Filter
from rescind.ledger import shelves
from rescind.provenance import Provenance
from rescind.resources import Source, Tenant
from rescind.resources.content import VECTOR_STORE
from rescind.retrieval import Query, excerpts
from rescind_serving.gateway.exchange import Exchange
from rescind_serving.gateway.openai import files, listing, models, store_files
from rescind_serving.gateway.openai.requests import Listed, Strict

Notes = Annotated[
    dict[Annotated[str, Field(max_length=64)], Annotated[str, Field(max_length=512)]], Field(max_length=16)
]


class Labels(Strict):
    name: str | None = Field(None, max_length=256)
    metadata: Notes | None = None


class Creating(Labels):
    without_effect = ("description",)
    as_we_do = store_files.AUTOMATIC

    file_ids: list[str] = Field([], max_length=store_files.MOST_AT_ONCE)


class Ranking(Strict):
    as_we_do = {"ranker": ["auto"]}

    score_threshold: float = Field(0, ge=0, le=1)


class Searching(Strict):
    as_we_do = {"rewrite_query": [False]}

    query: Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1), Listed]
    filters: Filter | None = None
    max_num_results: int = Field(10, ge=1, le=limits.HITS)
    ranking_options: Ranking = Ranking()


async def create(exchange: Exchange) -> None:
    services, tenant, request = exchange.services, exchange.caller.tenant, await exchange.body(Creating)
    wanted = [store_files.Attaching(file_id=id) for id in request.file_ids]
    copies = await store_files.planned(exchange, wanted)
    store = vector_stores.planned(services.fence.view, tenant, VECTOR_STORE)
    most = services.fence.view.require(Tenant, tenant).spec.limits.vector_stores
    epoch = await services.platform.ledger.run(vector_stores.create, store, request.name, request.metadata or {}, most)
    await services.in_force(epoch)
    await services.fence.current(epoch)
    await store_files.attach(exchange, store, copies)
    await _reply(exchange, services.fence.view.require(Source, store.name))


async def listed(exchange: Exchange) -> None:
    fence, tenant, paging = exchange.services.fence, exchange.caller.tenant, exchange.query(listing.Paging)

    def place(store: Source) -> tuple[str, str]:
        return str(store.metadata.creation_timestamp), store.name

    is_rising = paging.order == "asc"
    stores = sorted(vector_stores.owned(fence.view, tenant, VECTOR_STORE), key=place, reverse=not is_rising)
    if paging.after:
        last = place(store_files.store(exchange, paging.after, deleted_too=True))
        stores = [store for store in stores if (place(store) > last if is_rising else place(store) < last)]
    with fence.hold(tenant) as hold:
        items = [await _described(exchange, hold, store) for store in stores[: paging.limit]]
        await exchange.reply(listing.page(items, len(stores) > paging.limit), hold)


async def get(exchange: Exchange) -> None:
    await _reply(exchange, store_files.store(exchange))


async def update(exchange: Exchange) -> None:
    ledger, store, request = exchange.services.platform.ledger, store_files.store(exchange), await exchange.body(Labels)
    await ledger.run(vector_stores.relabel, store, request.name, request.metadata)
    await _reply(exchange, store)


async def delete(exchange: Exchange) -> None:
    store = store_files.store(exchange)
    await exchange.services.in_force(await exchange.services.platform.ledger.run(vector_stores.delete, store))
    await exchange.reply({"id": store_files.store_id(store), "object": "vector_store.deleted", "deleted": True})


async def search(exchange: Exchange) -> None:
    """Any Source that the tenant reads can be searched by its name, as if it were a vector store."""
    fence, caller, request = exchange.services.fence, exchange.caller, await exchange.body(Searching)
    sources = caller.sources(fence.view, [], [exchange.path("store")])
    text = "\n".join(request.query)[-limits.QUERY_CHARACTERS :]
    query = Query(text, request.max_num_results, filters=caller.filters(request.filters))
    with fence.hold(caller.tenant) as hold:
        hold.depend([Provenance(tenant=caller.tenant)])
        hits = await exchange.services.retriever.search(hold, query, sources, caller.tenant)
        data = [
            {
                "file_id": files.file_id(hit.document),
                "filename": hit.filename,
                "score": hit.score,
                "attributes": hit.metadata,
                "content": [{"type": "text", "text": hit.text}],
                "rescind": hit.model_dump(mode="json", exclude_none=True, exclude={"text", "metadata"}),
            }
            for hit in excerpts.for_search(query.text, hits)
            if hit.score >= request.ranking_options.score_threshold
        ]
        results = {"search_query": request.query, "data": data, "has_more": False, "next_page": None}
        await exchange.reply({"object": "vector_store.search_results.page", **results}, hold)


async def _reply(exchange: Exchange, store: Source) -> None:
    with exchange.services.fence.hold(exchange.caller.tenant) as hold:
        await exchange.reply(await _described(exchange, hold, store), hold)


async def _described(exchange: Exchange, hold: Hold, store: Source) -> dict[str, Any]:
    ledger = exchange.services.platform.ledger
    used, label = await ledger.run(shelves.usage, [store.name]), await ledger.run(shelves.label, store.name)
    if not (label and files.releasable(exchange, hold, [label])):
        raise NotFound(f'There is no vector store "{store_files.store_id(store)}".')
    return {
        "id": store_files.store_id(store),
        "object": "vector_store",
        "created_at": models.created(store),
        "last_active_at": None,
        "name": label.details.title or "",
        "metadata": label.details.metadata,
        "status": "completed",
        "usage_bytes": used.size,
        "file_counts": store_files.counts(used.files),
    }
