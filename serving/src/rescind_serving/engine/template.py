"""From messages to tokens, such that only the chat template can write a control token."""

import re
import secrets
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError

from rescind.errors import Invalid
from rescind.generation import Message


class ChatTemplate:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        controls = [token for token in tokenizer.get_added_vocab() if len(token.strip()) > 1]
        starts = (f"{re.escape(token.strip()[0])}(?={re.escape(token.strip()[1:])})" for token in controls)
        self._control_start = re.compile("|".join(starts) or "(?!)")
        self._cut = f"\0{secrets.token_hex(8)}\0"

    def tokens(self, messages: Sequence[Message]) -> list[int]:
        """Where content spells a control token, the text is cut inside it and the two sides are tokenised apart."""
        turns = [
            {"role": m.role, "content": self._control_start.sub(rf"\g<0>{self._cut}", m.content)} for m in messages
        ]
        try:
            text = self._tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)
        except TemplateError:
            raise Invalid("The model's chat template refuses these roles, or this order of them.") from None
        pieces = self._tokenizer(text.split(self._cut), add_special_tokens=False, verbose=False)["input_ids"]
        return [token for piece in pieces for token in piece]
