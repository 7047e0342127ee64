"""The one path from a question to an answer. Chat, completions and Responses differ only in their shapes."""

import asyncio
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Any

from rescind import limits, sealing
from rescind.errors import Invalid, Unavailable
from rescind.fence import Hold
from rescind.generation import Call, Form, Message, Mixing, Piece, Prompt, Sampling, Token, Tuning
from rescind.guards.guarding import Guarding
from rescind.guards.repetition import RepetitionGuard
from rescind.guards.verdicts import Findings, Pieces
from rescind.guards.works import Reach
from rescind.provenance import Provenance, stopping
from rescind.resources import Model
from rescind.retrieval import Hit, Query, footnotes, pack, shown, with_passages
from rescind_serving.gateway import mixing
from rescind_serving.gateway.exchange import Exchange
from rescind_serving.gateway.openai import models
from rescind_serving.gateway.openai.requests import Additions, Generating

SOURCES = "\n\nSources:"
EARLIER_QUESTIONS = 2
EARLIER_CHARACTERS = 300
INLINE_CHARACTERS = 20_000


@dataclass(frozen=True)
class Question:
    messages: Sequence[Message]
    sampling: Sampling
    retrieval: Additions
    form: Form = field(default_factory=Form)
    passages: int | None = None
    least_score: float = 0
    is_chat: bool = True


class Answer(ABC):
    """An answer so far."""

    def __init__(self) -> None:
        self.created, self.query = int(time.time()), ""
        self.hits: list[Hit] = []
        self.text, self.tokens = "", list[Token]()
        self.calls: dict[int, Call] = {}
        self.cited: list[tuple[Hit, int, int]] = []
        """Where in the text each footnote is."""
        self.last: Piece | None = None
        self.marks: dict[str, Any] = {}
        self.findings = Findings()
        self.voters: dict[str, dict[str, Any]] = {}
        """The Sources whose token keys had a vote."""

    @abstractmethod
    def events(self, piece: Piece, is_first: bool) -> list[dict[str, Any]]:
        """For a stream, of the piece that was added last."""

    @abstractmethod
    def whole(self, last: Piece) -> dict[str, Any]: ...

    @property
    def additions(self) -> dict[str, Any]:
        return {"rescind": {"citations": [hit.plain() for hit in self.hits], **self.marks, **self._at_the_end}}

    @property
    def _at_the_end(self) -> dict[str, Any]:
        found = {"guards": [finding.plain() for finding in self.findings], "neighbours": [*self.voters.values()]}
        return {name: some for name, some in found.items() if some}

    def additions_to(self, piece: Piece, is_first: bool) -> dict[str, Any]:
        """In a stream, what is known only at the end comes with the last piece."""
        return (
            self.additions if is_first else {"rescind": self._at_the_end} if piece.finish and self._at_the_end else {}
        )

    def add(self, piece: Piece, has_footnotes: bool) -> Piece:
        for part in piece.calls:
            known = self.calls.get(part.index)
            self.calls[part.index] = replace(known, arguments=known.arguments + part.arguments) if known else part
        if piece.finish and has_footnotes and self.hits and not self.calls:
            text = piece.text + SOURCES
            for hit, line in footnotes(self.hits):
                start, text = len(self.text) + len(text) + 1, f"{text}\n{line}"
                self.cited.append((hit, start, start + len(line)))
            piece = replace(piece, text=text)
        self.text += piece.text
        self.tokens += piece.tokens
        self.last = piece
        return piece


async def answer(exchange: Exchange, request: Generating, question: Question, answer: Answer) -> None:
    choice = models.choose(exchange.services.fence.view, exchange.caller, request.model)
    guards = Guarding(*await exchange.services.registries.of(choice.model), answer.findings)
    try:
        await _answer(exchange, request, question, answer, choice, guards)
    finally:
        exchange.services.tally.add(choice.model.name, answer.findings)


async def _answer(
    exchange: Exchange, request: Generating, question: Question, answer: Answer, choice: models.Choice, guards: Guarding
) -> None:
    services, tenant = exchange.services, exchange.caller.tenant
    model, answer.marks = choice.model, choice.marks
    _check(question.form)
    wanted = model.spec.retrieval.footnotes if question.retrieval.footnotes is None else question.retrieval.footnotes
    has_footnotes = wanted and question.is_chat and not question.form.response_format
    with services.fence.hold(tenant) as hold:
        began = time.perf_counter()
        hold.depend([Provenance(tenant=tenant, weights=stopping(model.spec.lineage)), *choice.depends_on])
        prompt = await _prompt(exchange, hold, model, guards.repetition, question, answer)
        if choice.build:
            tuning = Tuning(request.model, choice.build.id, services.fence.view.epoch, *_topic(question.messages))
            prompt = replace(prompt, tuning=tuning)
        if mixed := _mixing(exchange, choice, question):
            guards.indexed.append(Reach(await services.copyable.current(), set(mixed.sources)))
            prompt = replace(prompt, mixing=mixed)
        services.tally.supplied(model.name, answer.hits)
        timing = f"retrieval;dur={(time.perf_counter() - began) * 1e3:.2f}"
        await hold.cleared()

        def generate(attempt: Prompt) -> Pieces:
            """An attempt that goes on from another has in its prompt what that drew on."""
            pieces = services.engine(model.slot).generate(replace(attempt, depends_on=tuple(hold.depends_on)))
            return mixing.followed(pieces, services.fence.view, hold, answer.voters) if mixed else pieces

        generated = guards.watched(generate, prompt, answer.hits)
        answer.hits = guards.cited(answer.query, answer.hits)
        async with exchange.while_connected(), aclosing(generated) as pieces:
            while piece := await hold.during(anext(pieces, None)):
                if is_first := answer.last is None:
                    headers = {"server-timing": f"{timing}, engine;dur={piece.engine_seconds * 1e3:.2f}"}
                piece = answer.add(piece, has_footnotes)
                if request.stream:
                    await exchange.events(answer.events(piece, is_first), hold, piece.finish is not None, headers)
                elif piece.finish:
                    await exchange.reply(answer.whole(piece), hold, headers=headers)
        if not (answer.last and answer.last.finish):
            raise Unavailable("The engine stopped before the end of the answer. Ask again.")


def _mode(model: Model, question: Question) -> str | None:
    return question.retrieval.mode or model.spec.retrieval.mode if question.retrieval.retrieval else None


def _mixing(exchange: Exchange, choice: models.Choice, question: Question) -> Mixing | None:
    if _mode(choice.model, question) not in ("KNN", "Both"):
        return None
    way_out = 'Send "rescind": {"mode": "Context"}.'
    if choice.build:
        raise Invalid(
            f"kNN-LM cannot be used with an Adapter, which shifts the hidden states. {way_out}", "knn_with_adapter"
        )
    if exchange.caller.filters(question.retrieval.filter):
        raise Invalid(
            f"kNN-LM cannot keep to a filter on metadata, a key's or a request's. {way_out}", "knn_with_filter"
        )
    mixed = mixing.of(exchange.services.fence.view, exchange.caller, choice.model, question.retrieval.sources)
    return mixed if mixed.weight < 1 else None


def _check(form: Form) -> None:
    names = [tool["function"]["name"] for tool in form.tools]
    if len(set(names)) < len(names):
        raise Invalid("Two tools have the same name.")
    if isinstance(form.tool_choice, dict) and form.tool_choice["function"]["name"] not in names:
        raise Invalid("tool_choice names a function that is not among the tools.")
    if form.tool_choice == "required" and not names:
        raise Invalid('tool_choice is "required", but there are no tools.')


async def _prompt(
    exchange: Exchange, hold: Hold, model: Model, guard: RepetitionGuard, question: Question, answer: Answer
) -> Prompt:
    messages = await _screened(guard, [*map(_without_footnotes, question.messages)])
    asked = _asked(messages)
    if _mode(model, question) in ("Context", "Both") and asked >= 0 and (text := messages[asked].content.strip()):
        caller, retrieval, given = exchange.caller, model.spec.retrieval, question.retrieval
        answer.query = text[-limits.QUERY_CHARACTERS :]
        count = question.passages or retrieval.passages
        query = Query(answer.query, count, _earlier(messages[:asked]), caller.filters(given.filter))
        sources = caller.sources(exchange.services.fence.view, model.spec.datastores, given.sources)
        hits = await exchange.services.retriever.search(hold, query, sources, caller.tenant)
        answer.hits = pack(answer.query, [hit for hit in hits if hit.score >= question.least_score], retrieval.tokens)
    texts = [guard.screened([hit.text], may_refuse=False)[0] for hit in answer.hits]
    given_hits = [hit.model_copy(update={"text": text}) for hit, text in zip(answer.hits, texts, strict=True)]
    return Prompt(
        messages=with_passages(messages, asked, given_hits)
        if question.is_chat
        else (Message("user", shown(given_hits)),),
        sampling=replace(question.sampling, max_tokens=min(question.sampling.max_tokens, model.spec.max_tokens)),
        cache_salt=sealing.digest(exchange.services.platform.digest_key, "cache", exchange.caller.tenant),
        depends_on=tuple(hold.depends_on),
        form=question.form,
        opening=None if question.is_chat else messages[asked].content,
    )


async def _screened(guard: RepetitionGuard, messages: list[Message]) -> list[Message]:
    """What a tool returned, or the model wrote earlier, is no reason to refuse."""

    def screen() -> list[Message]:
        screened = list(messages)
        for is_own in (True, False):
            places = [at for at, one in enumerate(messages) if is_own == (one.role not in ("tool", "assistant"))]
            for at, text in zip(places, guard.screened([messages[at].content for at in places], is_own), strict=True):
                screened[at] = replace(messages[at], content=text)
        return screened

    is_long = sum(len(message.content) for message in messages) > INLINE_CHARACTERS
    return await asyncio.to_thread(screen) if is_long else screen()


def _asked(messages: Sequence[Message]) -> int:
    return max((at for at, message in enumerate(messages) if message.role == "user"), default=-1)


def _topic(messages: Sequence[Message]) -> tuple[str, str]:
    asked = _asked(messages)
    return messages[asked].content[-limits.QUERY_CHARACTERS :], _earlier(messages[:asked])


def _without_footnotes(message: Message) -> Message:
    """A model that sees its earlier ones learns to make some up."""
    answer, found, lines = message.content.rstrip().rpartition(f"{SOURCES}\n")
    is_ours = found and message.role == "assistant" and all(re.match(r"\d+\. ", line) for line in lines.split("\n"))
    return replace(message, content=answer) if is_ours else message


def _earlier(messages: Sequence[Message]) -> str:
    """The last questions, and the start of the last answer, which often names what the next one calls "it"."""
    questions = [message.content[-EARLIER_CHARACTERS:] for message in messages if message.role == "user"]
    answers = [message.content[:EARLIER_CHARACTERS] for message in messages[-1:] if message.role == "assistant"]
    return "\n".join([*questions[-EARLIER_QUESTIONS:], *answers]).strip() if questions else ""


def described(token: Token, with_alternatives: bool = True) -> dict[str, Any]:
    more = {"top_logprobs": [described(one, False) for one in token.alternatives]} if with_alternatives else {}
    return {"token": token.text, "logprob": token.logprob, "bytes": list(token.text.encode()), **more}


def usage(last: Piece) -> dict[str, Any]:
    assert last.usage, "the last piece has it"
    return {
        "prompt_tokens": last.usage.prompt_tokens,
        "completion_tokens": last.usage.completion_tokens,
        "total_tokens": last.usage.prompt_tokens + last.usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": last.usage.cached_tokens},
    }
