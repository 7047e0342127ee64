"""What content costs in each place, by counting operations and bytes. Nothing here is measured."""

import math

from pydantic import Field

from rescind import sampling
from rescind.values import Value

FORWARD, TRAINING = 2, 6
"""Operations for each parameter and token."""
HALF, LINK = 2, 4
"""Bytes."""


class Inputs(Value, allow_inf_nan=False):
    parameters: float = Field(7e9, gt=0)
    """Of the model."""
    training_tokens: float = Field(15.6e12, gt=0)
    """What a full retrain goes through."""
    content_tokens: float = Field(1e9, gt=0)
    """The revocable content."""
    queries: float = Field(1e6, ge=0)
    """In a month."""
    flops: float = Field(3.4e14, gt=0)
    """What one GPU sustains in a second."""
    gpu_hour: float = Field(2.5, ge=0)
    """Its price."""
    gpus: int = Field(1000, ge=1)
    """How many a retrain has."""
    gigabyte_month: float = Field(0.1, ge=0)
    """The price of storage."""
    chunk_tokens: int = Field(250, ge=1)
    """Of one passage."""
    passages: int = Field(5, ge=0)
    """In each prompt."""
    dimensions: int = Field(768, ge=1)
    """Of a passage's vector, at 16 bits each."""
    links: int = Field(32, ge=0)
    """HNSW's M. Its base layer has twice as many for each vector."""
    key_dimensions: int = Field(2048, ge=1)
    """Of the model's hidden state, at 16 bits each."""
    adapter_share: float = Field(0.003, gt=0, le=1)
    """One shard's parameters, over the model's."""
    shards: int = Field(32, ge=1)
    """Of an adapter."""
    epochs: int = Field(4, ge=1)
    """Of its training."""
    query_tokens: float = Field(500, ge=0)
    """In a question and its answer."""
    unlearnings: int = Field(400, ge=1)
    """How many approximate unlearnings come."""
    loss: float = Field(0.01, ge=0, le=1)
    """The share of the remaining capability that each takes."""
    floor: float = Field(0.95, gt=0, le=1)
    """The share that must be left."""
    prevalence: float = Field(0.02, gt=0, lt=1)
    """What a corpus audit expects to find."""
    margin: float = Field(0.005, ge=1e-6, lt=1)
    """The half-width of its interval."""
    confidence: float = Field(0.95, ge=0.5, le=0.9999)
    """That of the interval."""


class Placement(Value):
    stored_bytes: float
    storing: float
    """For a month."""
    serving: float
    """For a month, beyond the bare model."""
    revoking: float
    revoking_days: float
    remedy: str


class Plan(Value):
    note: str = (
        "These are estimates from counts of operations and bytes. They leave out attention, memory bandwidth, search, "
        "embedding, the text itself and all overhead, and assume that GPUs scale perfectly."
    )
    inputs: Inputs
    places: dict[str, Placement]
    capability_left: float
    bearable_loss: float
    """The most that each unlearning may take, to stay above the floor."""
    audit_sample: int


def plan(given: Inputs) -> Plan:
    def hours(operations: int, tokens: float) -> float:
        return operations * given.parameters * tokens / given.flops / 3600

    def place(stored: float, tokens_a_query: float, retrained: float, gpus: int, remedy: str) -> Placement:
        return Placement(
            stored_bytes=stored,
            storing=stored / 1e9 * given.gigabyte_month,
            serving=hours(FORWARD, tokens_a_query * given.queries) * given.gpu_hour,
            revoking=hours(TRAINING, retrained) * given.gpu_hour,
            revoking_days=hours(TRAINING, retrained) / gpus / 24,
            remedy=remedy,
        )

    vectors = math.ceil(given.content_tokens / given.chunk_tokens) * (given.dimensions * HALF + 2 * given.links * LINK)
    adapter = given.parameters * given.adapter_share * HALF * given.shards
    replayed, by_key = given.content_tokens * given.epochs / given.shards, "delete by key, with no training"
    places = {
        "weights": place(0, 0, given.training_tokens, given.gpus, "a full retrain"),
        "adapter": place(
            adapter, given.query_tokens * given.adapter_share, replayed, 1, "replay one shard, on one GPU"
        ),
        "context": place(vectors, given.passages * given.chunk_tokens, 0, 1, by_key),
        "knn": place(given.content_tokens * given.key_dimensions * HALF, 0, 0, 1, by_key),
    }
    return Plan(
        inputs=given,
        places=places,
        capability_left=(1 - given.loss) ** given.unlearnings,
        bearable_loss=1 - given.floor ** (1 / given.unlearnings),
        audit_sample=sampling.sample_size(given.prevalence, given.margin, given.confidence),
    )
