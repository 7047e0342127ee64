"""OpenAI's chat request. A parameter that Rescind would not honour is refused by name."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from rescind.generation import Message, Sampling

WITHOUT_EFFECT = ("user", "metadata", "service_tier", "safety_identifier", "prompt_cache_key", "parallel_tool_calls")
AS_WE_DO = {
    "n": 1,
    "logprobs": False,
    "store": False,
    "tools": [],
    "logit_bias": {},
    "response_format": {"type": "text"},
}


def _text(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    if not all(
        isinstance(part, dict) and part.get("type") == "text" and isinstance(part.get("text"), str) for part in content
    ):
        raise ValueError("only text parts are supported")
    return "\n".join(part["text"] for part in content)


class Turn(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[str, BeforeValidator(_text)]


class StreamOptions(BaseModel):
    include_usage: bool = False


class Additions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    retrieval: bool = True


Stop = Annotated[str, Field(min_length=1, max_length=200)]


class ChatRequest(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    model: str = Field(max_length=200)
    messages: list[Turn] = Field(min_length=1, max_length=2048)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    temperature: float = Field(1, ge=0, le=2)
    top_p: float = Field(1, ge=0, le=1)
    presence_penalty: float = Field(0, ge=-2, le=2)
    frequency_penalty: float = Field(0, ge=-2, le=2)
    seed: int | None = Field(None, ge=-(2**63), lt=2**63)
    stop: Annotated[list[Stop], BeforeValidator(lambda s: [s] if isinstance(s, str) else s)] = Field([], max_length=16)
    rescind: Additions = Additions()

    @model_validator(mode="before")
    @classmethod
    def _supported(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        given = {name: value for name, value in body.items() if value is not None and name not in WITHOUT_EFFECT}
        for name, value in given.items():
            if name not in cls.model_fields and AS_WE_DO.get(name) != value:
                raise ValueError(f'the parameter "{name[:64]}" is not supported')
        return given

    def conversation(self) -> list[Message]:
        return [Message("system" if turn.role == "developer" else turn.role, turn.content) for turn in self.messages]

    def sampling(self, cap: int) -> Sampling:
        return Sampling(
            max_tokens=min(self.max_completion_tokens or self.max_tokens or cap, cap),
            temperature=self.temperature if self.top_p else 0,
            top_p=self.top_p or 1,
            presence_penalty=self.presence_penalty,
            frequency_penalty=self.frequency_penalty,
            seed=self.seed,
            stop=tuple(self.stop),
        )
