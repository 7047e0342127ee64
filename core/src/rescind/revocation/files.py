"""The probes for sealed files in the blob store."""

import asyncio
from collections.abc import Sequence

from rescind import vault
from rescind.findings import Probe
from rescind.ledger import parts
from rescind.ledger.transaction import new_id
from rescind.platform import Platform


async def probe_files(platform: Platform, theirs: Sequence[set[int]]) -> list[list[Probe]]:
    if not any(theirs):
        return [[] for _ in theirs]
    planted = vault.path("control", new_id())
    await asyncio.to_thread(platform.vault.blobs.create, planted, b"")
    files = await platform.vault.files()
    await platform.vault.remove([planted])
    return [await _probes(platform, ids, set(files.values()), planted in files) if ids else [] for ids in theirs]


async def _probes(platform: Platform, ids: set[int], files: set[int], has_control: bool) -> list[Probe]:
    in_store = Probe(
        looked_at="Their files, in a listing of the blob store",
        sought=len(ids),
        found=len(ids & files),
        control="a file planted for the purpose",
        control_found=has_control,
    )
    in_ledger = Probe(
        looked_at="Their files' keys, asked of the ledger with no filter",
        sought=len(ids),
        found=len(await platform.ledger.run(parts.keys, list(ids))),
        control="a key planted for the purpose",
        control_found=await platform.ledger.run(parts.opens_planted_key),
    )
    return [in_store, in_ledger]
