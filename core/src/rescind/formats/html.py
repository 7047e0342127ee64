"""HTML, less what a reader of the page would not see or would pass over."""

import re
from collections.abc import Iterator
from typing import Any

import lxml.html
from lxml import etree

from rescind.formats import tables
from rescind.formats.file import File, Parsed

UNREAD = {"head", "script", "style", "template", "noscript", "svg", "nav", "select"}
HEADINGS = {f"h{level}": "#" * level for level in range(1, 7)}
TABLE_PARTS = {"caption", "colgroup", "col", "thead", "tbody", "tfoot", "tr", "td", "th"}
LINES = {"br", "li", "dt", "dd", "tr"}
PARAGRAPHS = {*lxml.html.defs.block_tags, "article", "aside", "details", "figcaption", "figure", "footer", "header"}
PARAGRAPHS |= {"main", "section", "summary"}


def read(file: File) -> Iterator[Parsed]:
    declared = re.search(rb"""<meta[^>]{1,200}charset=["']?([\w-]+)""", (data := file.data())[:4096], re.IGNORECASE)
    yield parse(file.decoded(data, declared[1].decode() if declared else None))


def parse(markup: str) -> Parsed:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    markup = re.sub(r"(?i)</(body|html)>", "", markup)  # a browser shows what follows them too
    root = etree.fromstring(markup.encode(errors="replace") or b" ", parser)
    if root is None:
        return Parsed([])
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in _text(root).split("\n"))).strip()
    heading = root.find(".//h1")
    return Parsed([text], title=root.findtext("head/title") or (None if heading is None else heading.text_content()))


def _text(root: Any) -> str:
    parts = []
    walk = etree.iterwalk(root, ("start", "end"))
    for event, element in walk:
        tag = element.tag
        if event == "start":
            whole = _as_a_whole(element) if element is not root else None
            if whole is not None:
                walk.skip_subtree()
            opening = "\n- " if tag == "li" else "\n" if tag in LINES else "\n\n" if tag in PARAGRAPHS else ""
            parts += [opening, _spaced(element.text) if whole is None else whole]
        elif element is not root:
            parts += ["\n\n" if tag in PARAGRAPHS and tag not in LINES else "", _spaced(element.tail)]
    return "".join(parts)


def _as_a_whole(element: Any) -> str | None:
    """The text of an element whose children do not simply follow one another."""
    tag = element.tag
    is_hidden = element.get("hidden") not in (None, "until-found") or "display:none" in element.get(
        "style", ""
    ).replace(" ", "")
    if tag in UNREAD or element.get("role") == "navigation" or is_hidden:
        return ""
    if tag == "sup" and re.fullmatch(r"[-+−]?\d+", power := element.text_content()):
        return f"^{power}"
    if tag in HEADINGS:
        return f"{HEADINGS[tag]} {' '.join(_text(element).split())}"
    if tag == "pre":
        return f"```\n{element.text_content().strip()}\n```"
    if tag == "img":
        return f" {_spaced(element.get('alt'))} "
    if tag == "table" and _is_plain_table(element):
        rows = [[cell for cell in row if cell.tag in ("td", "th")] for row in element.iter("tr")]
        cells = [[tables.cell(_text(cell)) for cell in row] for row in rows]
        is_regular = len({len(row) for row in rows}) == 1
        has_header = is_regular and all(cell.tag == "th" for cell in rows[0])
        captions = [_text(caption) for caption in element.iter("caption")]
        return "\n".join([*captions, *tables.lines(cells, has_header)]) if rows else None
    return None


def _is_plain_table(table: Any) -> bool:
    """One with others inside is only there for the layout, and one with anything between its cells is read in order."""
    between = [part for holder in table.iter("table", "thead", "tbody", "tfoot", "tr") for part in holder]
    return table.find(".//table") is None and all(part.tag in TABLE_PARTS for part in between)


def _spaced(text: str | None) -> str:
    return re.sub(r"\s+", " ", text) if text else ""
