"""In each of vLLM's workers: hands out hidden states, and mixes neighbours into the logits before anything reads them.

An error in a step would end the engine. It is installed only once a token store is used.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from rescind_serving.knn import keys, shared
from rescind_serving.knn.pages import Pages

MIX, CAPTURE = "rescind_mix", "rescind_capture"
"""Names among a request's extra arguments."""
LABEL = "rescind-keys"
LEAST_CHANCE = 1e-37


@dataclass(frozen=True)
class Mixed:
    allowed: Tensor
    used: Tensor
    weight: float
    count: int
    temperature: float


class Hooks:
    def __init__(self, runner: Any, projection: Tensor) -> None:
        self.pages: Pages | None = None
        self._projection = projection.to(runner.device)
        self._mixed: dict[str, Mixed] = {}
        self._captured: dict[str, Tensor] = {}
        self._rows: list[tuple[int, Mixed]] = []
        add, remove, sample, logits = (
            runner.add_requests,
            runner._remove_request,
            runner.sample,
            runner.model.compute_logits,
        )

        def add_requests(scheduled: Any) -> None:
            add(scheduled)
            for request in scheduled.scheduled_new_reqs:
                self._add(request.req_id, request.sampling_params.extra_args or {})

        def remove_request(id: str) -> Any:
            self._mixed.pop(id, None)
            self._captured.pop(id, None)
            return remove(id)

        def sampling(hidden: Tensor, batch: Any, *more: Any) -> Any:
            self._prepare(hidden, batch)
            try:
                return sample(hidden, batch, *more)
            finally:
                self._rows = []

        runner.add_requests, runner._remove_request, runner.sample = add_requests, remove_request, sampling
        runner.model.compute_logits = lambda hidden: self._mix(hidden, logits(hidden)) if self._rows else logits(hidden)

    def _add(self, id: str, arguments: dict[str, Any]) -> None:
        """Memory that cannot be opened was an aborted request's."""
        if MIX in arguments and (masks := shared.opened(arguments[MIX][0])):
            self._mixed[id] = Mixed(torch.from_numpy(masks[0]), torch.from_numpy(masks[1]), *arguments[MIX][1:])
        if CAPTURE in arguments and (arrays := shared.opened(arguments[CAPTURE])):
            self._captured[id] = torch.from_numpy(arrays[0])

    def _prepare(self, hidden: Tensor, batch: Any) -> None:
        for row, id in enumerate(batch.req_ids if self._mixed or self._captured else ()):
            done, count = int(batch.num_computed_prefill_tokens_np[row]), int(batch.num_scheduled_tokens[row])
            if (captured := self._captured.get(id)) is not None and (room := len(captured[done : done + count])):
                start = int(batch.query_start_loc_np[row])
                captured[done : done + room] = self._keys(hidden[start : start + room])
            # The logits in the middle of a long prompt are thrown away.
            if (mixed := self._mixed.get(id)) and done + count >= batch.prefill_len_np[row]:
                self._rows.append((row, mixed))

    def _keys(self, hidden: Tensor) -> Tensor:
        return keys.quantised(hidden.float() @ self._projection).cpu()

    def _mix(self, hidden: Tensor, logits: Tensor) -> Tensor:
        if self.pages is None:
            return logits
        rows, requests = [row for row, _ in self._rows], [mixed for _, mixed in self._rows]
        most, logits = max(one.count for one in requests), logits.float()
        found = self.pages.search(self._keys(hidden[rows]), [one.allowed for one in requests], most)
        for row, one, similarities, values, documents in zip(rows, requests, *found, strict=True):
            if similarities[0] > -torch.inf:
                one.used[documents[: one.count]] = True  # before the token exists, so before anything can release it
                votes = (similarities[: one.count] / one.temperature).softmax(0).mul_(1 - one.weight)
                chances = logits[row].softmax(0).mul_(one.weight)
                chances.index_add_(0, values[: one.count].to(logits.device), votes.to(logits.device))
                logits[row] = chances.clamp_min_(LEAST_CHANCE).log_()
        return logits
