import sys
import time

import click

from rescind.errors import RescindError
from rescind_cli.client import Client
from rescind_cli.commands.ingest import name_failures
from rescind_cli.output import json_option, progress, show

LOOK_SECONDS = 0.25


@click.command()
@click.argument("source")
@click.option("--status", is_flag=True, help="Only say how the last sync went.")
@json_option
def sync(source: str, status: bool, as_json: bool) -> None:
    """Sync SOURCE with its spec.sync.uri now, and name the files that failed."""
    client = Client.found()
    standing = (client.get if status else client.post)("sources", source, "sync")
    with progress() as report:
        while standing["running"] and not standing["error"] and not status:
            report(f"Syncing source/{source}")
            time.sleep(LOOK_SECONDS)
            standing = client.get("sources", source, "sync")
    if standing["error"]:
        raise RescindError(f"source/{source}: {standing['error']} The sync will be tried again.")
    name_failures(standing["failures"])
    last = standing["last"]
    said = f"{last['files']:,} files, of which {last['failed']:,} failed, at {last['finishedAt']}" if last else ""
    show(standing, as_json, f"source/{source}: " + "; ".join(filter(None, [said, "syncing now" * standing["running"]])))
    sys.exit(1 if standing["failures"] else 0)
