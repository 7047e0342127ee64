"""A tenant's files. Each is read as it arrives, and only its sealed passages are kept."""

import re
import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, Literal

from pydantic import ValidationError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from rescind import admission, limits, vector_stores
from rescind.errors import Invalid, NotFound, Revoked, TooLarge
from rescind.fence import Hold
from rescind.formats import records
from rescind.ingestion import Ingested, Upload
from rescind.ingestion.uploads import About
from rescind.ledger import receipts, shelves
from rescind.ledger.catalog import Opened
from rescind.provenance import Provenance, document_id, document_name
from rescind.resources import Tenant
from rescind.resources.content import FILES
from rescind.revocation import blocking
from rescind.values import problems
from rescind.worker import Worker
from rescind_serving.gateway.exchange import Exchange
from rescind_serving.gateway.openai import listing

PURPOSES = ("assistants", "user_data")
FORM_BYTES = limits.FILE_BYTES + limits.MIB


class InMemory(MultiPartParser):
    spool_max_size = 2 * FORM_BYTES  # beyond this it would write the file to disk


class Listing(listing.Paging):
    purpose: Literal["assistants", "user_data"] | None = None


def file_id(document: str) -> str:
    return document.replace("doc-", "file-")


def document_of(id: str) -> int:
    if not re.fullmatch(r"file-[0-7][0-9a-f]{11}", id):
        raise no_file(id)
    return document_id(id.removeprefix("file-"))


def no_file(id: str) -> NotFound:
    return NotFound(f'There is no file "{id[:64]}".')


def id_of(opened: Opened) -> str:
    return file_id(document_name(opened.version.document))


def added_at(opened: Opened) -> int:
    return int(opened.details.added_at.timestamp()) if opened.details.added_at else 0


async def create(exchange: Exchange) -> None:
    services, tenant = exchange.services, exchange.caller.tenant
    async with services.throttle.upload(tenant):
        upload, source = await _upload(exchange), await _shelf(exchange)
        await check_room(exchange, [len(upload.content)])
        (result,) = await services.worker(Worker.ingest, source, [upload])
    with services.fence.hold(tenant) as hold:
        (opened,) = await find(exchange, hold, shelves_of(exchange), [file_id(succeeded(result))])
        await exchange.reply({**_described(opened), "rescind": {"notes": result.notes or []}}, hold)


async def listed(exchange: Exchange) -> None:
    paging = exchange.query(Listing)

    def is_wanted(opened: Opened) -> bool:
        return paging.purpose in (None, opened.details.metadata["purpose"])

    with exchange.services.fence.hold(exchange.caller.tenant) as hold:
        opened, has_more = await page(exchange, hold, shelves_of(exchange), paging, is_wanted)
        await exchange.reply(listing.page([*map(_described, opened)], has_more), hold)


async def get(exchange: Exchange) -> None:
    with exchange.services.fence.hold(exchange.caller.tenant) as hold:
        (opened,) = await find(exchange, hold, shelves_of(exchange), [exchange.path("file")])
        await exchange.reply(_described(opened), hold)


async def content(exchange: Exchange) -> None:
    with exchange.services.fence.hold(exchange.caller.tenant) as hold:
        await find(exchange, hold, shelves_of(exchange), [exchange.path("file")])
    raise Invalid("A file cannot be downloaded: only its text is kept. `vector_stores.files.content` gives that.")


async def delete(exchange: Exchange) -> None:
    """It is blocked, in every vector store, when this returns. Its erasure begins within seconds."""
    services, id = exchange.services, exchange.path("file")
    with services.fence.hold(exchange.caller.tenant) as hold:
        await find(exchange, hold, shelves_of(exchange), [id])
    revocation = vector_stores.deletion(document_of(id))
    admitted = await services.platform.ledger.run(admission.apply, [revocation])
    if not await blocking.complete(services.platform, admitted.blocks):
        await services.settle(admitted.epoch)
    ours = {"revocation": revocation.name, "receipt": f"/v1/files/{id}/receipt"}
    await exchange.reply({"id": id, "object": "file", "deleted": True, "rescind": ours})


async def receipt(exchange: Exchange) -> None:
    platform, document = exchange.services.platform, document_of(exchange.path("file"))
    if await platform.ledger.run(shelves.owner, document) != exchange.caller.tenant:
        raise no_file(exchange.path("file"))
    if not (envelope := await platform.ledger.run(receipts.envelope, vector_stores.deletion(document).name)):
        raise NotFound("The file has not been deleted, or its erasure has not ended yet.", "no_receipt_yet")
    await platform.journal.settle()  # a receipt that has been handed out must not be lost with the ledger
    await exchange.reply(envelope.encode())


def shelves_of(exchange: Exchange) -> list[str]:
    return [source.name for source in vector_stores.owned(exchange.services.fence.view, exchange.caller.tenant, FILES)]


async def find(exchange: Exchange, hold: Hold, sources: Sequence[str], ids: Sequence[str]) -> list[Opened]:
    found = await exchange.services.platform.ledger.run(shelves.find, sources, [*map(document_of, ids)])
    by_id = {id_of(opened): opened for opened in releasable(exchange, hold, found)}
    for id in (id for id in ids if id not in by_id):
        raise no_file(id)
    return [by_id[id] for id in ids]


async def page(
    exchange: Exchange,
    hold: Hold,
    sources: Sequence[str],
    paging: listing.Paging,
    is_wanted: Callable[[Opened], bool] = bool,
) -> tuple[list[Opened], bool]:
    after, shown = document_of(paging.after) if paging.after else None, list[Opened]()
    while len(shown) <= paging.limit:
        found = await exchange.services.platform.ledger.run(
            shelves.page, sources, after, paging.limit + 1, paging.order == "asc"
        )
        shown += releasable(exchange, hold, [*filter(is_wanted, found)])
        if len(found) <= paging.limit:
            break
        after = found[-1].version.document
    return shown[: paging.limit], len(shown) > paging.limit


def releasable(exchange: Exchange, hold: Hold, found: Sequence[Opened]) -> list[Opened]:
    tenant = exchange.caller.tenant
    free = [opened for opened in found if not exchange.services.fence.view.refusal(opened.provenance, tenant)]
    hold.depend([Provenance(tenant=tenant), *(opened.provenance for opened in free)])
    return free


async def check_room(exchange: Exchange, sizes: Sequence[int]) -> None:
    view, tenant = exchange.services.fence.view, exchange.caller.tenant
    sources = [source.name for source in vector_stores.owned(view, tenant)]
    await exchange.services.platform.ledger.run(vector_stores.check_room, view.require(Tenant, tenant), sources, sizes)


def succeeded(result: Ingested) -> str:
    if result.code == Revoked.code:  # the Revocation may be another's, so it is not named
        raise Revoked(f'"{result.filename[:100]}" was not taken, because its text or a subject of it has been revoked.')
    if result.document is None:
        kind = TooLarge if result.code == TooLarge.code else Invalid
        raise kind(f'"{result.filename[:100]}" was not taken, because {result.error}.', result.code)
    return result.document


async def _shelf(exchange: Exchange) -> str:
    """The Source for the tenant's files as its spec now stands."""
    services, tenant = exchange.services, exchange.caller.tenant
    wanted = vector_stores.planned(services.fence.view, tenant, FILES)
    for source in (one for one in vector_stores.owned(services.fence.view, tenant, FILES) if one.spec == wanted.spec):
        return source.name
    await services.in_force(await services.platform.ledger.run(vector_stores.add, wanted))
    return wanted.name


async def _upload(exchange: Exchange) -> Upload:
    data = await exchange.data(FORM_BYTES)

    async def whole() -> AsyncIterator[bytes]:
        yield bytes(data)

    try:
        form = await InMemory(exchange.request.headers, whole(), max_files=1, max_fields=200).parse()  # type: ignore[arg-type]
    except MultiPartException, KeyError, ValueError:
        raise Invalid("The request is not a form with one file.") from None
    file = form.get("file")
    if not isinstance(file, UploadFile) or not file.filename:
        raise Invalid('The form needs a "file", with a name that shows its format.')
    if form.get("purpose") not in PURPOSES:
        raise Invalid(f'The parameter "purpose" must be {" or ".join(PURPOSES)}.')
    fields: dict[str, Any] = {name: form[name] for name in ("title", "url", "license") if name in form}
    for name in set(form) - {"file", "purpose", "subjects", "subjects[]", *fields}:
        raise Invalid(f'The parameter "{name[:64]}" is not supported.')
    subjects = [
        one for name in ("subjects", "subjects[]") for cell in form.getlist(name) for one in records.subjects(cell)
    ]
    try:
        about = About(**fields, subjects=subjects)
    except ValidationError as error:
        raise Invalid(f"The form is not valid: {problems(error)}.") from None
    given: dict[str, Any] = {
        "filename": file.filename[-1024:],
        "content": await file.read(),
        "origin": secrets.token_hex(16),
    }
    about.metadata = {"purpose": str(form["purpose"])}  # a store's copy has attributes in its place
    return Upload.model_construct(None, **dict(about), **given)


def _described(opened: Opened) -> dict[str, Any]:
    details = opened.details
    about = {"bytes": details.size, "created_at": added_at(opened), "filename": details.filename}
    return {
        "id": id_of(opened),
        "object": "file",
        **about,
        "purpose": details.metadata["purpose"],
        "status": "processed",
    }
