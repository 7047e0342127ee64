"""How commands print: JSON for programs, and text for people with progress on standard error."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
LINE_SECONDS = 5
COMPARISONS = {"=": "eq", "!=": "ne", ">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}

json_option = click.option(
    "-o",
    "--output",
    "as_json",
    type=click.Choice(["text", "json"]),
    default="text",
    callback=lambda _context, _option, value: value == "json",
    help="How to print the result.",
)
tenant_option = click.option("--tenant", help="The Tenant to act for. A tenant's own key needs none.")


def pairs(_context: click.Context, _option: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    if not all("=" in pair[1:] for pair in given):
        raise click.BadParameter("write it as NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in given)


def _filter(_context: click.Context, _option: click.Parameter, given: Sequence[str]) -> dict[str, Any] | None:
    def parsed(text: str) -> Any:
        if not text.lstrip().startswith("{") and (match := re.fullmatch(r"(.+?)\s*([<>!]?=|[<>])\s*(.*)", text)):
            return {"type": COMPARISONS[match[2]], "key": match[1], "value": match[3]}
        try:
            return json.loads(text)
        except ValueError:
            raise click.BadParameter("write it as NAME=VALUE, NAME>=VALUE and so on, or in OpenAI's JSON.") from None

    parts = [*map(parsed, given)]
    return {"type": "and", "filters": parts} if len(parts) > 1 else next(iter(parts), None)


filter_option = click.option(
    "--filter", multiple=True, callback=_filter, help="On metadata: team=legal, 'year>=2020', or JSON. Can be repeated."
)


def say(text: str = "", newline: bool = True, aside: bool = False) -> None:
    """Documents and answers can hold terminal escapes, which must stay text."""
    click.echo(CONTROL.sub("\ufffd", text), nl=newline, err=aside)


def show(value: Any, as_json: bool, text: str) -> None:
    if as_json:
        click.echo(json.dumps(value, indent=2))
    elif text:
        say(text)


def page(hit: dict[str, Any]) -> str:
    return f", p. {hit['page']}" if "page" in hit else ""


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [[" ".join(str("" if cell is None else cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A line that is kept up to date on a terminal. Elsewhere, a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("") as status:
            yield lambda text: status.update(Text(text))
        return
    last = time.monotonic()

    def report(text: str) -> None:
        nonlocal last
        if time.monotonic() - last > LINE_SECONDS:
            last = time.monotonic()
            say(text, aside=True)

    yield report
