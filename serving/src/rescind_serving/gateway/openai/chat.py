"""Chat completions."""

import secrets
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from rescind.errors import Invalid
from rescind.generation import Call, Form, Message, Piece, Token
from rescind_serving.gateway.exchange import Exchange
from rescind_serving.gateway.openai import answering
from rescind_serving.gateway.openai.requests import (
    Alternatives,
    Function,
    Generating,
    PlainFormat,
    Schema,
    Strict,
    Text,
)


class Called(BaseModel):
    name: str
    arguments: str = ""


class ToolCall(BaseModel):
    id: str
    function: Called


class Turn(BaseModel):
    """Clients send back whatever an answer had, so other fields are let through."""

    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Text = ""
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None
    function_call: None = None
    audio: None = None

    def message(self) -> Message:
        calls = tuple(Call(call.id, call.function.name, call.function.arguments) for call in self.tool_calls or ())
        return Message("system" if self.role == "developer" else self.role, self.content, calls, self.tool_call_id)


class Tool(Strict):
    type: Literal["function"]
    function: Function


class SchemaFormat(Strict):
    type: Literal["json_schema"]
    json_schema: Schema

    def as_format(self) -> dict[str, Any]:
        return self.json_schema.as_format()


class ChatRequest(Generating):
    as_we_do = {"n": [1], "store": [False], "logit_bias": [{}], "modalities": [["text"]]}

    messages: list[Turn] = Field(min_length=1, max_length=2048)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    logprobs: bool = False
    top_logprobs: Alternatives = 0
    tools: list[Tool] = Field([], max_length=128)
    tool_choice: Literal["auto", "none", "required"] | Tool = "auto"
    parallel_tool_calls: bool = True
    response_format: Annotated[PlainFormat | SchemaFormat, Field(discriminator="type")] = PlainFormat(type="text")


class ChatAnswer(answering.Answer):
    def __init__(self, request: ChatRequest) -> None:
        super().__init__()
        self._request = request
        self._header = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": self.created, "model": request.model}

    def events(self, piece: Piece, is_first: bool) -> list[dict[str, Any]]:
        header = {**self._header, "object": "chat.completion.chunk"}
        delta: dict[str, Any] = {"role": "assistant", "content": piece.text} if is_first else {"content": piece.text}
        if piece.calls:
            delta["tool_calls"] = [{"index": call.index, **_call(call)} for call in piece.calls]
        chunks = [
            {
                **header,
                "choices": [self._choice(piece, piece.tokens, delta=delta)],
                **self.additions_to(piece, is_first),
            }
        ]
        if piece.finish and self._request.stream_options.include_usage:
            chunks.append({**header, "choices": [], "usage": answering.usage(piece)})
        return chunks

    def whole(self, last: Piece) -> dict[str, Any]:
        links = [
            {"url": hit.url, "title": hit.title or hit.filename, "start_index": start, "end_index": end}
            for hit, start, end in self.cited
            if hit.url
        ]
        message = {
            "role": "assistant",
            "content": self.text if self.text.strip() or not self.calls else None,
            "annotations": [{"type": "url_citation", "url_citation": link} for link in links],
            **({"tool_calls": [*map(_call, self.calls.values())]} if self.calls else {}),
        }
        choices = [self._choice(last, self.tokens, message=message)]
        return {
            **self._header,
            "object": "chat.completion",
            "choices": choices,
            "usage": answering.usage(last),
            **self.additions,
        }

    def _choice(self, piece: Piece, tokens: Sequence[Token], **body: Any) -> dict[str, Any]:
        logprobs = {"content": [*map(answering.described, tokens)]} if self._request.logprobs else None
        return {"index": 0, **body, "logprobs": logprobs, "finish_reason": piece.finish}


async def complete(exchange: Exchange) -> None:
    request = await exchange.body(ChatRequest)
    if request.top_logprobs and not request.logprobs:
        raise Invalid("top_logprobs needs logprobs to be true.")
    choice = request.tool_choice
    form = Form(
        tuple(tool.function.as_tool() for tool in request.tools),
        choice if isinstance(choice, str) else {"type": "function", "function": {"name": choice.function.name}},
        request.parallel_tool_calls,
        request.response_format.as_format(),
    )
    most, alternatives = request.max_completion_tokens or request.max_tokens, request.top_logprobs
    sampling = request.sampling(most, alternatives if request.logprobs else None)
    question = answering.Question([turn.message() for turn in request.messages], sampling, request.rescind, form)
    await answering.answer(exchange, request, question, ChatAnswer(request))


def _call(call: Call) -> dict[str, Any]:
    if not call.name:
        return {"function": {"arguments": call.arguments}}
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
