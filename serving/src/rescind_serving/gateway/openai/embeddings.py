"""Vectors from a Datastore's own model. Nothing is stored."""

import asyncio
import base64
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from rescind.embedding import MOST_TOKENS
from rescind.errors import Invalid, NotFound
from rescind.resources import Datastore, Source
from rescind_serving.gateway.exchange import Exchange
from rescind_serving.gateway.openai.requests import Strict


def _texts(given: Any) -> Any:
    if isinstance(given, list) and not all(isinstance(one, str) for one in given):
        raise ValueError("token ids are not supported. Send text; in LangChain, set check_embedding_ctx_length=False")
    return [given] if isinstance(given, str) else given


class EmbeddingRequest(Strict):
    without_effect = ("user",)

    model: str = Field(max_length=500)
    input: Annotated[
        list[Annotated[str, Field(min_length=1)]], Field(min_length=1, max_length=2048), BeforeValidator(_texts)
    ]
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: int | None = None
    input_type: Literal["query", "passage"] = "passage"


async def create(exchange: Exchange) -> None:
    view, tenant, request = exchange.services.fence.view, exchange.caller.tenant, await exchange.body(EmbeddingRequest)
    used = {source.spec.datastore for source in view.listed(Source) if view.may_read(tenant, source)}
    used |= {datastore.name for datastore in view.listed(Datastore) if tenant in datastore.spec.readers}
    offered = {
        name: one.embedding
        for one in view.collections.values()
        if one.datastore in used
        for name in (one.datastore, one.embedding.model)
    }
    if request.model not in offered:
        choices = ", ".join(sorted(offered)) or "none yet"
        raise NotFound(
            f"There is no such embedding model. Name a Datastore or its model: {choices}.", "model_not_found"
        )
    embedder = await exchange.services.retriever.encoders.embedder(offered[request.model])
    if request.dimensions not in (None, embedder.dimensions):
        raise Invalid(f'The parameter "dimensions" is not supported: this model gives {embedder.dimensions}.')
    lengths = await asyncio.to_thread(lambda: [len(embedder.tokenize(text)) for text in request.input])
    if (longest := max(lengths)) > MOST_TOKENS - 2:
        message = (
            f"input.{lengths.index(longest)} has {longest:,} tokens, and the model reads {MOST_TOKENS - 2}. Split it."
        )
        raise Invalid(message, "context_length_exceeded")
    async with exchange.while_connected():
        is_query = request.input_type == "query"
        vectors = (
            [await embedder.query(one) for one in request.input] if is_query else await embedder.passages(request.input)
        )
    spelled = [
        base64.b64encode(one.tobytes()).decode() if request.encoding_format == "base64" else one.tolist()
        for one in vectors
    ]
    data = [{"object": "embedding", "index": at, "embedding": vector} for at, vector in enumerate(spelled)]
    usage = dict.fromkeys(("prompt_tokens", "total_tokens"), sum(lengths))
    await exchange.reply({"object": "list", "model": request.model, "data": data, "usage": usage})
