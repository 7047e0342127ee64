"""The resource that serves a language model."""

from typing import Literal

from pydantic import Field

from rescind.resources.base import Name, Resource
from rescind.values import Value


class Retrieval(Value):
    passages: int = Field(5, ge=1, le=50)
    """How many passages go into the prompt."""


class Engine(Value):
    context_tokens: int | None = Field(None, ge=256)
    """The longest prompt and answer together. By default, as long as the model and the cache allow."""
    cache_mi_b: int | None = Field(None, ge=16)
    """The size of the attention cache. By default 512 on a CPU, and what is free on a GPU."""


class ModelSpec(Value):
    base: str = Field(min_length=1)
    """A Hugging Face repository or an absolute folder with safetensors weights and a chat template."""
    trained_on: list[Name] = []
    """The tiers that the weights were trained on, where that is known. Each must allow `weights`."""
    datastores: list[Name] = []
    """Where the Model retrieves from. With none, it answers from its weights alone."""
    retrieval: Retrieval = Retrieval()
    max_tokens: int = Field(1024, ge=1)
    """The longest answer, whatever a request asks for."""
    replicas: int = Field(1, ge=1, le=1000)
    """Each takes one GPU, where there are any. A change restarts the engine."""
    engine: Engine = Engine()
    """Settings whose change restarts the engine."""


class Model(Resource):
    """Base weights, served with retrieval."""

    kind: Literal["Model"] = "Model"
    spec: ModelSpec
