"""Whether an erasure harmed what was kept: can retained passages still be found by a few of their own words?"""

import random
from collections.abc import Sequence

from rescind.fence import Fence
from rescind.index import point_ids, version_of
from rescind.ledger import Transaction, catalog, collections
from rescind.ledger.transaction import new_id
from rescind.passages import Passage
from rescind.platform import Platform
from rescind.resources import Source
from rescind.retrieval import Query, Retriever

SAMPLE = 12
QUERY_CHARACTERS = 80
TOP = 5
MEASURE = f"The share of sampled retained passages that a phrase of their own finds among their Source's top {TOP}."


class QualityCheck:
    def __init__(self, platform: Platform, fence: Fence, retriever: Retriever) -> None:
        self._platform, self._fence, self._retriever = platform, fence, retriever

    async def sample(self, datastores: set[str]) -> list[int]:
        candidates = await self._platform.ledger.run(_candidates, datastores)
        kept = [o.version for o in candidates if o.version.chunks and self._retriever.may_serve(o)][:SAMPLE]
        return [int(random.choice(point_ids([(version.id, version.chunks)]))) for version in kept]

    async def measure(self, sample: Sequence[int]) -> list[bool | None]:
        """None for a passage that has since been revoked, replaced or taken out of service."""
        return [await self._is_found(point) for point in sample]

    async def _is_found(self, point: int) -> bool | None:
        ledger = self._platform.ledger
        with self._fence.hold() as hold:
            for opened in filter(
                self._retriever.may_serve, await ledger.run(catalog.open_versions, [version_of(point)])
            ):
                hold.depend([opened.provenance])
                source = self._fence.view.require(Source, opened.version.source)
                scope = {opened.version.datastore: [self._fence.view.id_of(source)]}
                active = await ledger.run(collections.require, opened.version.datastore)
                for stored in await self._platform.index.read(active.name, [point]):
                    text = Passage.unsealed(opened.key, stored.text, point).text
                    query = Query(text[len(text) // 3 :][:QUERY_CHARACTERS], TOP, reranks=False)
                    return any(hit.text == text for hit in await self._retriever.search(hold, query, scope))
                return False
        return None


def _candidates(tx: Transaction, datastores: set[str]) -> list[catalog.Opened]:
    """Ids are random, so a run of them is a random sample."""
    ids = catalog.live_page(tx, new_id(), SAMPLE * 8, datastores=datastores)
    ids += catalog.live_page(tx, 0, SAMPLE * 8 - len(ids), datastores=datastores)
    return catalog.open_versions(tx, list(set(ids)))
