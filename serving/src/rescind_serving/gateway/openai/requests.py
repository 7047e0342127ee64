"""What OpenAI's requests share. A parameter that Rescind would not honour is refused by name."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from rescind.filters import Filter
from rescind.generation import Sampling
from rescind.resources.model import RetrievalMode

TEXT_PARTS = ("text", "input_text", "output_text")


class Strict(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    without_effect: ClassVar[tuple[str, ...]] = ()
    as_we_do: ClassVar[dict[str, list[Any]]] = {}
    """Parameters that are taken only with one of these values."""

    @model_validator(mode="before")
    @classmethod
    def _supported(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        known = {field.alias or name for name, field in cls.model_fields.items()}
        given = {name: value for name, value in body.items() if value is not None and name not in cls.without_effect}
        for name, value in given.items():
            if name not in known and value not in cls.as_we_do.get(name, ()):
                raise ValueError(
                    f'the parameter "{name[:64]}" is not supported' + " with that value" * (name in cls.as_we_do)
                )
        return given


def _text(content: Any) -> Any:
    if not isinstance(content, list):
        return "" if content is None else content
    if not all(isinstance(p, dict) and p.get("type") in TEXT_PARTS and isinstance(p.get("text"), str) for p in content):
        raise ValueError("only text parts are supported")
    return "\n".join(part["text"] for part in content)


Text = Annotated[str, BeforeValidator(_text)]
Listed = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
Stops = Annotated[list[Annotated[str, Field(min_length=1, max_length=200)]], Field(max_length=16), Listed]
Alternatives = Annotated[int, Field(ge=0, le=20)]


class Function(Strict):
    name: str = Field(pattern=r"^[\w.-]{1,64}$")
    description: str | None = None
    parameters: dict[str, Any] = {"type": "object", "properties": {}}
    strict: bool | None = None

    def as_tool(self) -> dict[str, Any]:
        return {"type": "function", "function": self.model_dump(include=set(Function.model_fields), exclude_none=True)}


class Schema(Strict):
    name: str = Field(max_length=200)
    description: str | None = None
    json_schema: dict[str, Any] = Field(alias="schema")
    strict: bool | None = None

    def as_format(self) -> dict[str, Any]:
        return {"type": "json_schema", "json_schema": {"name": self.name, "schema": self.json_schema}}


class PlainFormat(Strict):
    type: Literal["text", "json_object"]

    def as_format(self) -> dict[str, Any] | None:
        return {"type": self.type} if self.type != "text" else None


class StreamOptions(Strict):
    without_effect = ("include_obfuscation",)

    include_usage: bool = False


class Additions(Strict):
    retrieval: bool = True
    mode: RetrievalMode | None = None
    footnotes: bool | None = None
    filter: Filter | None = None
    sources: list[str] | None = Field(None, min_length=1, max_length=1000)


class Generating(Strict):
    without_effect = ("user", "metadata", "service_tier", "safety_identifier", "prompt_cache_key")

    model: str = Field(max_length=200)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    temperature: float = Field(1, ge=0, le=2)
    top_p: float = Field(1, ge=0, le=1)
    presence_penalty: float = Field(0, ge=-2, le=2)
    frequency_penalty: float = Field(0, ge=-2, le=2)
    seed: int | None = Field(None, ge=-(2**63), lt=2**63)
    stop: Stops = []
    rescind: Additions = Additions()

    def sampling(self, max_tokens: int | None, alternatives: int | None) -> Sampling:
        return Sampling(
            max_tokens=max_tokens or 2**31,
            temperature=self.temperature if self.top_p else 0,
            top_p=self.top_p or 1,
            presence_penalty=self.presence_penalty,
            frequency_penalty=self.frequency_penalty,
            seed=self.seed,
            stop=tuple(self.stop),
            alternatives=alternatives,
        )
