"""Routes that take documents in, search them, and list them."""

from typing import Annotated

from pydantic import Field, StringConstraints

from rescind import limits
from rescind.anonymity import subject_digest
from rescind.errors import Forbidden, Invalid
from rescind.filters import Filter
from rescind.ingestion.uploads import Subjects, Upload
from rescind.ledger import Transaction, erasing, syncs, tagging
from rescind.provenance import Provenance, document_id, document_name, normal_subject
from rescind.resources import Datastore, Source
from rescind.resources.revocation import DocumentName
from rescind.retrieval import Query, excerpts, finding
from rescind.values import Value
from rescind.worker import Worker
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
    sources: list[str] | None = Field(None, min_length=1, max_length=1000)
    filter: Filter | None = None
    earlier: str = Field("", max_length=limits.QUERY_CHARACTERS)
    rerank: bool = True


class Tagging(Value):
    documents: list[DocumentName] = Field(min_length=1, max_length=10_000)
    subjects: Subjects = Field(min_length=1)


class ListRequest(Value):
    source: str | None = None
    after: After = 0


class FindRequest(Value):
    phrases: list[Annotated[Phrase, Field(max_length=500)]] = Field(min_length=1, max_length=limits.SUBJECTS)
    after: After = 0


class FeedRequest(Value):
    after: str = Field("0-0", pattern=r"^[0-9]{1,18}-[0-9]{1,18}$")


async def ingest(exchange: Exchange) -> None:
    source, uploads = _source(exchange), await exchange.body(Uploads, limits.UPLOAD_BYTES)
    results = await exchange.services.worker(Worker.ingest, source.name, uploads.files)
    has_keys = exchange.services.fence.view.require(Datastore, source.spec.datastore).spec.tokens
    if source.spec.protected or (
        has_keys and any(one.result == "replaced" for one in results)
    ):  # gateways and engines keep copies of what these replace
        await exchange.services.in_force(await exchange.services.platform.ledger.run(Transaction.epoch))
    await exchange.reply({"files": [result.plain() for result in results]})


async def estimate(exchange: Exchange) -> None:
    source, uploads = _source(exchange), await exchange.body(Uploads, limits.UPLOAD_BYTES)
    await exchange.reply((await exchange.services.worker(Worker.estimate, source.name, uploads.files)).plain())


async def sync(exchange: Exchange) -> None:
    await exchange.services.platform.ledger.run(syncs.begin, _synced_source(exchange).name)
    await synced(exchange)


async def synced(exchange: Exchange) -> None:
    source = _synced_source(exchange)
    job, last = await exchange.services.platform.ledger.run(syncs.standing, source.name)
    has_failures = last and last.synced.failed and not job
    failures = await exchange.services.worker(Worker.sync_failures, source) if has_failures else []
    standing = {"running": job is not None, "error": job and job.error, "last": last and last.synced.plain()}
    await exchange.reply({**standing, "failures": [one.plain() for one in failures]})


async def tag(exchange: Exchange) -> None:
    platform, request = exchange.services.platform, await exchange.body(Tagging)
    names = {subject_digest(platform.digest_key, subject): normal_subject(subject) for subject in request.subjects}
    await platform.ledger.run(tagging.tag, [*map(document_id, request.documents)], names)
    await exchange.reply({"tagged": len(set(request.documents))})


async def search(exchange: Exchange) -> None:
    fence, caller, request = exchange.services.fence, exchange.caller, await exchange.body(SearchRequest)
    named = [fence.view.require(Datastore, name) for name in request.datastores or ()]
    sources = caller.sources(fence.view, [one.name for one in named or fence.view.listed(Datastore)], request.sources)
    query = Query(request.query, request.k, request.earlier, caller.filters(request.filter), request.rerank)
    with fence.hold(caller.tenant) as hold:
        hold.depend([Provenance(tenant=caller.tenant)])
        hits = await exchange.services.retriever.search(hold, query, sources, caller.tenant)
        await exchange.reply({"hits": [hit.plain() for hit in excerpts.for_search(query.text, hits)]}, hold)


async def listed(exchange: Exchange) -> None:
    platform, fence, request = exchange.services.platform, exchange.services.fence, exchange.query(ListRequest)
    if request.source:
        fence.view.require(Source, request.source)
    with fence.hold() as hold:
        await exchange.reply(
            (await finding.listing(platform, fence, hold, request.source, request.after)).plain(), hold
        )


async def find(exchange: Exchange) -> None:
    platform, fence, request = exchange.services.platform, exchange.services.fence, await exchange.body(FindRequest)
    with fence.hold() as hold:
        await exchange.reply((await finding.find(platform, fence, hold, request.phrases, request.after)).plain(), hold)


async def erased(exchange: Exchange) -> None:
    """A tenant gets the ids of its own and of shared documents, whether or not it may still read their Source."""
    key, cursor = exchange.caller.key, exchange.query(FeedRequest).after
    moment, version = map(int, cursor.split("-"))
    page = await exchange.services.platform.ledger.run(erasing.feed, key.tenant, (moment, version), FEED_PAGE)
    documents = list(dict.fromkeys(document_name(entry.document) for entry in page))
    following = f"{page[-1].moment}-{page[-1].version}" if page else cursor
    await exchange.reply({"documents": documents, "next": following, "hasMore": len(page) == FEED_PAGE})


def _source(exchange: Exchange) -> Source:
    if not exchange.caller.reaches(name := exchange.path("name")):
        raise Forbidden(f'This key is bound to other Sources than "{name[:64]}".')
    if (source := exchange.services.fence.view.require(Source, name)).made_for:
        raise Invalid(f"{source} belongs to the OpenAI API. Upload files there, or ingest into another Source.")
    return source


def _synced_source(exchange: Exchange) -> Source:
    if (source := _source(exchange)).spec.sync is None:
        raise Invalid(f"{source} has no spec.sync. Give it one, or use `rescind ingest`.")
    if exchange.services.fence.view.blocking(Provenance(source.name, source.spec.tenant)):
        raise Invalid(f"{source} was revoked, and is not synced.")
    return source
