"""Every kind of thing that derives from a document. Erasure, dry runs and receipts all go through this one list."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from rescind import rebuild
from rescind.applications import ENGINE
from rescind.errors import Unavailable
from rescind.findings import Change, Probe
from rescind.index import SENTINEL, Vector, point_ids, residue, version_of
from rescind.ledger import Topic, catalog, collections, erasing, leases, rings, until
from rescind.ledger.catalog import Version
from rescind.ledger.collections import Collection
from rescind.ledger.transaction import pages
from rescind.platform import Platform
from rescind.revocation.audit_findings import AuditFindings
from rescind.revocation.classifiers import Classifiers
from rescind.revocation.fingerprints import Fingerprints
from rescind.revocation.scope import Scope
from rescind.revocation.token_keys import TokenKeys
from rescind.revocation.weights import Weights

TRACE_VERSIONS = 200
WIPE_SECONDS = 5


class Artifact(Protocol):
    """`erase` and `verify` take all the Revocations that are due, to share their work. Both are safe to repeat."""

    kind: str
    method: str

    async def count(self, platform: Platform, scope: Scope) -> int: ...

    async def erase(self, platform: Platform, scopes: Sequence[Scope]) -> None: ...

    async def verify(self, platform: Platform, scopes: Sequence[Scope]) -> list[list[Probe]]: ...


class Caches:
    """Attention state in the engines, and with it whatever work any process had in hand."""

    kind = "attention cache"
    method = "Work that used the content was ended, and each engine zeroed its whole cache and all its adapter slots."

    async def count(self, platform: Platform, scope: Scope) -> int:
        return sum(lease.holder.role == ENGINE for lease in await platform.ledger.run(leases.listed))

    async def erase(self, platform: Platform, scopes: Sequence[Scope]) -> None:
        """Each process wipes itself when it learns that an erasure has begun. This only waits for them."""
        epoch = max(scope.tombstone.wipe_epoch for scope in scopes)
        bell = platform.ledger.bell(Topic.ACKNOWLEDGED)
        if waiting := await until(bell, lambda: unwiped(platform, epoch), lambda roles: not roles, WIPE_SECONDS):
            raise Unavailable(f"Still waiting for a wipe from: {', '.join(waiting)}.")

    async def verify(self, platform: Platform, scopes: Sequence[Scope]) -> list[list[Probe]]:
        wipes = [lease.wipe for lease in await platform.ledger.run(leases.listed) if lease.wipe]
        probe = Probe(
            looked_at="Each engine's cache, adapter slots and unsealed adapter files, for anything left by its wipe",
            sought=len(wipes),
            found=sum(not wipe.clean for wipe in wipes),
            control="a value planted before the wipe",
            control_found=all(wipe.control_found for wipe in wipes),
        )
        return [[probe] if wipes else [] for _ in scopes]


async def unwiped(platform: Platform, epoch: int) -> list[str]:
    """An expired lease counts too: a frozen process still has its memory."""
    return [lease.holder.role for lease in await platform.ledger.run(leases.listed) if lease.wiped < epoch]


class Chunks:
    kind = "chunk"
    method = (
        "The collection was rebuilt without their vectors, term ids, tags and sealed text, and the old one was dropped."
    )

    async def count(self, platform: Platform, scope: Scope) -> int:
        return sum(version.chunks for version in scope.versions)

    async def erase(self, platform: Platform, scopes: Sequence[Scope]) -> None:
        doomed = {version for scope in scopes for version in scope.versions}
        for name in await platform.ledger.run(collections.unlisted, await platform.index.collections()):
            await platform.index.drop(name)  # its keys are lost, and its vectors could be the target's
        for collection in await platform.ledger.run(collections.changed, 0):
            await rebuild.reunite(platform, collection.datastore)
        for collection in await platform.ledger.run(collections.changed, 0):
            here = [version for version in doomed if version.datastore == collection.datastore and version.chunks]
            # Points that the ledger does not list, as after a restore, could be the target's too.
            if not here and not await rebuild.is_due(platform, collection.datastore):
                continue
            has_failed, ids = any(scope.has_failed for scope in scopes), {version.id for version in here}
            spare = await platform.ledger.run(collections.spare, collection.datastore)
            await self._trace(platform, [collection, *filter(None, [spare])], here)
            if spare and not has_failed and spare.name in await platform.index.collections():
                await rebuild.prune_spare(platform, spare, ids)
            else:
                await rebuild.drop_spare(platform, collection.datastore)
            rebuilt = await rebuild.rebuild(platform, collection.datastore, ids, has_failed)
            for scope in scopes:
                if collection.datastore in scope.datastores:
                    scope.changes.append(Change(what="Collection", before=rebuilt.before, after=rebuilt.after))

    async def verify(self, platform: Platform, scopes: Sequence[Scope]) -> list[list[Probe]]:
        by_id = await self.look_up(platform, scopes)
        return [list(probes) for probes in zip(by_id, await self._scan(platform, scopes), strict=True)]

    async def look_up(self, platform: Platform, scopes: Sequence[Scope]) -> list[Probe]:
        index, present, controls = platform.index, [np.empty(0, np.int64)], []
        names = await index.collections()
        for active in await self._collections(platform, scopes):
            found = {other.name: await index.ids(other.name) for other in active.generations(names)}
            controls.append(active.name in found and SENTINEL in found[active.name])
            present += found.values()
        versions = version_of(np.concatenate(present))
        return [
            Probe(
                looked_at="Their ids, in every generation of the collection, with no filter",
                sought=len(scope.points),
                found=int(np.isin(versions, scope.ids).sum()),
                control="a point kept there for the purpose",
                control_found=all(controls),
                not_run=None if len(scope.points) else "there were no chunks to look for",
            )
            for scope in scopes
        ]

    async def _trace(self, platform: Platform, some: list[Collection], doomed: list[Version]) -> None:
        """Each distinct vector of each version, from every generation."""
        key, names = await platform.ledger.run(rings.key, rings.TRACES), await platform.index.collections()
        for page in pages(doomed, TRACE_VERSIONS):
            vectors: dict[int, dict[bytes, Vector]] = {}
            for present in (generation for collection in some for generation in collection.generations(names)):
                for ids in pages(point_ids([(version.id, version.chunks) for version in page]).tolist(), 2048):
                    for point in await platform.index.read(present.name, ids):
                        start = point.dense[: residue.WORDS].copy()
                        vectors.setdefault(version_of(point.id), {})[b"%d %b" % (point.id, start.tobytes())] = start
            traces = {version: residue.trace(key, list(found.values())) for version, found in vectors.items()}
            await platform.ledger.run(erasing.keep_traces, traces)

    async def _scan(self, platform: Platform, scopes: Sequence[Scope]) -> list[Probe]:
        ledger, index = platform.ledger, platform.index
        key = await ledger.run(rings.key, rings.TRACES)
        touched = await self._collections(platform, scopes)
        sentinels = [point.dense for active in touched for point in await index.read(active.name, [SENTINEL])]
        traces = [b"".join((await ledger.run(erasing.traces_of, scope.ids)).values()) for scope in scopes]
        found = await index.scan(key, b"".join([*traces, residue.trace(key, sentinels)])) if sentinels else None
        sizes = [len(packed) // residue.TRACE.itemsize for packed in traces]
        looked_at = "Their vectors' bytes, in every file of the index"
        if found is None:
            why = "the Qdrant server's disks are out of reach" if touched else "there were no chunks to look for"
            return [Probe(looked_at=looked_at, sought=size, not_run=why) for size in sizes]
        *theirs, controls = np.split(found, np.cumsum(sizes))
        return [
            Probe(
                looked_at=looked_at,
                sought=len(own),
                found=int(own.sum()),
                control="that point's vector",
                control_found=len(controls) == len(touched) and bool(controls.all()),
                not_run=None if len(scope.points) else "there were no chunks to look for",
            )
            for scope, own in zip(scopes, theirs, strict=True)
        ]

    async def _collections(self, platform: Platform, scopes: Sequence[Scope]) -> list[Collection]:
        datastores, names = {name for scope in scopes for name in scope.datastores}, await platform.index.collections()
        known = await platform.ledger.run(collections.changed, 0, spares_too=True)
        return [one for one in known if one.datastore in datastores and (not one.is_spare or one.generations(names))]


class Keys:
    kind = "document key"
    method = (
        "Each was deleted, and so was the key that wrapped it, from a table that was then rewritten. "
        "No copy of the sealed text, file name, metadata or subject ids opens, "
        "unless a backup or log that remains has the keys."
    )

    async def count(self, platform: Platform, scope: Scope) -> int:
        return len(scope.versions)

    async def erase(self, platform: Platform, scopes: Sequence[Scope]) -> None:
        doomed = list({id for scope in scopes for id in scope.ids})
        for ring, members in (await platform.ledger.run(rings.of_members, doomed)).items():
            await platform.ledger.run(rings.destroy, ring, members)
        await platform.ledger.run(rings.scrub)

    async def verify(self, platform: Platform, scopes: Sequence[Scope]) -> list[list[Probe]]:
        scan = await platform.ledger.run(rings.scan)
        where = "the key table's data file" if platform.settings.ledger_url else "the ledger's files"
        looked_at = f"Discarded wrapping keys, in {where}"
        on_disk = Probe(looked_at=looked_at, not_run="the ledger's role may not read PostgreSQL's files")
        if scan:
            complete = 0 < scan.live == scan.live_found
            on_disk = Probe(
                looked_at=looked_at, found=scan.others_found, control="every key still in use", control_found=complete
            )
        return [[await self._ask(platform, scope), on_disk] for scope in scopes]

    async def _ask(self, platform: Platform, scope: Scope) -> Probe:
        opened = sum([len(await platform.ledger.run(catalog.open_versions, page)) for page in pages(scope.ids)])
        return Probe(
            looked_at="Their keys, asked of the ledger with no filter",
            sought=len(scope.versions),
            found=opened,
            control="a key planted for the purpose",
            control_found=await platform.ledger.run(erasing.opens_planted_key),
        )


ARTIFACTS: tuple[Artifact, ...] = (
    Caches(),
    Chunks(),
    TokenKeys(),
    Fingerprints(),
    Keys(),
    Classifiers(),
    Weights(),
    AuditFindings(),
)
"""In the order of erasure."""
