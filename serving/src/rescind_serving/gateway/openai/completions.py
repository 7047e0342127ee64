"""Completions of plain text, with the retrieved passages before it."""

import itertools
import secrets
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from rescind.generation import Message, Piece, Token
from rescind_serving.gateway.exchange import Exchange
from rescind_serving.gateway.openai import answering
from rescind_serving.gateway.openai.requests import Alternatives, Generating


def _one(prompt: Any) -> Any:
    if isinstance(prompt, list) and not (len(prompt) == 1 and isinstance(prompt[0], str)):
        raise ValueError("several prompts, and token ids, are not supported. Send one text")
    return prompt[0] if isinstance(prompt, list) else prompt


class CompletionRequest(Generating):
    as_we_do = {"n": [1], "best_of": [1], "echo": [False], "logit_bias": [{}]}

    prompt: Annotated[str, Field(min_length=1), BeforeValidator(_one)]
    max_tokens: int = Field(16, ge=1)
    logprobs: Alternatives | None = None


class Completion(answering.Answer):
    def __init__(self, request: CompletionRequest) -> None:
        super().__init__()
        self._request, self._offset = request, 0
        self._header = {
            "id": f"cmpl-{secrets.token_hex(12)}",
            "object": "text_completion",
            "created": self.created,
            "model": request.model,
        }

    def events(self, piece: Piece, is_first: bool) -> list[dict[str, Any]]:
        choice = self._choice(piece, piece.text, piece.tokens)
        chunks = [{**self._header, "choices": [choice], **self.additions_to(piece, is_first)}]
        if piece.finish and self._request.stream_options.include_usage:
            chunks.append({**self._header, "choices": [], "usage": answering.usage(piece)})
        return chunks

    def whole(self, last: Piece) -> dict[str, Any]:
        choices = [self._choice(last, self.text, self.tokens)]
        return {**self._header, "choices": choices, "usage": answering.usage(last), **self.additions}

    def _choice(self, piece: Piece, text: str, tokens: Sequence[Token]) -> dict[str, Any]:
        *offsets, self._offset = itertools.accumulate((len(token.text) for token in tokens), initial=self._offset)
        logprobs = {
            "tokens": [token.text for token in tokens],
            "token_logprobs": [token.logprob for token in tokens],
            "top_logprobs": [{one.text: one.logprob for one in (*token.alternatives, token)} for token in tokens],
            "text_offset": offsets,
        }
        is_asked = self._request.logprobs is not None
        return {"index": 0, "text": text, "logprobs": logprobs if is_asked else None, "finish_reason": piece.finish}


async def complete(exchange: Exchange) -> None:
    request = await exchange.body(CompletionRequest)
    sampling = request.sampling(request.max_tokens, request.logprobs)
    question = answering.Question([Message("user", request.prompt)], sampling, request.rescind, is_chat=False)
    await answering.answer(exchange, request, question, Completion(request))
