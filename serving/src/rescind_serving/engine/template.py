"""From messages to tokens, such that only the chat template can open or close a turn."""

import json
import re
import secrets
from collections.abc import Sequence
from datetime import date
from typing import Any

from jinja2 import TemplateError

from rescind.errors import Invalid
from rescind.generation import Message

TOOLS = (
    'You can call these functions:\n{}\nTo call one, write <tool_call>\n{{"name": ..., "arguments": ...}}\n</tool_call>'
)


class ChatTemplate:
    def __init__(self, tokenizer: Any, has_clock: bool = True) -> None:
        """Some templates write today's date, which would make one day's training differ from another's."""
        self._tokenizer = tokenizer
        self._given = {} if has_clock else {"strftime_now": date(2025, 1, 1).strftime}
        self._cut = f"cut{secrets.token_hex(8)}"  # which no template escapes
        controls = [token.strip() for token in tokenizer.get_added_vocab() if len(token.strip()) > 1]
        self._control_start = _starts(controls)
        self._marker_start = _starts(self._markers(controls))
        self._knows_tools = "tools" in str(tokenizer.chat_template)

    def tokens(
        self, messages: Sequence[Message], tools: Sequence[dict[str, Any]] = (), is_open: bool = True
    ) -> list[int]:
        turns = list(map(_turn, messages)) if self._knows_tools else _spelled_out(messages, tools)
        given = {"tools": self._as_text(list(tools))} if tools and self._knows_tools else {}
        try:
            return self._tokens(self._render(self._as_text(turns), is_open, **given))
        except TemplateError, TypeError:
            raise Invalid("The model's chat template refuses these roles, or this order of them.") from None

    def taught(self, turns: Sequence[tuple[str, str]]) -> list[tuple[list[int], list[int]]]:
        """A conversation's tokens, and the positions of those that the assistant writes.

        Some templates write a turn in another way once it is no longer the last. Each such turn is a row of its own.
        """
        messages, rows = [Message(*turn) for turn in turns], list[tuple[list[int], list[int]]]()
        for at in (at for at, message in enumerate(messages) if at and message.role == "assistant"):
            tokens = self.tokens(messages[: at + 1], is_open=False)
            earlier = rows.pop()[1] if rows and common_start(rows[-1][0], tokens) == len(rows[-1][0]) else []
            start = max(common_start(tokens, self.tokens(messages[:at])), 1)
            rows.append((tokens, [*earlier, *range(start, len(tokens))]))
        return rows

    def continuing(self, passages: str, opening: str) -> list[int]:
        """Without a template. The caller's own text is taken as it is."""
        start = self._tokenizer("")["input_ids"]
        return [*start, *self._tokens(f"{self._as_text(passages)}\n\n{opening}" if passages else opening)]

    def following(self, begun: str) -> list[int]:
        return self._tokens(self._as_text(begun))

    def text(self, content: str) -> list[int]:
        return self.continuing("", self._as_text(content))

    def _as_text(self, value: Any) -> Any:
        """Where content spells a control token, it is cut inside it, and the two sides are tokenised apart."""
        if isinstance(value, str):
            return self._control_start.sub(rf"\g<0>{self._cut}", self._marker_start.sub(r"\g<0> ", value))
        if isinstance(value, dict):
            return {self._as_text(name): self._as_text(part) for name, part in value.items()}
        return [*map(self._as_text, value)] if isinstance(value, list) else value

    def _markers(self, controls: list[str]) -> list[str]:
        """What stands between turns, in a template that parts them with ordinary text such as `[INST]`."""
        turns = [{"role": role, "content": self._cut} for role in ("user", "assistant", "user")]
        between = self._render(turns).split(self._cut)[1:]
        words = re.split("|".join([*map(re.escape, controls), r"\s"]), " ".join(between))
        return [word for word in set(words) if len(word) > 2 and not word.isalnum()]

    def _render(self, turns: list[Any], is_open: bool = True, **more: Any) -> str:
        options = {"add_generation_prompt": is_open, "tokenize": False, **self._given, **more}
        return str(self._tokenizer.apply_chat_template(turns, **options))

    def _tokens(self, text: str) -> list[int]:
        pieces = self._tokenizer(text.split(self._cut), add_special_tokens=False, verbose=False)["input_ids"]
        return [token for piece in pieces for token in piece]


def common_start(*rows: Sequence[int]) -> int:
    return next((at for at, column in enumerate(zip(*rows, strict=False)) if len(set(column)) > 1), min(map(len, rows)))


def _starts(words: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(f"{re.escape(word[0])}(?={re.escape(word[1:])})" for word in words) or "(?!)")


def _turn(message: Message) -> dict[str, Any]:
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _arguments(call.arguments)}}
        for call in message.calls
    ]
    more = {"tool_calls": calls, "tool_call_id": message.answers}
    return {"role": message.role, "content": message.content, **{name: part for name, part in more.items() if part}}


def _arguments(text: str) -> Any:
    try:
        return json.loads(text or "{}")
    except ValueError, RecursionError:
        return {"arguments": text}  # a call that was cut short comes back with every later turn


def _spelled_out(messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """For a template that knows no tools, and would drop them: in the Hermes form, which most models have seen."""
    turns: list[dict[str, Any]] = []
    for message in messages:
        calls = (json.dumps(call["function"], ensure_ascii=False) for call in _turn(message).get("tool_calls", ()))
        content = "\n".join(filter(None, [message.content, *(f"<tool_call>\n{call}\n</tool_call>" for call in calls)]))
        if message.role == "tool":
            turns.append({"role": "user", "content": f"<tool_response>\n{content}\n</tool_response>"})
        else:
            turns.append({"role": message.role, "content": content})
    if tools:
        offered = TOOLS.format("\n".join(json.dumps(tool["function"], ensure_ascii=False) for tool in tools))
        own = [turns.pop(0)["content"]] if turns[0]["role"] == "system" else []
        turns.insert(0, {"role": "system", "content": "\n\n".join([*own, offered])})
    return turns
