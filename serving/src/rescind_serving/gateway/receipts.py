"""Routes for receipts, their log, and the keys behind both."""

from pydantic import Field

from rescind.errors import Invalid, NotFound
from rescind.ledger import Transaction, receipts, resources, rings
from rescind.receipts import issuing
from rescind.resources import Revocation, conditions
from rescind.revocation import inspecting
from rescind.values import Value
from rescind_serving.gateway.exchange import Exchange


class LogRequest(Value):
    since: int = Field(0, ge=0)


async def get(exchange: Exchange) -> None:
    platform = exchange.services.platform
    envelope = await platform.ledger.run(_envelope, exchange.path("name"))
    await platform.journal.settle()  # a receipt that has been handed out must not be lost with the ledger
    await exchange.reply(envelope.encode())


async def probe(exchange: Exchange) -> None:
    probes = await inspecting.probe_again(exchange.services.platform, exchange.path("name"))
    await exchange.reply({"probes": [one.plain() for one in probes]})


async def log(exchange: Exchange) -> None:
    platform, since = exchange.services.platform, exchange.query(LogRequest).since
    checkpoint, proof = await platform.ledger.run(issuing.growth, since)
    keys = await platform.ledger.run(issuing.public_keys)
    await platform.journal.settle()
    await exchange.reply({"checkpoint": checkpoint, "consistency": proof, "publicKeys": keys})


async def rotate_signing(exchange: Exchange) -> None:
    await exchange.services.platform.ledger.run(issuing.rotate)
    await exchange.services.platform.journal.settle()
    await exchange.reply({"rotated": "signing"})


async def rotate_master(exchange: Exchange) -> None:
    platform = exchange.services.platform
    await platform.ledger.run(_rewrap if platform.settings.namespace else rings.rotate_master)
    await exchange.reply({"rotated": "master"})


def _rewrap(tx: Transaction) -> None:
    if len(tx.master) < 2:
        raise Invalid("The master key's Secret has no new key yet. Add one as docs/kubernetes.md says, then run this.")
    rings.rewrap(tx)


def _envelope(tx: Transaction, name: str) -> str:
    if envelope := receipts.envelope(tx, name):
        return envelope
    stored = resources.get(tx, Revocation, name)
    if stored is None:
        raise NotFound(f'There is no Revocation "{name[:64]}". `rescind get revocations` lists them.')
    ready = stored.resource.status.condition(conditions.READY)
    raise NotFound(f"{stored.resource} has no receipt yet. {ready.message if ready else ''}".strip(), "no_receipt_yet")
