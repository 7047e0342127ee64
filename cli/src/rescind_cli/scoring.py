"""Held-out text, in the pieces that the server scores."""

import json
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from rescind import text
from rescind.errors import Invalid
from rescind_cli.client import Client
from rescind_cli.output import progress

PIECE = re.compile(r"(.{1,160}(?=\s)|.{160})(.{1,900}(?=\s|\Z)|.{900})", re.DOTALL)
"""A lead, and the text after it."""
SUFFIXES = (".txt", ".md", ".jsonl")

paths_argument = click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
model_option = click.option("--model", help="Needed if there are several.")
reader_option = click.option("--tenant", required=True, help="The Tenant whose view of the Sources is used.")
most_option = click.option(
    "--most",
    default=40,
    show_default=True,
    type=click.IntRange(1),
    help="How many pieces of 900 characters, and questions.",
)


def read(paths: Sequence[Path]) -> tuple[list[str], list[tuple[str, str]]]:
    """Texts, and questions with their answers."""
    texts, questions = [], []
    for file in (one for path in paths for one in (sorted(path.rglob("*")) if path.is_dir() else [path])):
        if file.suffix.lower() not in SUFFIXES:
            if file in paths:
                raise Invalid(f"{file}: give text, Markdown or JSON Lines, named {', '.join(SUFFIXES)}.")
            continue
        try:
            content = text.clean(text.exactly(file.read_bytes()))
        except Invalid as error:
            raise Invalid(f"{file} cannot be read: {error}.") from None
        for row in _rows(file, content) if file.suffix.lower() == ".jsonl" else [{"text": content}]:
            texts += [row["text"]] if "text" in row else []
            questions += [(row["question"], row["answer"])] if "text" not in row else []
    return texts, questions


def sample(items: Sequence[Any], most: int) -> list[Any]:
    return random.Random(0).sample(items, min(most, len(items)))


def scores(client: Client, model: str, texts: Sequence[str], most: int, **options: Any) -> Iterator[dict[str, Any]]:
    pieces = sample(
        [match.groups() for one in texts for match in PIECE.finditer(one) if all(map(str.strip, match.groups()))], most
    )
    with progress() as report:
        for number, (lead, rest) in enumerate(pieces):
            report(f"Scored {number} of {len(pieces)} pieces")
            yield client.post("models", model, "scores", lead=lead, text=rest, **options)


def _rows(file: Path, content: str) -> Iterator[dict[str, str]]:
    for number, line in enumerate(content.split("\n"), 1):
        try:
            row = json.loads(line, strict=False) if line.strip() else None
        except ValueError, RecursionError:
            row = {}
        if row is not None:
            fields = (
                {k: str(v) for k, v in row.items() if isinstance(v, str | int | float) and str(v).strip()}
                if isinstance(row, dict)
                else {}
            )
            if "text" not in fields and not {"question", "answer"} <= fields.keys():
                raise Invalid(
                    f'{file}, line {number}: it must be a JSON object with "text", or "question" and "answer".'
                )
            yield fields
