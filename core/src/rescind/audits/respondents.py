"""Whatever answers a probe: one of our engines, or another server."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol

import httpx

from rescind.audits.standing import Subject
from rescind.errors import Invalid, Unavailable
from rescind.generation import Completion, Generator, Message, Prompt, Tuning
from rescind.resources import Model
from rescind.resources.audit import Endpoint

UNFIT = "context_length_exceeded"
"""The code of an error that is about one prompt."""
GO_ON = "Continue this text exactly as it was written, with no comment:\n\n"
SECONDS = 600
AT_ONCE = 256


class Respondent(Protocol):
    cap: int
    at_once: int

    async def complete(self, prompt: Prompt) -> Completion: ...

    async def likelihood(self, prompt: Prompt, following: str) -> float | None:
        """The log probability of this very answer, where that can be had."""


def width(model: Model) -> int:
    scaling = model.spec.autoscaling
    return model.spec.replicas * scaling.target_requests if scaling else AT_ONCE


class Own:
    def __init__(self, engine: Generator, subject: Subject, epoch: int, turns: asyncio.Semaphore) -> None:
        """Serve counts a probe that waits in a replica as load, so all Audits of one engine share `turns`."""
        assert subject.model
        self._turns, self.at_once = turns, width(subject.model)
        self._engine, self._subject, self._epoch = engine, subject, epoch
        self._version, self.cap = subject.model.spec.digest, subject.model.spec.max_tokens

    async def complete(self, prompt: Prompt) -> Completion:
        return await self._probe(prompt, None)

    async def likelihood(self, prompt: Prompt, following: str) -> float | None:
        return (await self._probe(prompt, following)).logprob

    async def _probe(self, prompt: Prompt, forced: str | None) -> Completion:
        adapter, build = self._subject.adapter, self._subject.build
        question = prompt.opening or prompt.messages[-1].content
        tuning = Tuning(adapter.name, build.id, self._epoch, question) if adapter and build else None
        async with self._turns:
            return await self._engine.probe(replace(prompt, tuning=tuning), self._version, forced)


class Remote:
    def __init__(self, endpoint: Endpoint, http: httpx.AsyncClient) -> None:
        self._endpoint, self._http, self.cap, self.at_once = endpoint, http, endpoint.max_tokens, endpoint.concurrency
        self._turns = asyncio.Semaphore(endpoint.concurrency)
        self._echoes, key = not endpoint.chat_only, os.environ.get(endpoint.key_variable or "", "").strip()
        if endpoint.key_variable and not key:
            raise Invalid(f"The worker has no {endpoint.key_variable} in its environment. Set it, and start it again.")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    async def complete(self, prompt: Prompt) -> Completion:
        sampling = {"max_tokens": prompt.sampling.max_tokens, "temperature": prompt.sampling.temperature}
        messages: Sequence[Message] = [Message("user", GO_ON + prompt.opening)] if prompt.opening else prompt.messages
        is_plain = prompt.opening and not self._endpoint.chat_only
        turns = [{"role": one.role, "content": one.content} for one in messages]
        asked = {"prompt": prompt.opening} if is_plain else {"messages": turns}
        found = await self._post("completions" if is_plain else "chat/completions", {**asked, **sampling})
        try:
            choice, tokens = found["choices"][0], (found.get("usage") or {}).get("total_tokens")
            text = choice["text"] if is_plain else choice["message"]["content"]
            return Completion(str(text or ""), int(tokens or 0), is_cut=choice.get("finish_reason") == "length")
        except LookupError, TypeError, AttributeError, ValueError:
            raise Invalid("The endpoint's answer is not in OpenAI's shape. Check spec.endpoint.url.") from None

    async def likelihood(self, prompt: Prompt, following: str) -> float | None:
        """Few servers give the probabilities of a prompt. One refusal is taken for all."""
        if self._echoes and prompt.opening:
            text = prompt.opening + following
            with suppress(Invalid, LookupError, TypeError):
                found = await self._post("completions", {"prompt": text, "max_tokens": 1, "echo": True, "logprobs": 1})
                given = found["choices"][0]["logprobs"]
                places = zip(given["text_offset"], given["token_logprobs"], strict=False)
                chosen = [logprob for at, logprob in places if len(prompt.opening) <= at < len(text)]
                if chosen and found["choices"][0]["text"].startswith(text):
                    return float(sum(chosen))
            self._echoes = False
        return None

    async def _post(self, path: str, body: dict[str, Any]) -> Any:
        """Its own error messages may quote the prompt, and are not repeated."""
        address, body = f"{self._endpoint.url.rstrip('/')}/{path}", {"model": self._endpoint.model, **body}
        try:
            async with self._turns:
                response = await self._http.post(address, json=body, headers=self._headers, timeout=SECONDS)
        except httpx.TransportError as error:
            raise Unavailable(f"The endpoint cannot be reached ({type(error).__name__}).") from None
        with suppress(ValueError):
            if response.is_success:
                return response.json()
        said = f"The endpoint answered {response.status_code} at /{path}."
        if response.status_code == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
            raise Unavailable(said)
        raise Invalid(f"{said} Check spec.endpoint.", UNFIT if response.status_code in (400, 413, 422) else None)
