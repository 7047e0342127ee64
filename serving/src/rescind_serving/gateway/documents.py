"""Routes that take documents in, search them, and list them."""

from typing import Annotated

from pydantic import Field, StringConstraints

from rescind import limits
from rescind.ingestion import Upload
from rescind.ledger import erasing
from rescind.provenance import Provenance, document_name
from rescind.resources import Datastore, Source
from rescind.retrieval import finding
from rescind.values import Value
from rescind_serving.gateway.exchange import Exchange

FEED_PAGE = 1000

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.QUERY_CHARACTERS)]
After = Annotated[int, Field(ge=0, lt=2**63)]


class Uploads(Value):
    files: list[Upload] = Field(min_length=1, max_length=limits.UPLOAD_FILES)


class SearchRequest(Value):
    query: Phrase
    k: int = Field(5, ge=1, le=limits.HITS)
    datastores: list[str] | None = Field(None, min_length=1, max_length=100)


class ListRequest(Value):
    source: str | None = None
    after: After = 0


class FindRequest(Value):
    phrases: list[Annotated[Phrase, Field(max_length=500)]] = Field(min_length=1, max_length=limits.SUBJECTS)
    after: After = 0


class FeedRequest(Value):
    after: str = Field("0-0", pattern=r"^[0-9]{1,18}-[0-9]{1,18}$")


async def ingest(exchange: Exchange) -> None:
    await exchange.administrator()
    source = exchange.services.fence.view.require(Source, exchange.path("name"))
    uploads = await exchange.body(Uploads, limits.UPLOAD_BYTES)
    results = await exchange.services.ingest(source.name, uploads.files)
    await exchange.reply({"files": [result.plain() for result in results]})


async def search(exchange: Exchange) -> None:
    fence, tenant = exchange.services.fence, await exchange.tenant()
    request = await exchange.body(SearchRequest)
    named = [fence.view.require(Datastore, name) for name in request.datastores or ()]
    datastores = [datastore.name for datastore in named or fence.view.listed(Datastore)]
    with fence.hold(tenant) as hold:
        hold.depend([Provenance(tenant=tenant)])
        hits = await exchange.services.retriever.search(hold, request.query, tenant, datastores, request.k)
        await exchange.reply({"hits": [hit.plain() for hit in hits]}, hold)


async def listed(exchange: Exchange) -> None:
    await exchange.administrator()
    platform, fence, request = exchange.services.platform, exchange.services.fence, exchange.query(ListRequest)
    if request.source:
        fence.view.require(Source, request.source)
    with fence.hold() as hold:
        await exchange.reply(
            (await finding.listing(platform, fence, hold, request.source, request.after)).plain(), hold
        )


async def find(exchange: Exchange) -> None:
    await exchange.administrator()
    platform, fence, request = exchange.services.platform, exchange.services.fence, await exchange.body(FindRequest)
    with fence.hold() as hold:
        await exchange.reply((await finding.find(platform, fence, hold, request.phrases, request.after)).plain(), hold)


async def erased(exchange: Exchange) -> None:
    """A tenant gets the ids of its own and of shared documents, whether or not it may still read their Source."""
    key, cursor = await exchange.key(), exchange.query(FeedRequest).after
    moment, version = map(int, cursor.split("-"))
    page = await exchange.services.platform.ledger.run(erasing.feed, key.tenant, (moment, version), FEED_PAGE)
    documents = list(dict.fromkeys(document_name(entry.document) for entry in page))
    following = f"{page[-1].moment}-{page[-1].version}" if page else cursor
    await exchange.reply({"documents": documents, "next": following, "hasMore": len(page) == FEED_PAGE})
