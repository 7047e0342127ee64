import json
from pathlib import Path
from typing import Any

import click

from rescind.errors import Invalid
from rescind_cli.output import json_option, say


@click.group()
def guard() -> None:
    """Try the guards on your own texts."""


@guard.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
def check(file: Path, as_json: bool) -> None:
    """Replay the `text` and `prompt` of each line of a JSON Lines FILE through the stopper. Needs no server.

    Prints one line of JSON for each, with `stopped`.
    """
    from rescind import text

    try:
        lines = text.exactly(file.read_bytes()).split("\n")
    except Invalid as error:
        raise Invalid(f"{file} cannot be read: {error}.") from None
    rows = [(number, _row(file, number, line)) for number, line in enumerate(lines, 1) if line.strip()]
    for number, row in rows:
        say(json.dumps({"line": number, **{name: row[name] for name in ("id",) if name in row}, **_replayed(row)}))


def _row(file: Path, number: int, line: str) -> dict[str, Any]:
    try:
        row = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        row = None
    if (
        not isinstance(row, dict)
        or not isinstance(row.get("text"), str)
        or not isinstance(row.get("prompt") or "", str)
    ):
        raise Invalid(f'{file}, line {number}: it must be a JSON object whose "text", and any "prompt", are strings.')
    return row


def _replayed(row: dict[str, Any]) -> dict[str, Any]:
    from rescind.guards import prompts
    from rescind.guards.stopper import Stopper

    if prompts.screen([row.get("prompt") or ""]).is_attack:
        return {"stopped": True, "cause": "repetitive_prompt", "at": 0}
    stopper = Stopper()
    cause = stopper.feed(row["text"], is_last=True)
    return {"stopped": True, "cause": cause, "at": stopper.checked} if cause else {"stopped": False}
