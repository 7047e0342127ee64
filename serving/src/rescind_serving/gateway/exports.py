"""The routes behind `rescind export`."""

import base64

from rescind import limits
from rescind.errors import NotFound
from rescind.exports.manifest import Order
from rescind.ledger import exports
from rescind.provenance import EXPORT, Provenance, marking
from rescind.worker import Worker
from rescind_serving.gateway.exchange import Exchange


async def begin(exchange: Exchange) -> None:
    order = await exchange.body(Order, limits.MANIFEST_BYTES)
    await exchange.reply({"id": str(await exchange.services.worker(Worker.begin_export, order))})


async def next_part(exchange: Exchange) -> None:
    if not (id := exchange.path("id")).isdecimal() or len(id) > 20:
        raise NotFound("There is no such export. Give the id that its first call returned.")
    with exchange.services.fence.hold() as hold:
        hold.is_undecided = True
        part = await exchange.services.worker(Worker.export, int(id))
        hold.depend(part.depends_on)
        hold.is_undecided = False
        files = {name: base64.b64encode(data).decode() for name, data in part.files.items()}
        await exchange.reply({"files": files, "seen": part.seen, "isLast": part.is_last}, hold)


async def listed(exchange: Exchange) -> None:
    def revocations(name: str) -> list[str]:
        reaching = exchange.services.fence.view.tombstones.covering(Provenance(weights=marking([EXPORT + name])))
        return sorted(tombstone.name for tombstone in reaching)

    found = await exchange.services.platform.ledger.run(exports.finished)
    await exchange.reply({"items": [{**one.plain(), "revocations": revocations(name)} for name, one in found.items()]})
