"""Routes that try a Model's guards, and say what they have found."""

from rescind.guards.replaying import replay
from rescind.ledger import tallies
from rescind.resources import Model
from rescind.values import Value
from rescind_serving.gateway.exchange import Exchange


class Row(Value):
    text: str
    prompt: str = ""


async def check(exchange: Exchange) -> None:
    services, row = exchange.services, await exchange.body(Row)
    settings, works = await services.registries.of(services.fence.view.require(Model, exchange.path("name")))
    await exchange.reply((await replay(settings, works, row.text, row.prompt)).plain())


async def counts(exchange: Exchange) -> None:
    await exchange.reply({"counts": await exchange.services.platform.ledger.run(tallies.listed)})
