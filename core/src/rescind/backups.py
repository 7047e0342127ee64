"""Backups: a folder with a SQLite ledger, Edge shards and adapters' files, whatever the installation itself runs on.

The master key and the journal stay out. Without the key a backup cannot be read, and with the journal a restored one
cannot bring back what was revoked since.
"""

import asyncio
import secrets
import shutil
from collections.abc import Callable
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from rescind import files, rebuild, vault
from rescind.blobs import Blobs
from rescind.errors import Invalid
from rescind.fence import Journal
from rescind.index import CollectionMissing, Index, point_ids
from rescind.index.edge import EdgeIndex
from rescind.ledger import Ledger, Transaction, collections, copying, receipts, rings
from rescind.ledger.database import Database, migrate
from rescind.ledger.receipts import Backup
from rescind.ledger.transaction import pages
from rescind.platform import Platform, connect_index
from rescind.sealing import MasterKey
from rescind.settings import Settings
from rescind.values import now

RECORD = "backup.json"
"""Written last, so a folder without it is not a backup."""

Report = Callable[[str], None]


@dataclass(frozen=True)
class Restoring:
    backup: Path
    master_key: Path | None = None
    journal: str | None = None
    without_journal: bool = False


async def back_up(platform: Platform, folder: Path, expires_at: datetime | None, report: Report) -> Backup:
    if folder.exists() and any(folder.iterdir()):
        raise Invalid(f"{folder} is not empty. Back up to a new folder.")
    if folder.resolve().is_relative_to(platform.settings.home.resolve()):
        raise Invalid(f"{folder} is inside RESCIND_HOME, where erased content must not stay. Back up to another place.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    backup = Backup(id=f"backup-{secrets.token_hex(4)}", taken_at=now(), expires_at=expires_at)
    await platform.ledger.run(_record, backup)  # first, so that no receipt can fail to name it
    await platform.journal.settle()

    layout = Settings(folder)
    async with aclosing(Database(layout)) as copy, aclosing(EdgeIndex(layout.index_folder)) as shards:
        report("Copying the ledger")
        await copy.run(migrate)
        async with aclosing(Database(platform.settings)) as source:
            await copy.run(copying.fill_from, source.engine)
        report("Copying adapters")
        await asyncio.to_thread(vault.copy, platform.vault.blobs, Blobs(layout.blobs))
        await _copy_index(copy, platform.ledger, platform.index, shards, report)
    files.write_durably(folder / RECORD, backup.model_dump_json().encode())
    return backup


async def restore(settings: Settings, given: Restoring, report: Report) -> Backup:
    """Everything is checked on a copy first, and the ledger is put in place last."""
    if not (given.backup / RECORD).is_file():
        raise Invalid(f"{given.backup} is not a complete backup: it has no {RECORD}.")
    try:
        backup = Backup.model_validate_json((given.backup / RECORD).read_bytes())
    except ValueError:
        raise Invalid(f"{given.backup / RECORD} is damaged. Use another backup.") from None
    master = MasterKey(given.master_key or settings.master_key_file)
    async with AsyncExitStack() as stack:
        stack.enter_context(files.own(settings.home))
        if settings.ledger_file.exists() or settings.index_folder.exists():
            raise Invalid(f"{settings.home} holds an installation already. Restore into an empty RESCIND_HOME.")
        staged = Settings(settings.restore_folder)
        shutil.rmtree(staged.home, ignore_errors=True)
        stack.callback(shutil.rmtree, staged.home, ignore_errors=True)
        report("Reading the backup")
        shutil.copytree(given.backup, staged.home, copy_function=shutil.copyfile)
        ledger = await stack.enter_async_context(aclosing(Database(staged)))
        ledger.master = master
        await ledger.run(migrate)
        await ledger.run(rings.key, rings.DIGESTS)
        target = await stack.enter_async_context(aclosing(Database(settings))) if settings.ledger_url else None
        if target:
            await target.run(migrate)
            if not await target.run(copying.is_empty):
                raise Invalid("The database in RESCIND_LEDGER_URL holds a ledger already. Restore into an empty one.")

        report("Replaying the journal")
        blobs = Blobs(settings.blobs)
        if given.journal:
            Journal.copy(Blobs(given.journal), blobs)
        journal = Journal(ledger, blobs)
        await (journal.start_again() if given.without_journal else journal.compare())

        vault.copy(Blobs(staged.blobs), blobs)
        if given.master_key:
            files.write_durably(settings.master_key_file, master.path.read_bytes())
        if settings.qdrant_url:
            shards = await stack.enter_async_context(aclosing(EdgeIndex(staged.index_folder)))
            server = await stack.enter_async_context(aclosing(connect_index(settings)))
            await _copy_index(ledger, ledger, shards, server, report)
        else:
            files.sync_all(staged.index_folder)
            staged.index_folder.rename(settings.index_folder)
        if target:
            await target.run(copying.fill_from, ledger.engine)
        else:
            await ledger.aclose()
            files.sync(staged.ledger_file.rename(settings.ledger_file))
        files.sync(settings.home)
    return backup


def _record(tx: Transaction, backup: Backup) -> None:
    tx.lock()
    receipts.put_backup(tx, backup)
    receipts.journal_backup(tx, backup)


async def _copy_index(snapshot: Ledger, live: Ledger, source: Index, target: Index, report: Report) -> None:
    """What the snapshot lists, from whichever generation is active as each page is read."""
    for collection in await snapshot.run(collections.changed, 0):
        if collection.generations(await target.collections()):
            raise Invalid(
                f'The index has a collection of Datastore "{collection.datastore}" already. Use an empty one.'
            )
        await target.create(collection.name, await snapshot.run(rebuild.layout, collection))
        ids = point_ids(await rebuild.committed(snapshot, collection.datastore)).tolist()
        for done, page in enumerate(pages(ids, rebuild.COPY_POINTS)):
            report(f"Copying {collection.datastore}: {done * rebuild.COPY_POINTS:,} of {len(ids):,} chunks")
            try:
                points = await source.read(await _active(live, collection), page)
            except CollectionMissing:
                points = await source.read(await _active(live, collection), page)
            await target.write(collection.name, points)


async def _active(live: Ledger, copied: collections.Collection) -> str:
    active = await live.run(collections.require, copied.datastore)
    if active.prefix != copied.prefix:
        raise Invalid(f'Datastore "{copied.datastore}" changed its embedding model meanwhile. Back up again.')
    return active.name
