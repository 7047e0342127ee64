"""Routes for an Audit's report, its findings, and a reviewer's sample."""

import json

from pydantic import Field

from rescind import limits
from rescind.audits import corpus, standing
from rescind.errors import NotFound
from rescind.ledger import Transaction, audits, findings, resources
from rescind.provenance import document_name
from rescind.receipts import dsse
from rescind.resources import Audit, conditions
from rescind.values import Value
from rescind_serving.gateway.exchange import Exchange


class Page(Value):
    after: int = Field(0, ge=0)


class Labels(Value):
    labels: dict[str, bool]


async def report(exchange: Exchange) -> None:
    """Never that of an earlier spec or version."""
    ledger, name = exchange.services.platform.ledger, exchange.path("name")
    audit, run = await ledger.run(_audit, name), await ledger.run(audits.get, name)
    subject = standing.subject(exchange.services.fence.view, audit)
    if run and run.envelope:
        is_of_spec = json.loads(dsse.unverified_payload(run.envelope))["predicate"]["spec"] == audit.spec.plain()
        if subject.stamp == run.stamp if isinstance(subject, standing.Subject) else is_of_spec:
            return await exchange.reply(run.envelope.encode())
    ready = audit.status.condition(conditions.READY)
    raise NotFound(
        f"{audit} has no report yet. {ready.message if ready and not ready.holds else ''}".strip(), "no_report_yet"
    )


async def found(exchange: Exchange) -> None:
    ledger, fence = exchange.services.platform.ledger, exchange.services.fence
    await ledger.run(_audit, name := exchange.path("name"))
    with fence.hold() as hold:
        hold.is_undecided = True
        opened = await ledger.run(findings.opened, await ledger.run(findings.of, name))
        opened = [(about, data) for about, data in opened if not fence.view.blocking(about)]
        hold.depend(about for about, _ in opened)
        hold.is_undecided = False
        items = [{"document": document_name(about.document or 0), **json.loads(data)} for about, data in opened]
        await exchange.reply({"items": items}, hold)


async def sample(exchange: Exchange) -> None:
    services, after = exchange.services, exchange.query(Page).after
    with services.fence.hold() as hold:
        texts, following = await corpus.unlabelled(
            services.platform, services.fence, hold, exchange.path("name"), after
        )
        await exchange.reply({"texts": texts, "next": following}, hold)


async def label(exchange: Exchange) -> None:
    given = await exchange.body(Labels, limits.MANIFEST_BYTES)
    done, planned = await exchange.services.platform.ledger.run(corpus.label, exchange.path("name"), given.labels)
    await exchange.reply({"done": done, "planned": planned})


def _audit(tx: Transaction, name: str) -> Audit:
    if stored := resources.get(tx, Audit, name):
        return stored.resource
    raise NotFound(f'There is no Audit "{name[:64]}". `rescind get audits` lists them.')
