import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

import click

from rescind.errors import Invalid, Unavailable
from rescind.settings import Settings
from rescind.values import now
from rescind_cli.output import json_option, progress, show


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--keep", metavar="DURATION", help="How long you will keep it, such as P90D. Receipts repeat the date.")
@json_option
def backup(folder: Path, keep: str | None, as_json: bool) -> None:
    """Copy the ledger and the index of the installation in RESCIND_HOME to a new FOLDER. It may be running.

    The master key and the journal are left out on purpose. Keep both elsewhere: a restore needs them.
    """
    from rescind import backups, files
    from rescind.index.edge import EdgeIndex
    from rescind.ledger.database import Database
    from rescind.platform import Platform
    from rescind.resources.revocation import after, checked_duration

    try:
        expires_at = after(now(), checked_duration(keep)) if keep else None
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--keep") from None
    settings = Settings.from_environment()
    if not settings.master_key_file.exists():
        raise Invalid(f"There is no installation in {settings.home}. Set RESCIND_HOME.")

    async def run() -> None:
        async with AsyncExitStack() as stack:
            try:
                stack.enter_context(files.own(settings.home))
            except Unavailable:
                if not (server := settings.local_server()):
                    raise
                platform = await Platform.connect(replace(settings, sockets=Path(server.sockets)))
            else:
                index = None if settings.qdrant_url else EdgeIndex(settings.index_folder)
                platform = await Platform.connect(settings, await Database(settings).prepare(), index)
            stack.push_async_callback(platform.aclose)
            with progress() as report:
                made = await backups.back_up(platform, folder, expires_at, report)
        show(made.plain(), as_json, f"Wrote {made.id} to {folder}. Keep master.key and the journal elsewhere.")

    asyncio.run(run())
