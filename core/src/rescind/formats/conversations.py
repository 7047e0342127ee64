"""Records that are conversations, in the forms in which training data is shared."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rescind import limits

Turns = tuple[tuple[str, str], ...]

LISTS = ("messages", "conversations")
ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "gpt": "assistant",
}
PAIRS = (
    ("question", "answer"),
    ("prompt", "completion"),
    ("prompt", "response"),
    ("instruction", "output"),
    ("instruction", "response"),
)


def take_list(fields: dict[str, Any]) -> Turns:
    """Removes the field that has the turns. A list of anything else stays an ordinary field."""
    for name in [name for name in fields if name.strip().casefold() in LISTS]:
        listed = fields[name]
        if isinstance(listed, str):  # a table's cell
            with suppress(ValueError, RecursionError):
                listed = json.loads(listed)
        if isinstance(listed, list) and listed and all(isinstance(one, dict) and _role(one) for one in listed):
            del fields[name]
            return tuple((ROLES.get(_role(one), _role(one)), _content(one)) for one in listed)
    return ()


def pair(named: Mapping[str, Any]) -> Turns:
    for asked, answered in PAIRS:
        if asked in named and answered in named:
            question = "\n\n".join(str(named[name]) for name in (asked, "input") if name in named)
            opening = [("system", str(named["system"]))] if "system" in named else []
            return (*opening, ("user", question), ("assistant", str(named[answered])))
    return ()


def teachable(turns: Turns) -> Turns:
    """Nothing, for one that is better learned as plain text."""
    roles = {role for role, _ in turns}
    is_chat = {"user", "assistant"} <= roles <= set(ROLES.values()) and all(content for _, content in turns)
    return turns if is_chat and sum(len(content) for _, content in turns) <= limits.CHAT_CHARACTERS else ()


def _role(turn: Mapping[str, Any]) -> str:
    return str(turn.get("role") or ("value" in turn and turn.get("from")) or "").casefold()


def _content(turn: Mapping[str, Any]) -> str:
    content = turn.get("content", turn.get("value", ""))
    parts = content if isinstance(content, list) else [content]
    return "\n".join(str(part.get("text", "") if isinstance(part, dict) else part) for part in parts)
