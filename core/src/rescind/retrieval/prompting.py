"""Where retrieved passages go in a conversation, and how an answer credits them."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from rescind.generation import Message
from rescind.passages import Passage
from rescind.retrieval.hits import Hit

INSTRUCTION = "Answer the question from the passages above."
MARKUP = re.compile(r"[\\`*\[\]<>]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")


def shown(hits: Sequence[Hit]) -> str:
    """The best goes last, next to the question, where a small model attends most."""
    passages = (Passage(hit.text, section=tuple(filter(None, [hit.section]))).headed(hit.title) for hit in hits[::-1])
    return "\n\n".join(passages)


def with_passages(messages: Sequence[Message], question: int, hits: Sequence[Hit]) -> tuple[Message, ...]:
    """Into the user's turn at that position: passages have no authority, and not every template has a system turn."""
    if not hits:
        return tuple(messages)
    content = f"{shown(hits)}\n\n{INSTRUCTION}\nQuestion: {messages[question].content}"
    return (*messages[:question], Message("user", content), *messages[question + 1 :])


def footnotes(hits: Sequence[Hit]) -> list[tuple[Hit, str]]:
    """A line for each document. Chat clients show it as Markdown, in which a title must stay text."""
    documents: dict[str, list[Hit]] = {}
    for hit in hits:
        documents.setdefault(hit.document, []).append(hit)
    lines = []
    for number, (hit, *more) in enumerate(documents.values(), 1):
        pages = sorted({one.page for one in (hit, *more) if one.page})
        where = f", p. {', '.join(map(str, pages))}" if pages else ""
        terms = "; ".join(dict.fromkeys(filter(None, [hit.attribution, hit.document_license, hit.license])))
        text = MARKUP.sub(r"\\\g<0>", " ".join(f"{hit.title or hit.filename}{where} ({terms})".split()))
        address = quote(hit.url or "", safe="%/:=&?~#+!$,;@")
        lines.append((hit, f"{number}. {text}" + f" <{address}>" * address.startswith(("https://", "http://"))))
    return lines
