"""The request of the Responses API. Nothing is stored, so each one brings its whole conversation."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from rescind.errors import Invalid
from rescind.filters import Filter
from rescind.generation import Call, Form, Message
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
from rescind_serving.gateway.openai.response_items import Response
from rescind_serving.gateway.openai.stores import Ranking

RESULTS, LOGPROBS = "file_search_call.results", "message.output_text.logprobs"


class Said(BaseModel):
    type: Literal["message"]
    role: Literal["system", "developer", "user", "assistant"]
    content: Text


class Called(BaseModel):
    type: Literal["function_call"]
    call_id: str
    name: str
    arguments: str


class Returned(BaseModel):
    type: Literal["function_call_output"]
    call_id: str
    output: Text


class Searched(BaseModel):
    """An earlier answer's search. Its results are not read again: they may have been revoked since."""

    type: Literal["file_search_call"]


def _items(given: Any) -> Any:
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    return (
        [{"type": "message", **one} if isinstance(one, dict) else one for one in items]
        if isinstance(items, list)
        else items
    )


class FunctionTool(Function):
    type: Literal["function"]


class FileSearch(Strict):
    type: Literal["file_search"]
    vector_store_ids: list[str] = Field(min_length=1, max_length=100)
    max_num_results: int | None = Field(None, ge=1, le=50)
    filters: Filter | None = None
    ranking_options: Ranking = Ranking()


class Chosen(Strict):
    type: Literal["function", "file_search"]
    name: str = ""


class SchemaFormat(Schema):
    type: Literal["json_schema"]


class TextOptions(Strict):
    as_we_do = {"verbosity": ["medium"]}

    format: Annotated[PlainFormat | SchemaFormat, Field(discriminator="type")] = PlainFormat(type="text")


class ResponseRequest(Generating):
    as_we_do = {"store": [False], "background": [False], "truncation": ["disabled"]}

    input: Annotated[
        list[Annotated[Said | Called | Returned | Searched, Field(discriminator="type")]],
        Field(min_length=1, max_length=2048),
        BeforeValidator(_items),
    ]
    instructions: str | None = None
    max_output_tokens: int | None = Field(None, ge=1)
    tools: list[Annotated[FunctionTool | FileSearch, Field(discriminator="type")]] = Field([], max_length=128)
    tool_choice: Literal["auto", "none", "required"] | Chosen = "auto"
    parallel_tool_calls: bool = True
    text: TextOptions = TextOptions()
    include: list[Literal["file_search_call.results", "message.output_text.logprobs"]] = []
    top_logprobs: Alternatives = 0

    def messages(self) -> list[Message]:
        messages = [Message("system", self.instructions)] if self.instructions else []
        for item in self.input:
            match item:
                case Said():
                    messages.append(Message("system" if item.role == "developer" else item.role, item.content))
                case Called():
                    turn = messages.pop() if messages and messages[-1].role == "assistant" else Message("assistant", "")
                    messages.append(replace(turn, calls=(*turn.calls, Call(item.call_id, item.name, item.arguments))))
                case Returned():
                    messages.append(Message("tool", item.output, answers=item.call_id))
        if not messages:
            raise Invalid("input has no message.")
        return messages

    def form(self, has_search: bool) -> Form:
        """The search always runs, which is all that a choice of it, or of any tool, asks."""
        choice: str | dict[str, Any] = "auto"
        if isinstance(self.tool_choice, str):
            choice = "auto" if has_search and self.tool_choice == "required" else self.tool_choice
        elif self.tool_choice.type == "function":
            choice = {"type": "function", "function": {"name": self.tool_choice.name}}
        tools = tuple(tool.as_tool() for tool in self.tools if isinstance(tool, FunctionTool))
        return Form(tools, choice, self.parallel_tool_calls, self.text.format.as_format())


async def create(exchange: Exchange) -> None:
    request = await exchange.body(ResponseRequest)
    searches = [tool for tool in request.tools if isinstance(tool, FileSearch)]
    if len(searches) > 1 or (searches and (request.rescind.filter or request.rescind.sources)):
        raise Invalid("Give one file_search tool, with all the vector stores and filters in it.")
    alternatives = request.top_logprobs if request.top_logprobs or LOGPROBS in request.include else None
    sampling = request.sampling(request.max_output_tokens, alternatives)
    question = answering.Question(request.messages(), sampling, request.rescind, request.form(bool(searches)))
    for search in searches:
        scope = {
            "sources": search.vector_store_ids,
            "filter": search.filters,
            "mode": request.rescind.mode or "Context",
            "retrieval": request.tool_choice != "none",
        }
        question = replace(
            question,
            retrieval=request.rescind.model_copy(update=scope),
            passages=search.max_num_results,
            least_score=search.ranking_options.score_threshold,
        )
    echoed = {"model", "instructions", "max_output_tokens", "tools", "tool_choice", "parallel_tool_calls", "text"}
    given = request.model_dump(include=echoed | {"temperature", "top_p"}, by_alias=True, exclude_none=True)
    await answering.answer(exchange, request, question, Response(given, bool(searches), RESULTS in request.include))
