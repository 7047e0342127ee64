"""Clients that ingest, search, stream and revoke at once, and write down all that they saw."""

import itertools
import json
import random
import re
import threading
import time
from dataclasses import dataclass, field

import httpx

from rescind.errors import RescindError
from rescind_cli.client import Client
from tests.rig.api import resource, source, upload

SECRET = re.compile(r"secret\d+x")
BATCH = 6
AHEAD = 60
"""How far the revokers may run ahead of the receipts."""


@dataclass
class Document:
    number: int
    source: str
    id: str | None = None
    """Set once its ingestion has been acknowledged."""

    @property
    def query(self):
        return f"topic{self.number}x"

    @property
    def secret(self):
        return f"secret{self.number}x"


@dataclass
class History:
    documents: list = field(default_factory=list)
    revocations: dict = field(default_factory=dict)
    """By name, the secrets of what each covers."""
    requests: list = field(default_factory=list)
    """When each began, and the secrets in its response."""
    streams_cut: int = 0


class Workload:
    def __init__(self, url, key, tokens, notice, seed):
        """A target is streamed about for up to `notice` seconds before its revocation."""
        self.history, self.is_ending = History(), False
        self.client = Client(url, key, "acme")
        self.client.http.timeout = httpx.Timeout(15)
        self._tokens, self._notice, self._random = tokens, notice, random.Random(seed)
        self._numbers, self._targets, self._watched = itertools.count(), [], []
        self._errors, self._signed = [], 0
        loops = [self._ingest, self._revoke, self._revoke, self._search, self._stream, self._stream]
        self._threads = [threading.Thread(target=self._repeat, args=(loop,), daemon=True) for loop in loops]

    def start(self):
        for thread in self._threads:
            thread.start()

    def stop(self):
        self.is_ending = True
        for thread in self._threads:
            thread.join()
        assert not self._errors, self._errors

    def insist(self, call, *args, **kwargs):
        for _ in range(1500):
            try:
                return call(*args, **kwargs)
            except RescindError as error:
                if error.code not in ("unavailable", "content_revoked"):
                    raise
                time.sleep(0.2)
        raise AssertionError("the installation did not recover")

    def _repeat(self, loop):
        try:
            while not self.is_ending:
                loop()
        except Exception as error:
            self._errors.append(error)
            self.is_ending = True

    def _ingest(self):
        """Most of each batch becomes a target: some before their ingestion has begun, and some after it."""
        if len(self._targets) > 20:
            return time.sleep(0.05)
        numbers = [next(self._numbers) for _ in range(BATCH)]
        whole = self._random.random() < 0.15
        batch = [Document(number, f"s{numbers[0]}" if whole else "shared") for number in numbers]
        self.history.documents += batch
        if whole:
            self.insist(self.client.post, "resources", items=[source(batch[0].source)])
        early = [({"source": batch[0].source}, batch)] if whole else [({"subject": f"p{batch[1].number}"}, batch[1:2])]
        if is_racing := self._random.random() < 0.5:
            self._targets[:0] = early
            time.sleep(self._random.uniform(0, 0.15))
        files = [upload(f"{d.number}.txt", f"The {d.query} has the {d.secret}.", [f"p{d.number}"]) for d in batch]
        try:
            results = self.client.post("sources", batch[0].source, "documents", files=files)["files"]
        except RescindError as error:
            if error.code not in ("unavailable", "content_revoked"):
                raise
            results = [{}] * len(batch)
            time.sleep(0.2)
        for document, result in zip(batch, results, strict=True):
            document.id = result.get("document")
        self._targets += [] if is_racing else early
        for document in () if whole else batch[2:]:
            by_id = document.id and self._random.random() < 0.5
            self._targets.append(
                ({"documents": [document.id]} if by_id else {"subject": f"p{document.number}"}, [document])
            )
        return None

    def _revoke(self):
        if len(self.history.revocations) - self._signed > AHEAD:
            self._signed = int(self.insist(self.client.get, "log")["checkpoint"].splitlines()[1])
            return time.sleep(0.2)
        try:
            target, documents = self._targets.pop(0)
        except IndexError:
            return time.sleep(0.02)
        self._watched = [*self._watched[-5:], documents[-1]]
        time.sleep(self._random.uniform(0, self._notice))
        name = f"r{documents[0].number}"
        self.history.revocations[name] = {document.secret for document in documents}
        revocation = resource("Revocation", name, target=target, immediate=self._random.random() < 0.5)
        self.insist(self.client.post, "resources", items=[revocation])
        return None

    def _search(self):
        if self._watched:
            body = {"query": self._random.choice(self._watched).query}
            self._observe("/rescind/v1/search", body)
        time.sleep(0.02)

    def _stream(self):
        if self._watched:
            messages = [{"role": "user", "content": f"Write at length about the {self._watched[-1].query}."}]
            self._observe(
                "/v1/chat/completions",
                {"model": "assistant", "messages": messages, "stream": True, "max_tokens": self._tokens},
            )
        time.sleep(0.02)

    def _observe(self, path, body):
        began, seen = time.time(), set()
        try:
            with self.client.http.stream("POST", path, content=json.dumps(body)) as response:
                for line in response.iter_lines():
                    seen.update(SECRET.findall(line))
                    self.history.streams_cut += line.startswith('data: {"error"') and "content_revoked" in line
        except httpx.TransportError:
            time.sleep(0.2)
        self.history.requests.append((began, seen))
