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


def listed(value: Any) -> Turns:
    """Nothing, unless each turn has a role, text, and no more: whatever else it has must stay in the record's text."""
    if isinstance(value, str) and value.startswith("["):  # a table's cell
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    turns = [*map(_turn, value)] if isinstance(value, list) else []
    return () if None in turns else tuple(turn for turn in turns if turn and turn[1])


def of(named: Mapping[str, Any]) -> Turns:
    """From a record's fields, by their names in lower case. Nothing, for one that is better learned as plain text."""
    turns = next(filter(None, (listed(named.get(name)) for name in LISTS)), ()) or _pair(named)
    if "system" in named and turns and turns[0][0] != "system":
        turns = (("system", str(named["system"])), *turns)
    is_chat = {"user", "assistant"} <= {role for role, _ in turns} <= set(ROLES.values())
    is_chat &= len(turns) <= limits.CHAT_TURNS
    return turns if is_chat and sum(len(content) for _, content in turns) <= limits.CHAT_CHARACTERS else ()


def _pair(named: Mapping[str, Any]) -> Turns:
    for asked, answered in PAIRS:
        if asked in named and answered in named:
            if any(isinstance(named[name], list) for name in (asked, answered)):
                sides = listed(named[asked]), listed(named[answered])
                return sides[0] + sides[1] if all(sides) else ()
            question = "\n\n".join(str(named[name]) for name in (asked, "input", "context") if name in named)
            return ("user", question), ("assistant", str(named[answered]))
    return ()


def _turn(given: Any) -> tuple[str, str] | None:
    for who, what in (("role", "content"), ("from", "value")):
        if isinstance(given, dict) and who in given and given.keys() <= {who, what, "weight"}:
            role, content = str(given[who]).casefold(), given.get(what, "")
            parts = content if isinstance(content, list) else [content]
            texts = [one.get("text") if isinstance(one, dict) else str(one) for one in parts]
            return None if None in texts else (ROLES.get(role, role), "\n".join(map(str, texts)))
    return None
