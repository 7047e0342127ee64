"""Whether retained documents repeat a target's. It goes by digests, vectors and term ids, and opens no text."""

import random

from rescind.fence import View
from rescind.index import Point, Search, Terms, point_ids, version_of
from rescind.ledger import catalog, collections, erasing, resources
from rescind.ledger.catalog import State, Version
from rescind.ledger.tombstones import Evidence
from rescind.platform import Platform
from rescind.provenance import Provenance
from rescind.resources import Source
from rescind.revocation.scope import Scope

SAMPLE = 12
NEIGHBOURS = 5
LEAST_SHARED_TERMS = 0.8


async def exact(platform: Platform, view: View, scope: Scope) -> int:
    """A tenant may get the receipt for its own documents, which must not tell it of Sources that it cannot read."""
    owners = {version.tenant for version in scope.versions}
    owner = owners.pop() if len(owners) == 1 else None
    shared = (
        [source for source in await platform.ledger.run(resources.listed, Source, True) if not source.spec.tenant]
        if owner
        else []
    )
    unseen = [one.name for one in shared if owner and not (view.find(Source, one.name) and view.may_read(owner, one))]
    return await platform.ledger.run(erasing.copies_elsewhere, scope.tombstone.selector, unseen)


async def near(platform: Platform, view: View, scope: Scope) -> Evidence:
    live = list({one.document: one for one in scope.versions if one.state == State.LIVE and one.chunks}.values())
    sample = random.sample(live, min(len(live), SAMPLE))
    found = [await _is_repeated(platform, view, scope, version) for version in sample]
    return Evidence(compared=len(sample), near_copies=sum(found))


async def _is_repeated(platform: Platform, view: View, scope: Scope, version: Version) -> bool:
    """Exact copies are counted apart."""
    ledger, index = platform.ledger, platform.index
    others = {
        source.name: view.id_of(source)
        for source in view.listed(Source)
        if source.spec.datastore == version.datastore
        and (version.tenant is None or view.may_read(version.tenant, source))
        and not view.blocking(Provenance(source.name, source.spec.tenant))
    }
    name = (await ledger.run(collections.require, version.datastore)).name
    middle = int(point_ids([(version.id, version.chunks)])[version.chunks // 2])
    for point in await index.read(name, [middle]) if others else ():
        hidden = [one.id for one in scope.versions if one.source in others]
        nearest, _ = await index.search(
            name, Search(point.dense, Terms([], []), [*others.values()], hidden, NEIGHBOURS)
        )
        alike = [version_of(one.id) for one in await index.read(name, [id for id, _ in nearest]) if _alike(point, one)]
        opened = await ledger.run(catalog.open_versions, [version.id, *alike]) if alike else []
        same = {one.digest for one in opened if one.version.id == version.id}
        return any(
            one.digest not in same and one.version.state == State.LIVE and not view.blocking(one.provenance)
            for one in opened
        )
    return False


def _alike(first: Point, second: Point) -> bool:
    ours, theirs = set(first.terms.ids), set(second.terms.ids)
    return len(ours & theirs) >= LEAST_SHARED_TERMS * len(ours) > 0
