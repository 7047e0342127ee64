"""Parts in the blob store, sealed. Beneath the fence: a caller must hold what it reads or writes."""

import asyncio
from collections.abc import Iterable

from cryptography.exceptions import InvalidTag

from rescind import sealing
from rescind.blobs import Blobs
from rescind.errors import Invalid, Unavailable
from rescind.ledger import Ledger, parts
from rescind.ledger.parts import Lineage, Part
from rescind.ledger.transaction import new_id
from rescind.limits import MIB

FOLDER = "adapters"
RESERVE = 512 * MIB


class Vault:
    def __init__(self, ledger: Ledger, blobs: Blobs) -> None:
        self._ledger, self.blobs = ledger, blobs

    async def put(self, part: Part, tenant: str, seen: Lineage, data: bytes) -> None:
        if (free := self.blobs.free_bytes()) is not None and free < len(data) + RESERVE:
            message = (
                f"The blob store has {free // MIB:,} MiB free, which the journal of revocations needs. Enlarge it."
            )
            raise Invalid(message, "NoSpace")
        key = await self._ledger.run(parts.add, part, tenant, seen)
        await asyncio.to_thread(
            lambda: self.blobs.create(path(part.adapter, part.id), sealing.seal(key, data, part.id))
        )

    async def add(self, owner: str, address: str, seen: Lineage, data: bytes) -> int:
        """A part that is no adapter's."""
        await self.put(part := Part(new_id(), owner, address, "", len(data), ""), "", seen, data)
        return part.id

    async def get(self, adapter: str, id: int) -> bytes:
        key = (await self._ledger.run(parts.keys, [id])).get(id)
        sealed = await asyncio.to_thread(self.blobs.read, path(adapter, id))
        if key is None or sealed is None:
            if adapter == parts.LAYERS:
                raise Unavailable("The Model's unlearning layer is gone. `rescind get models` says more.")
            raise Unavailable(f'A file of Adapter "{adapter}" is gone. `rescind get adapter {adapter}` says more.')
        try:
            return await asyncio.to_thread(sealing.unseal, key, sealed, id)
        except InvalidTag:
            cure = f'Remove it, and Adapter "{adapter}" makes it again.'
            cure = "Put it back from a backup." if adapter == parts.LAYERS else cure
            raise Unavailable(f"The file {path(adapter, id)} in the blob store is damaged. {cure}") from None

    async def files(self, adapter: str = "") -> dict[str, int]:
        """Each with its part. One that is half written counts too."""
        names = await asyncio.to_thread(self.blobs.listed, f"{FOLDER}/{adapter}")
        stems = {name: name.rpartition("/")[2].strip(".").partition(".")[0] for name in names}
        return {name: int(stem) for name, stem in stems.items() if stem.isdecimal()}

    async def whole(self, adapter: str) -> set[int]:
        return {id for name, id in (await self.files(adapter)).items() if name == path(adapter, id)}

    async def remove(self, names: Iterable[str]) -> None:
        await asyncio.to_thread(self.blobs.remove, list(names))

    async def remove_strays(self, adapter: str = "") -> None:
        """The files that the ledger has no key for. It learns of each before it is written, so it is asked last."""
        if files := await self.files(adapter):
            known = await self._ledger.run(parts.ids)
            await self.remove(name for name, id in files.items() if id not in known)


def copy(source: Blobs, target: Blobs) -> None:
    for name in source.listed(FOLDER):
        if "/." not in name and (data := source.read(name)) is not None:
            target.create(name, data)


def path(adapter: str, id: int) -> str:
    return f"{FOLDER}/{adapter}/{id}"
