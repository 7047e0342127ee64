"""Destroying the builds and checkpoints that an Adapter has outgrown."""

from datetime import timedelta
from itertools import pairwise

from rescind import binding
from rescind.ledger import Transaction, builds, findings, jobs, parts, rings, tombstones
from rescind.platform import Platform
from rescind.provenance import Provenance, Selector
from rescind.resources import Adapter
from rescind.values import now

LINGER = timedelta(minutes=10)
"""For the requests that began with the build before."""


async def sweep(platform: Platform, adapter: Adapter) -> None:
    if await platform.ledger.run(_sweep, adapter):
        await platform.vault.remove_strays(adapter.name)


def _sweep(tx: Transaction, adapter: Adapter) -> bool:
    """What a Revocation has bound is left for it: for its receipt to count, or its withdrawal to bring back."""
    if not _unneeded(tx, adapter):
        return False
    tx.lock()
    is_busy = any(jobs.get(tx, kind, adapter.name) for kind in jobs.FOR_ADAPTERS)
    held = binding.standing_holds(tx).values()
    if is_busy or any(adapter.name in one.adapters or adapter.spec.tenant in one.tenants for one in held):
        return False
    doomed = _unneeded(tx, adapter)
    dropped = Selector(builds=tuple(build.id for build in builds.drop(tx, adapter.name, doomed)))
    binding.destroy_unheld_findings(tx, findings.touched(tx, dropped))  # no Revocation could trace them any more
    parts.destroy(tx, list(doomed))
    rings.scrub(tx)
    return True


def _unneeded(tx: Transaction, adapter: Adapter) -> set[int]:
    known = builds.get(tx, adapter.name)
    needed = {id for build in known.kept[-1:] for id in build.parts}
    for build, successor in pairwise(known.kept):
        bound = Provenance(tenant=adapter.spec.tenant, build=build.id)
        is_in_use = build.id == known.released or now() < successor.published_at + LINGER
        if is_in_use or tombstones.touching(tx, [bound]).covering(bound):
            needed.update(build.parts)
    return {part.id for part in parts.of(tx, adapter.name)} - needed
