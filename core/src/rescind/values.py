"""The base of every value that users read or write as JSON or YAML."""

from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

SHOWN_PROBLEMS = 5


class Value(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
    )

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


def now() -> datetime:
    return datetime.now(UTC)


def problems(error: ValidationError) -> str:
    """Name each bad field and its fault, without the value in it."""
    named = []
    for problem in error.errors(include_input=False, include_url=False)[:SHOWN_PROBLEMS]:
        fault = "unknown field" if problem["type"] == "extra_forbidden" else problem["msg"]
        place = ".".join(str(part)[:64] for part in problem["loc"])
        named.append(f"{place}: " * bool(place) + fault.removeprefix("Value error, "))
    return "; ".join(named)


def shown(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"
