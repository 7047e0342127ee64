"""From an Adapter's Sources to the records that it may learn."""

from dataclasses import dataclass, field

from rescind import limits
from rescind.adapters.planning import Example, fingerprint
from rescind.adapters.workshop import Workshop
from rescind.errors import TooLarge
from rescind.ledger import catalog
from rescind.ledger.catalog import Opened
from rescind.provenance import Selector
from rescind.reading import passages_of

PAGE = 500


@dataclass
class Gathered:
    examples: list[Example] = field(default_factory=list)
    barred: int = 0
    """Documents whose own licence keeps them out."""


async def gather(shop: Workshop) -> Gathered:
    ledger, spec, found = shop.platform.ledger, shop.adapter.spec, Gathered()
    after = characters = 0
    sources = Selector(sources=tuple(spec.sources))
    while ids := await ledger.run(catalog.live_page, after, PAGE, sources, until=shop.run.cut_off):
        shop.records.is_undecided, after = True, ids[-1]
        opened = [one for one in await ledger.run(catalog.open_versions, ids) if _is_admitted(shop, one, found)]
        shop.records.depend(one.provenance for one in opened)
        shop.records.is_undecided = False
        examples = await _examples(shop, opened)
        found.examples += examples
        characters += sum(len(example.text) for example in examples)
        if len(found.examples) > limits.TRAINING_RECORDS or characters > limits.TRAINING_CHARACTERS:
            raise TooLarge(
                f"Its Sources have more than {limits.TRAINING_RECORDS:,} chat records and passages, or more than "
                f"{limits.TRAINING_CHARACTERS:,} characters. List fewer.",
                "TooMuchData",
            )
        shop.check()
    return found


def _is_admitted(shop: Workshop, opened: Opened, found: Gathered) -> bool:
    view, source, licenses = shop.fence.view, opened.version.source, opened.provenance.licenses
    if view.blocking(opened.provenance):
        return False
    if view.training_bar(shop.adapter.spec.tenant, source, *licenses):
        found.barred += 1
        return False
    shop.stand_on(source, *licenses)
    return True


async def _examples(shop: Workshop, opened: list[Opened]) -> list[Example]:
    texts = await passages_of(shop.platform, [one for one in opened if not one.details.turns])
    examples = []
    for one in opened:
        details, version = one.details, one.version.id
        passages = texts[version].passages if version in texts else []
        parts = [details.turns] if details.turns else [(("", passage.headed(details.title)),) for passage in passages]
        groups = tuple(details.subjects) or (fingerprint(parts),)
        examples += [Example(turns, groups, (version,)) for turns in parts]
    return examples
