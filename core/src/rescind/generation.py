"""What the domain asks of an engine."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from rescind.blocks import Block
from rescind.provenance import Provenance

SHORTEST_CUT = 32


@dataclass(frozen=True)
class Call:
    """Of a tool. In a piece of an answer, only a call's first part has its id and name."""

    id: str
    name: str
    arguments: str
    index: int = 0


@dataclass(frozen=True)
class Message:
    role: str
    content: str
    calls: tuple[Call, ...] = ()
    answers: str | None = None
    """For a tool's result, the id of its call."""


@dataclass(frozen=True)
class Sampling:
    max_tokens: int
    temperature: float = 1.0
    top_p: float = 1.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    seed: int | None = None
    stop: tuple[str, ...] = ()
    alternatives: int | None = None
    """If set, each token comes with its log probability and this many of the likeliest."""


@dataclass(frozen=True)
class Form:
    """What an answer may or must be, in the shapes of OpenAI's chat request."""

    tools: tuple[dict[str, Any], ...] = ()
    tool_choice: str | dict[str, Any] = "auto"
    parallel_tool_calls: bool = True
    response_format: dict[str, Any] | None = None


@dataclass(frozen=True)
class Tuning:
    """Which adapter answers, and the words by which its router picks a shard."""

    adapter: str
    build: int
    epoch: int
    """One at which the build had been published."""
    question: str
    earlier: str = ""


@dataclass(frozen=True)
class Weights:
    """For a backend: one shard of an adapter, an unlearning layer, or the two as one."""

    id: int
    base: str
    read: Callable[[], Awaitable[bytes]]


@dataclass(frozen=True)
class Mixing:
    """Whose neighbours vote on each token, and how."""

    reader: str
    datastores: tuple[str, ...]
    sources: tuple[str, ...]
    epoch: int
    """Keys that were made later are left out."""
    weight: float
    k: int
    temperature: float
    masks: Any = None
    """For a backend: where it finds which documents it may use, and marks those that it has."""


@dataclass(frozen=True)
class Prompt:
    messages: tuple[Message, ...]
    sampling: Sampling
    cache_salt: str
    depends_on: tuple[Provenance, ...] = ()
    form: Form = Form()
    opening: str | None = None
    """Text to go on from, with no chat template. The messages' contents come before it."""
    tuning: Tuning | None = None
    mixing: Mixing | None = None
    begun: str = ""
    """The answer so far, to go on from."""


@dataclass(frozen=True)
class Token:
    text: str
    logprob: float
    alternatives: tuple[Token, ...] = ()


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int


@dataclass(frozen=True)
class Piece:
    """The next part of an answer. Each has the usage so far, and the last a finish."""

    text: str
    finish: Literal["stop", "length", "tool_calls", "content_filter"] | None = None
    usage: Usage | None = None
    calls: tuple[Call, ...] = ()
    tokens: tuple[Token, ...] = ()
    engine_seconds: float = 0.0
    """How long the engine had had the prompt when it made this piece."""
    drew_on: tuple[Provenance, ...] = ()
    """The documents whose token keys have had a vote since the last piece, for the first time."""


@dataclass(frozen=True)
class Completion:
    text: str
    tokens: int
    """Of the prompt and the answer."""
    logprob: float | None = None
    is_cut: bool = False
    """By its cap."""

    @property
    def is_blank(self) -> bool:
        return len(self.text.strip()) < (SHORTEST_CUT if self.is_cut else 1)


@dataclass(frozen=True)
class Basis:
    weights: str
    """A digest."""
    dimensions: int


@dataclass(frozen=True)
class Window:
    """Plain text to be read, after a lead that only gives it context."""

    lead: str
    text: str


@dataclass(frozen=True)
class Found:
    """For each token of a text, its neighbours, nearest first, and whether each had that token next."""

    similarities: NDArray[np.float32]
    agrees: NDArray[np.bool_]


@dataclass(frozen=True)
class Scored:
    logprobs: NDArray[np.float32]
    """The model's own."""
    found: Found | None = None
    without: Mapping[str, Found] = field(default_factory=dict)
    drew_on: tuple[Provenance, ...] = ()

    @property
    def loss(self) -> float:
        return -float(self.logprobs.sum(dtype=np.float64))


class Generator(Protocol):
    def generate(self, prompt: Prompt) -> AsyncGenerator[Piece]:
        """Closing the stream ends the engine's work on it."""

    async def probe(self, prompt: Prompt, version: str, forced: str | None) -> Completion:
        """Behind all answers, and only on this version of the Model. With `forced`, that answer's probability."""

    async def basis(self) -> Basis: ...

    async def encode(
        self, windows: Sequence[Window], weights: str, depends_on: Sequence[Provenance]
    ) -> list[Block]: ...

    async def score(
        self, window: Window, mixing: Mixing | None, leaves_out: bool, depends_on: Sequence[Provenance]
    ) -> Scored:
        """With `leaves_out`, the neighbours are also found without each Source that has any."""
