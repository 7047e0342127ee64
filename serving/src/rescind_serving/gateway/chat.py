"""`/v1`: chat completions with retrieval, and the Models that give them."""

import secrets
import time
from contextlib import aclosing
from typing import Any

from rescind import limits, sealing
from rescind.errors import NotFound, Revoked, Unavailable
from rescind.fence import Hold, View
from rescind.generation import Piece, Prompt, Usage
from rescind.provenance import Provenance
from rescind.resources import Model, conditions
from rescind.retrieval import Hit, with_passages
from rescind_serving.gateway.exchange import Exchange
from rescind_serving.gateway.openai import ChatRequest
from rescind_serving.gateway.services import Services


async def complete(exchange: Exchange) -> None:
    services, tenant = exchange.services, await exchange.tenant()
    request = await exchange.body(ChatRequest)
    served = _ready(services.fence.view, request.model)
    with services.fence.hold(tenant) as hold:
        began = time.perf_counter()
        hold.depend([Provenance(tenant=tenant, model=served.name)])
        prompt, hits = await _prompt(services, hold, request, served, tenant)
        answer = Answer(served.name, hits, time.perf_counter() - began)
        await hold.cleared()
        async with exchange.while_connected(), aclosing(services.engine(served.name).generate(prompt)) as pieces:
            while piece := await hold.during(anext(pieces, None)):
                answer.add(piece)
                if request.stream:
                    chunks = answer.chunks(piece, request.stream_options.include_usage)
                    await exchange.events(chunks, hold, piece.finish is not None, answer.timing)
                elif piece.finish:
                    await exchange.reply(answer.whole(piece), hold, headers=answer.timing)
        if not answer.is_finished:
            raise Unavailable("The engine stopped before the end of the answer. Ask again.")


async def models(exchange: Exchange) -> None:
    await exchange.key()
    listed = sorted(exchange.services.fence.view.listed(Model), key=lambda one: one.name)
    await exchange.reply({"object": "list", "data": [_described(one) for one in listed], "has_more": False})


async def model(exchange: Exchange) -> None:
    await exchange.key()
    await exchange.reply(_described(_known(exchange.services.fence.view, exchange.path("name"))))


async def _prompt(
    services: Services, hold: Hold, request: ChatRequest, model: Model, tenant: str
) -> tuple[Prompt, list[Hit]]:
    messages, spec, hits = request.conversation(), model.spec, []
    question = max((at for at, message in enumerate(messages) if message.role == "user"), default=-1)
    if request.rescind.retrieval and question >= 0 and (query := messages[question].content.strip()):
        query = query[-limits.QUERY_CHARACTERS :]
        hits = await services.retriever.search(hold, query, tenant, spec.datastores, spec.retrieval.passages)
    prompt = Prompt(
        messages=with_passages(messages, question, [hit.text for hit in hits]),
        sampling=request.sampling(spec.max_tokens),
        cache_salt=sealing.digest(services.platform.digest_key, "cache", tenant),
        depends_on=tuple(hold.depends_on),
    )
    return prompt, hits


class Answer:
    """An answer in OpenAI's two shapes."""

    def __init__(self, model: str, hits: list[Hit], retrieval_seconds: float) -> None:
        self.timing: dict[str, str] = {}
        self.is_finished = False
        self._header = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": model}
        self._additions = {"rescind": {"citations": [hit.plain() for hit in hits]}}
        self._retrieval_seconds = retrieval_seconds
        self._texts: list[str] = []

    def add(self, piece: Piece) -> None:
        if not self._texts:
            durations = (
                f"retrieval;dur={self._retrieval_seconds * 1e3:.2f}, engine;dur={piece.engine_seconds * 1e3:.2f}"
            )
            self.timing = {"server-timing": durations}
        self._texts.append(piece.text)
        self.is_finished = piece.finish is not None

    def chunks(self, piece: Piece, with_usage: bool) -> list[dict[str, Any]]:
        header, is_first = {**self._header, "object": "chat.completion.chunk"}, len(self._texts) == 1
        delta = {"role": "assistant", "content": piece.text} if is_first else {"content": piece.text}
        choice = {"index": 0, "delta": delta, "finish_reason": piece.finish}
        chunks = [{**header, "choices": [choice], **(self._additions if is_first else {})}]
        if piece.usage and with_usage:
            chunks.append({**header, "choices": [], "usage": _usage(piece.usage)})
        return chunks

    def whole(self, last: Piece) -> dict[str, Any]:
        message = {"role": "assistant", "content": "".join(self._texts)}
        return {
            **self._header,
            "object": "chat.completion",
            "choices": [{"index": 0, "message": message, "finish_reason": last.finish}],
            "usage": last.usage and _usage(last.usage),
            **self._additions,
        }


def _usage(usage: Usage) -> dict[str, Any]:
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }


def _known(view: View, name: str) -> Model:
    if found := view.find(Model, name):
        return found
    others = ", ".join(sorted(one.name for one in view.listed(Model))[:20]) or "none yet; apply one"
    raise NotFound(f'There is no Model "{name[:64]}". The Models are: {others}.', "model_not_found")


def _ready(view: View, name: str) -> Model:
    found = _known(view, name)
    if view.blocking(Provenance(model=name)):
        raise Revoked(f"{found} was trained on revoked content, and is no longer served. Use another Model.")
    if not found.status.holds(conditions.READY):
        reason = ready.reason if (ready := found.status.condition(conditions.READY)) else conditions.STARTING
        raise Unavailable(f"{found} is not ready ({reason}). `rescind get model {name}` says more.", "model_not_ready")
    return found


def _described(model: Model) -> dict[str, Any]:
    created = model.metadata.creation_timestamp
    return {
        "id": model.name,
        "object": "model",
        "created": int(created.timestamp()) if created else 0,
        "owned_by": "rescind",
    }
