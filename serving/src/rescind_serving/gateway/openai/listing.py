"""OpenAI's lists, which go by cursor."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from rescind_serving.gateway.openai.requests import Strict


class Paging(Strict):
    limit: int = Field(20, ge=1, le=10_000)
    order: Literal["asc", "desc"] = "desc"
    after: str | None = Field(None, max_length=100)


def page(items: Sequence[dict[str, Any]], has_more: bool) -> dict[str, Any]:
    first, last = (items[0]["id"], items[-1]["id"]) if items else (None, None)
    return {"object": "list", "data": items, "first_id": first, "last_id": last, "has_more": has_more}
