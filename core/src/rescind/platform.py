"""The shared parts of an installation, as one process reaches them."""

from dataclasses import dataclass

from rescind.blobs import Blobs
from rescind.fence import Fence, Journal
from rescind.index import Index, remote
from rescind.ledger import Ledger, rings
from rescind.ledger.database import Database
from rescind.ledger.remote import RemoteLedger
from rescind.settings import Settings
from rescind.vault import Vault


@dataclass(frozen=True)
class Platform:
    settings: Settings
    ledger: Ledger
    index: Index
    journal: Journal
    vault: Vault
    digest_key: bytes

    @classmethod
    async def connect(cls, settings: Settings, ledger: Ledger | None = None, index: Index | None = None) -> Platform:
        ledger = ledger or (Database(settings) if settings.ledger_url else RemoteLedger(settings.socket("ledger")))
        blobs, key = Blobs(settings.blobs), await ledger.run(rings.key, rings.DIGESTS)
        return cls(
            settings, ledger, index or connect_index(settings), Journal(ledger, blobs), Vault(ledger, blobs), key
        )

    async def join(self, role: str) -> Fence:
        return await Fence(self.ledger, self.journal, role, self.settings.lease_seconds).start()

    async def aclose(self) -> None:
        await self.index.aclose()
        await self.ledger.aclose()


def connect_index(settings: Settings) -> Index:
    if not settings.qdrant_url:
        return remote.connect(settings.socket("index"))
    from rescind.index.server import ServerIndex  # qdrant-client is slow to import, and most processes never need it

    return ServerIndex.at(settings.qdrant_url, settings.qdrant_key)
