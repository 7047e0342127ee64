"""Taking in a PEFT adapter that was trained elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass

from fsspec.core import url_to_fs

from rescind import limits, processes
from rescind.adapters import router
from rescind.adapters.workshop import Workshop
from rescind.errors import Invalid, TooLarge
from rescind.ledger import builds, catalog, parts
from rescind.ledger.parts import Lineage
from rescind.provenance import Selector
from rescind.resources.adapter import Import
from rescind.values import shown

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
COPIES = 5
PICKLED = "adapter_model.bin"


@dataclass(frozen=True)
class Converted:
    weights: bytes
    rank: int


Converter = Callable[[bytes, bytes, str, int], Converted]
"""Checks a configuration and its weights against a base and a highest rank, and gives them in the stored form."""


async def take_in(shop: Workshop, convert: Converter) -> None:
    ledger, spec, room = shop.platform.ledger, shop.adapter.spec, shop.model.spec.engine.adapters
    given, base = spec.import_, shop.model.spec.base
    assert given and room
    address, kept = shop.digest(given.uri, given.version, base), shop.fence.view.builds(shop.adapter.name).kept
    stored = shop.stored.get(address)
    if stored and (earlier := next((one for one in kept if stored.id in one.parts), None)):
        converted = Converted(await shop.read(stored), earlier.rank)
    else:
        shop.stored.pop(address, None)
        converted = await shop.compute(lambda: convert(*_read(given.uri), base, room.rank))
    if converted.rank > room.rank:
        raise too_high(converted.rank, room.rank)

    # Any document of its Sources may be in these weights. Until now they were a file from outside.
    shop.records.is_undecided, digest = True, shop.digest_of(converted.weights)
    same = [part.id for part in await ledger.run(parts.of, shop.adapter.name) if part.digest == digest]
    # Taking a Source off the list takes nothing out of the weights.
    seen = Lineage(sources=sorted({*spec.sources, *await ledger.run(parts.declared, same)}))
    for source in seen.sources:
        if found := shop.fence.view.training_bar(spec.tenant, source):
            raise Invalid(f"{found[1]}. These weights were declared to be trained on it.", found[0])
        shop.stand_on(source)
    known = shop.fence.view.epoch
    await _check_revocations(shop, given, Selector(sources=tuple(seen.sources)))
    shop.check()

    weights = await shop.part(address, seen, lambda: shop.compute(lambda: converted.weights))
    routing = await shop.part(shop.digest(weights.id, seen.sources), seen, lambda: shop.compute(router.build, []))
    await shop.publish(routing, [weights], known, rank=converted.rank, is_imported=True)


def too_high(rank: int, most: int) -> Invalid:
    message = f"Its rank is {rank}, and the Model takes up to {most}. Raise the Model's spec.engine.adapters.rank."
    return Invalid(message, "RankTooHigh")


async def _check_revocations(shop: Workshop, given: Import, sources: Selector) -> None:
    ledger, view = shop.platform.ledger, shop.fence.view
    for grant in shop.grants:
        if tombstone := view.blocking(grant):
            raise Invalid(
                f'Revocation "{tombstone.name}" covers Source "{grant.source}", which it saw.', "ContentRevoked"
            )
    for tombstone in list(view.tombstones.open.values()):
        if await ledger.run(catalog.exists, tombstone.selector, sources):
            message = (
                f'Revocation "{tombstone.name}" covers part of its Sources. It is tried again after that has ended.'
            )
            raise Invalid(message, "ContentRevoked")
    for tombstone in await ledger.run(builds.revocations_in, sources.sources):
        if given.data_as_of is None or given.data_as_of < tombstone.schedule.bound_at:
            raise Invalid(
                f'It may have been trained on what Revocation "{tombstone.name}" took from its Sources at '
                f"{shown(tombstone.schedule.bound_at)}. If its data was taken after that, give spec.import.dataAsOf.",
                "ContentRevoked",
            )


def _read(uri: str) -> tuple[bytes, bytes]:
    """The library's messages quote the address, which can hold a password."""
    found, name = [], CONFIG
    try:
        store, root = url_to_fs(uri, use_listings_cache=False, skip_instance_cache=True)
        for name, limit in ((CONFIG, limits.MIB), (WEIGHTS, limits.ADAPTER_BYTES)):
            too_large = TooLarge(f"Its {name} is larger than the limit of {limit // limits.MIB:,} MiB.", "TooLarge")
            if (size := store.size(f"{root.rstrip('/')}/{name}") or 0) > limit:
                raise too_large
            if size * COPIES > processes.free_memory():
                raise Invalid(
                    f"Reading it takes {size * COPIES // limits.MIB:,} MiB of memory. Add some.", "TooLittleMemory"
                )
            with store.open(f"{root.rstrip('/')}/{name}", "rb") as file:
                found.append(file.read(limit + 1))
            if len(found[-1]) > limit:
                raise too_large
    except PermissionError:
        raise Invalid(f"Rescind may not read {name} at spec.import.uri.", "NotFound") from None
    except FileNotFoundError, NotADirectoryError, IsADirectoryError:
        hint = f"Save it as safetensors: {PICKLED} is never read, as it can run code" if found else "Give PEFT's folder"
        raise Invalid(f"There is no {name} at spec.import.uri. {hint}.", "NotFound") from None
    except ImportError, ValueError:
        raise Invalid("fsspec has no driver for spec.import.uri. Install one, or check the address.") from None
    return found[0], found[1]
