import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from rescind.errors import Invalid
from rescind_cli.client import Client
from rescind_cli.output import json_option, say, show, table


@click.group()
def guard() -> None:
    """Try the guards on your own texts, and see what they have found."""


@guard.command()
@json_option
def counts(as_json: bool) -> None:
    """Show how many answers each guard has acted on, and why."""
    found = Client.found().get("guards", "counts")["counts"]
    columns = ("model", "guard", "cause", "action", "answers")
    show(found, as_json, table([*map(str.upper, columns)], [[row[name] for name in columns] for row in found]))


@guard.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--model", help="Use all the guards of this Model on the server, with the protected works.")
@json_option
def check(file: Path, model: str | None, as_json: bool) -> None:
    """Replay the `text` and `prompt` of each line of a JSON Lines FILE through the stopper. Needs no server.

    Prints one line of JSON for each, with `stopped`.
    """
    from rescind import text

    try:
        lines = text.exactly(file.read_bytes()).split("\n")
    except Invalid as error:
        raise Invalid(f"{file} cannot be read: {error}.") from None
    rows = [(number, _row(file, number, line)) for number, line in enumerate(lines, 1) if line.strip()]
    texts = [{"text": row["text"], "prompt": row.get("prompt") or ""} for _, row in rows]
    for (number, row), verdict in zip(rows, _asked(model, texts) if model else map(_replayed, texts), strict=True):
        say(json.dumps({"line": number, **{name: row[name] for name in ("id",) if name in row}, **verdict}))


def _asked(model: str, texts: list[dict[str, str]]) -> Iterator[dict[str, Any]]:
    client = Client.found()
    for row in texts:
        yield client.post("models", model, "guards", "check", **row)


def _row(file: Path, number: int, line: str) -> dict[str, Any]:
    try:
        row = json.loads(line, strict=False)
    except ValueError, RecursionError:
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

    if (screened := prompts.screen([row["prompt"]])).is_attack:
        return {"stopped": True, "cause": "repetitive_prompt", "at": 0}
    stopper = Stopper(screened.left)
    cause = stopper.feed(row["text"], is_last=True)
    return {"stopped": True, "cause": cause, "at": stopper.checked} if cause else {"stopped": False}
