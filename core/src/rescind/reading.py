"""Whole documents back out of the index, beneath the fence: a caller must hold what it reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rescind.fence import Fence, Hold
from rescind.index import CollectionMissing, Vector, point_ids, version_of
from rescind.ledger import catalog, collections
from rescind.ledger.catalog import Opened
from rescind.passages import Passage
from rescind.platform import Platform
from rescind.resources.content import Embedding

PAGE_VERSIONS, PAGE_CHUNKS = 200, 2000
WHOLE = slice(None)


@dataclass(frozen=True)
class Indexed:
    """As much of a version as the index has, in order."""

    embedding: Embedding
    passages: list[Passage] = field(default_factory=list)
    vectors: list[Vector] = field(default_factory=list)


async def first_page(platform: Platform, ids: Sequence[int]) -> tuple[list[Opened], list[int]]:
    """As many as are read at once, and the ids of the rest."""
    opened = {one.version.id: one for one in await platform.ledger.run(catalog.open_versions, ids[:PAGE_VERSIONS])}
    page, chunks, taken = list[Opened](), 0, 0
    while taken < min(len(ids), PAGE_VERSIONS) and chunks < PAGE_CHUNKS:
        if one := opened.get(ids[taken]):
            page, chunks = [*page, one], chunks + one.version.chunks
        taken += 1
    return page, list(ids[taken:])


async def free_page(platform: Platform, fence: Fence, hold: Hold, ids: Sequence[int]) -> tuple[list[Opened], list[int]]:
    """The same without those that are blocked. The hold comes to depend on the others."""
    hold.is_undecided = True
    opened, rest = await first_page(platform, ids)
    free = [one for one in opened if not fence.view.blocking(one.provenance)]
    hold.depend(one.provenance for one in free)
    hold.is_undecided = False
    return free, rest


async def passages_of(
    platform: Platform, opened: Sequence[Opened], part: slice = WHOLE, with_vectors: bool = False
) -> dict[int, Indexed]:
    try:
        return await _read(platform, opened, part, with_vectors)
    except CollectionMissing:  # a rebuild has just replaced it
        return await _read(platform, opened, part, with_vectors)


async def _read(platform: Platform, opened: Sequence[Opened], part: slice, with_vectors: bool) -> dict[int, Indexed]:
    keys, found = {one.version.id: one.key for one in opened}, dict[int, Indexed]()
    for datastore in {one.version.datastore for one in opened}:
        active = await platform.ledger.run(collections.require, datastore)
        here = [(one.version.id, one.version.chunks) for one in opened if one.version.datastore == datastore]
        found |= {version: Indexed(active.embedding) for version, _ in here}
        ids = point_ids(here)[part].tolist()
        if with_vectors:
            points = sorted(await platform.index.read(active.name, ids), key=lambda one: one.id)
            for point in points:
                found[version_of(point.id)].vectors.append(point.dense)
            texts = {point.id: point.text for point in points}
        else:
            texts = await platform.index.texts(active.name, ids)
        for id in sorted(texts):
            found[version_of(id)].passages.append(Passage.unsealed(keys[version_of(id)], texts[id], id))
    return found
