"""Whole documents back out of the index, beneath the fence: a caller must hold what it reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rescind.index import CollectionMissing, Vector, point_ids, version_of
from rescind.ledger import collections
from rescind.ledger.catalog import Opened
from rescind.passages import Passage
from rescind.platform import Platform
from rescind.resources.content import Embedding


@dataclass(frozen=True)
class Indexed:
    """As much of a version as the index has, in order."""

    embedding: Embedding
    passages: list[Passage] = field(default_factory=list)
    vectors: list[Vector] = field(default_factory=list)


async def passages_of(platform: Platform, opened: Sequence[Opened]) -> dict[int, Indexed]:
    try:
        return await _read(platform, opened)
    except CollectionMissing:  # a rebuild has just replaced it
        return await _read(platform, opened)


async def _read(platform: Platform, opened: Sequence[Opened]) -> dict[int, Indexed]:
    keys, found = {one.version.id: one.key for one in opened}, dict[int, Indexed]()
    for datastore in {one.version.datastore for one in opened}:
        active = await platform.ledger.run(collections.require, datastore)
        here = [(one.version.id, one.version.chunks) for one in opened if one.version.datastore == datastore]
        found |= {version: Indexed(active.embedding) for version, _ in here}
        for point in sorted(await platform.index.read(active.name, point_ids(here).tolist()), key=lambda one: one.id):
            version = version_of(point.id)
            found[version].passages.append(Passage.unsealed(keys[version], point.text, point.id))
            found[version].vectors.append(point.dense)
    return found
