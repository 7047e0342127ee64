"""One request in vLLM's terms. Its own request model, grammars and tool parsers do the work.

Its serving classes are not used whole: they let content write control tokens, and log exceptions with their text.
"""

import logging
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.openai.chat_completion.stream_processor import ChatStreamProcessor
from vllm.parser import ParserManager

from rescind.errors import Invalid, Unavailable
from rescind.generation import Call, Piece, Prompt, Token, Usage
from rescind_serving.knn.hooks import MIX

LEAST_LOGPROB = -9999.0
"""JSON has no infinity."""


def tool_parser(name: str, tokenizer: Any) -> Any:
    for logger in ("vllm.parser", "vllm.tool_parsers"):  # they log the output that they cannot parse
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        return ParserManager.get_parser(tool_parser_name=name, enable_auto_tools=True, tokenizer=tokenizer)
    except TypeError:
        raise Invalid(f'vLLM has no tool parser "{name}" for this model. Change spec.engine.toolParser.') from None


class Decoding:
    def __init__(self, prompt: Prompt, tokens: list[int], llm: Any, parser_class: Any) -> None:
        form, sampling = prompt.form, asdict(prompt.sampling)
        alternatives, most = sampling.pop("alternatives"), sampling.pop("max_tokens")
        # Whoever insists on a call wants arguments that fit, and vLLM enforces only a strict schema.
        strict = {} if form.tool_choice in ("auto", "none") else {"strict": True}
        offered = [{**tool, "function": strict | tool["function"]} for tool in form.tools]
        tools = {"tools": offered, "tool_choice": form.tool_choice} if offered else {}
        request = ChatCompletionRequest(
            messages=[],
            stream=True,
            logprobs=alternatives is not None,
            top_logprobs=alternatives or 0,
            response_format=form.response_format,
            parallel_tool_calls=form.parallel_tool_calls,
            **sampling | {"stop": list(prompt.sampling.stop)},
            **tools,
        )
        parser = None
        if form.tools and form.tool_choice != "none":
            parser = parser_class(llm.renderer.tokenizer, request.tools, model_config=llm.model_config)
            request = parser.adjust_request(request)
        self.parameters = request.to_sampling_params(min(most, llm.model_config.max_model_len - len(tokens)), {})
        if mixing := prompt.mixing:
            self.parameters.extra_args = {MIX: (mixing.masks, mixing.weight, mixing.k, mixing.temperature)}
        self._steps = ChatStreamProcessor(request, parser, enable_auto_tools=True, parser_cls=parser_class)
        self._tokens, self._alternatives = tokens, alternatives
        self._waiting, self._ahead, self._may_lag = deque[Token](), 0, bool(parser or prompt.sampling.stop)

    def piece(self, output: Any) -> Piece | None:
        (choice,) = output.outputs
        if choice.finish_reason not in (None, "stop", "length"):
            raise Unavailable("The engine gave up on this answer. Ask again.")
        delta, finish = self._steps.step(choice.text, list(choice.token_ids), choice.finish_reason, self._tokens)
        calls = tuple(
            Call(call.id or "", call.function.name or "", call.function.arguments or "", call.index)
            for call in (delta.tool_calls if delta else ())
            if call.function
        )
        self._waiting.extend(map(self._token, choice.token_ids, choice.logprobs or (), strict=False))
        usage = Usage(len(self._tokens), output.num_cached_tokens or 0, self._steps.num_output_tokens)
        text = (delta and delta.content) or ""
        tokens = tuple(self._due(len(text) + sum(len(call.arguments) for call in calls), finish is not None))
        return Piece(text, finish, usage, calls, tokens) if text or finish or calls or tokens else None

    def _due(self, written: int, is_last: bool) -> Iterator[Token]:
        """A stop string or a parser holds text back. Its tokens must wait too, as the guards read only text."""
        self._ahead += written
        while self._waiting and (is_last or not self._may_lag or len(self._waiting[0].text) <= self._ahead):
            self._ahead -= len(self._waiting[0].text)
            yield self._waiting.popleft()

    def _token(self, id: int, likeliest: dict[int, Any]) -> Token:
        def plain(found: Any) -> Token:
            return Token(found.decoded_token or "", max(found.logprob, LEAST_LOGPROB))

        ranked, chosen = sorted(likeliest.values(), key=lambda one: -one.logprob), plain(likeliest[id])
        return Token(chosen.text, chosen.logprob, tuple(map(plain, ranked[: self._alternatives])))
