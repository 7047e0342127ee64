"""What the domain asks of an engine."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Literal, Protocol

from rescind.provenance import Provenance


@dataclass(frozen=True)
class Message:
    role: str
    content: str


@dataclass(frozen=True)
class Sampling:
    max_tokens: int
    temperature: float = 1.0
    top_p: float = 1.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    seed: int | None = None
    stop: tuple[str, ...] = ()


@dataclass(frozen=True)
class Prompt:
    messages: tuple[Message, ...]
    sampling: Sampling
    cache_salt: str
    depends_on: tuple[Provenance, ...] = ()


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int


@dataclass(frozen=True)
class Piece:
    """The next part of an answer. The last has a finish and a usage."""

    text: str
    finish: Literal["stop", "length"] | None = None
    usage: Usage | None = None
    engine_seconds: float = 0.0
    """How long the engine had had the prompt when it made this piece."""


class Generator(Protocol):
    def generate(self, prompt: Prompt) -> AsyncGenerator[Piece, None]:
        """Closing the stream ends the engine's work on it."""
