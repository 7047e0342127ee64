"""Filters on documents' metadata, in the shape of OpenAI's."""

import math
import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr, model_validator

from rescind import limits
from rescind.values import Value

MOST_COMPARISONS = 32

Scalar = StrictBool | StrictInt | Annotated[StrictFloat, Field(allow_inf_nan=False)] | StrictStr


class Comparison(Value):
    type: Literal["eq", "ne", "gt", "gte", "lt", "lte", "in", "nin"]
    key: str = Field(max_length=limits.METADATA_NAME)
    value: Scalar | Annotated[list[Scalar], Field(min_length=1, max_length=1000)]

    @model_validator(mode="after")
    def _can_be_made(self) -> Self:
        if isinstance(self.value, list) != (self.type in ("in", "nin")):
            raise ValueError("in and nin take a list, and the others one value")
        if self.type.startswith(("g", "l")) and magnitude(self.value) is None:
            raise ValueError(f"{self.type} takes a number, or a date such as 2027-03-31")
        return self

    @property
    def size(self) -> int:
        return 1


class Compound(Value):
    type: Literal["and", "or"]
    filters: list[Filter] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_small(self) -> Self:
        if self.size > MOST_COMPARISONS:
            raise ValueError(f"a filter can have {MOST_COMPARISONS} parts at most")
        return self

    @property
    def size(self) -> int:
        return 1 + sum(part.size for part in self.filters)


Filter = Annotated[Comparison | Compound, Field(discriminator="type")]


def magnitude(value: Any) -> float | None:
    """Of a number or an ISO date, also where a spreadsheet has made text of it."""
    try:
        if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d", value):
            moment = datetime.fromisoformat(value)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        is_number = re.fullmatch(r"-?\d+(\.\d+)?", value) if isinstance(value, str) else not isinstance(value, bool)
        return float(value) + 0.0 if is_number and math.isfinite(float(value)) else None
    except ValueError, OverflowError:
        return None
