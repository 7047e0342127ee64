"""The base of every value that users read or write as JSON or YAML."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, WithJsonSchema
from pydantic.alias_generators import to_camel

SHOWN_PROBLEMS = 5
NAME = r"[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?"


def _name(text: str) -> str:
    if not re.fullmatch(NAME, text):
        raise ValueError(
            'a name is up to 63 lower-case letters, digits, "-" and ".", with a letter or digit at each end'
        )
    return text


Name = Annotated[
    str, AfterValidator(_name), WithJsonSchema({"type": "string", "pattern": f"^{NAME}$", "maxLength": 63})
]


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
