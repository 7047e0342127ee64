"""An answer as the Responses API gives it: a list of items, and the events by which a stream builds that list."""

import itertools
import secrets
from typing import Any

from rescind.generation import Piece
from rescind_serving.gateway.openai import answering
from rescind_serving.gateway.openai.files import file_id

Item = dict[str, Any]
SEARCH, MESSAGE = "search", "message"


class Response(answering.Answer):
    def __init__(self, request: Item, has_search: bool, with_results: bool) -> None:
        super().__init__()
        self._request, self._has_search, self._with_results = request, has_search, with_results
        self._id, self._numbers = secrets.token_hex(12), itertools.count()
        self._items: list[str | int] = []
        """What each output item is: the search, the message, or a call by its index."""

    def whole(self, last: Piece) -> Item:
        self._begin_items(last)
        usage, cut = (
            last.usage,
            {"length": "max_output_tokens", "content_filter": "content_filter"}.get(last.finish or ""),
        )
        assert usage
        return self._response("incomplete" if cut else "completed") | {
            "output": [self._item(what) for what in self._items],
            "incomplete_details": {"reason": cut} if cut else None,
            "usage": {
                "input_tokens": usage.prompt_tokens,
                "input_tokens_details": {"cached_tokens": usage.cached_tokens, "cache_write_tokens": 0},
                "output_tokens": usage.completion_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": usage.prompt_tokens + usage.completion_tokens,
            },
            **self.additions,
        }

    def events(self, piece: Piece, is_first: bool) -> list[Item]:
        started = {"response": self._response("in_progress")}
        events = [("created", started), ("in_progress", started)] if is_first else []
        is_new_message = MESSAGE not in self._items
        for what in self._begin_items(piece):
            events += self._opening(what)
        if MESSAGE in self._items and (text := self.text if is_new_message else piece.text):
            logprobs = [*map(answering.described, self.tokens if is_new_message else piece.tokens)]
            events.append(("output_text.delta", self._in(MESSAGE, delta=text, logprobs=logprobs)))
        for call in (call for call in piece.calls if call.arguments):
            events.append(("function_call_arguments.delta", self._in(call.index, delta=call.arguments)))
        if piece.finish:
            events += [event for what in self._items if what != SEARCH for event in self._closing(what)]
            whole = self.whole(piece)
            events.append((whole["status"], {"response": whole}))
        return [{"type": f"response.{kind}", "sequence_number": next(self._numbers), **body} for kind, body in events]

    def _begin_items(self, piece: Piece) -> list[str | int]:
        has_text = self.text.strip() or (piece.finish and not self.calls)
        present = [
            *([SEARCH] if self._has_search and self.query else []),
            *([MESSAGE] if has_text else []),
            *self.calls,
        ]
        new: list[str | int] = [what for what in present if what not in self._items]  # type: ignore[misc]
        self._items += new
        return new

    def _opening(self, what: str | int) -> list[tuple[str, Item]]:
        item, at = self._item(what), self._items.index(what)
        blank: Item = {"results": None} if what == SEARCH else {"content": []} if what == MESSAGE else {"arguments": ""}
        added = ("output_item.added", {"output_index": at, "item": item | blank | {"status": "in_progress"}})
        if what == SEARCH:
            done = ("output_item.done", {"output_index": at, "item": item})
            return [added, ("file_search_call.completed", self._in(what)), done]
        part = {"type": "output_text", "text": "", "annotations": [], "logprobs": []}
        return [added, *([("content_part.added", self._in(what, part=part))] if what == MESSAGE else [])]

    def _closing(self, what: str | int) -> list[tuple[str, Item]]:
        item = self._item(what)
        if what == MESSAGE:
            (part,) = item["content"]
            events = [
                ("output_text.annotation.added", self._in(what, annotation_index=at, annotation=annotation))
                for at, annotation in enumerate(part["annotations"])
            ]
            events.append(("output_text.done", self._in(what, text=self.text, logprobs=part["logprobs"])))
            events.append(("content_part.done", self._in(what, part=part)))
        else:
            events = [("function_call_arguments.done", self._in(what, name=item["name"], arguments=item["arguments"]))]
        return [*events, ("output_item.done", {"output_index": self._items.index(what), "item": item})]

    def _in(self, what: str | int, **body: Any) -> Item:
        place = {"item_id": self._item_id(what), "output_index": self._items.index(what)}
        return place | ({"content_index": 0} if what == MESSAGE else {}) | body

    def _item_id(self, what: str | int) -> str:
        return {SEARCH: f"fs_{self._id}", MESSAGE: f"msg_{self._id}"}.get(str(what), f"fc_{self._id}{what}")

    def _item(self, what: str | int) -> Item:
        item = {"id": self._item_id(what), "status": "completed"}
        if isinstance(what, int):
            call = self.calls[what]
            return item | {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        if what == SEARCH:
            results = [
                {
                    "file_id": file_id(h.document),
                    "filename": h.filename,
                    "score": h.score,
                    "text": h.text,
                    "attributes": h.metadata,
                }
                for h in self.hits
            ]
            search = {"queries": [self.query], "results": results if self._with_results else None}
            return {**item, "type": "file_search_call", **search}
        places = {hit.document: (hit, len(self.text)) for hit in self.hits} | {
            h.document: (h, at) for h, at, _ in self.cited
        }
        annotations = [
            {"type": "file_citation", "file_id": file_id(hit.document), "filename": hit.filename, "index": at}
            for hit, at in places.values()
        ]
        logprobs = [*map(answering.described, self.tokens)]
        part = {"type": "output_text", "text": self.text, "annotations": annotations, "logprobs": logprobs}
        return {**item, "type": "message", "role": "assistant", "content": [part]}

    def _response(self, status: str) -> Item:
        own = {"id": f"resp_{self._id}", "object": "response", "created_at": self.created, "status": status}
        return {**self._request, **own, "output": [], "error": None, "store": False}
