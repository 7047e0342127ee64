import asyncio
import os
from pathlib import Path

import click

from rescind.settings import Settings
from rescind_cli.output import json_option, progress, show


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--master-key", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Its master.key.")
@click.option("--journal", metavar="BLOBS", help="The folder or URL that holds the newest `journal/`, to copy from.")
@click.option(
    "--without-journal", is_flag=True, help="Go on although the journal is lost. This is signed into the log."
)
@json_option
def restore(folder: Path, master_key: Path | None, journal: str | None, without_journal: bool, as_json: bool) -> None:
    """Fill an empty RESCIND_HOME from the backup in FOLDER, and replay the revocations made since.

    The master key and the journal may be in place already. Whatever was erased after the backup is blocked at once,
    and erased again by `rescind up`.
    """
    from rescind import backups

    os.umask(0o077)
    settings, given = Settings.from_environment(), backups.Restoring(folder, master_key, journal, without_journal)
    with progress() as report:
        restored = asyncio.run(backups.restore(settings, given, report))
    show(
        restored.plain(),
        as_json,
        f"Restored {restored.id}. Run `rescind up` now, to erase again what was revoked since.",
    )
