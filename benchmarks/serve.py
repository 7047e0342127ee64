"""What serving costs on real vLLM, and how much of that is the gateway's."""

import json
import random
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks import xquad
from benchmarks.report import memory, milliseconds, timed
from tests.rig import stack


@dataclass
class Timing:
    first_token: float
    retrieval: float
    engine: float
    tokens: int

    @property
    def added(self):
        """All but retrieval and the engine's own time: the client, the gateway, and the hops between."""
        return self.first_token - self.retrieval - self.engine


def stream(client, text, retrieval, tokens):
    body = {"model": "assistant", "messages": [{"role": "user", "content": text}], "temperature": 0, "stream": True}
    body |= {"max_tokens": tokens, "rescind": {"retrieval": retrieval}, "stream_options": {"include_usage": True}}
    began = time.perf_counter()
    with client.http.stream("POST", "/v1/chat/completions", json=body) as response:
        lines = response.raise_for_status().iter_lines()
        next(lines)
        first_token = time.perf_counter() - began
        *_, usage, _done = filter(None, lines)
    parts = [float(value) / 1000 for value in re.findall(r"dur=([\d.]+)", response.headers["server-timing"])]
    return Timing(first_token, *parts, json.loads(usage.removeprefix("data: "))["usage"]["completion_tokens"])


def rate(client, prompts, retrieval, at_once):
    began = time.perf_counter()
    with ThreadPoolExecutor(at_once) as threads:
        tokens = sum(timing.tokens for timing in threads.map(lambda p: stream(client, p, retrieval, 64), prompts))
    return tokens / (time.perf_counter() - began)


def run(report, folder, full):
    articles, questions = xquad.load()
    asked = [question.text for question in random.Random(1).sample(questions, 200 if full else 60)]
    report.notes.append(f"{stack.BASE} on vLLM, with XQuAD's 48 articles.")
    began = time.perf_counter()
    with stack.running(folder / "home", xquad.resources(articles)) as server:
        report.add("from `rescind up` to ready", time.perf_counter() - began, "s")
        xquad.ingest(server, articles)
        client = type(server.admin)(server.url, server.admin.post("keys", tenant="acme")["key"])
        stream(client, "Hello.", True, 8)

        bare = [stream(client, text, False, 8) for text in asked]
        report.add("first token, without retrieval", milliseconds([one.first_token for one in bare]), "ms")
        report.add("added to it, without retrieval", milliseconds([one.added for one in bare]), "ms", at_most=10)
        grounded = [stream(client, text, True, 8) for text in asked[: len(asked) // 2]]
        report.add("first token, with retrieval", milliseconds([one.first_token for one in grounded]), "ms")
        report.add("of which retrieval", milliseconds([one.retrieval for one in grounded]), "ms")
        added = milliseconds([one.added for one in grounded])
        report.add("added by the gateway to the median first token", added, "ms", at_most=10, headline=True)

        stories = [f"Write a long story about this: {text}" for text in asked]
        report.add("generation, alone", rate(client, stories[:4], False, 1), "tokens/s")
        report.add("generation, 8 at once", rate(client, stories[4:28], False, 8), "tokens/s")

        for command in (["--help"], ["get", "sources"], ["search", asked[0], "--tenant", "acme"], ["receipt", "key"]):
            options = {"env": server.environment, "check": True, "stdout": subprocess.DEVNULL}
            runs = [timed(subprocess.run, [stack.RESCIND, *command], **options) for _ in range(5)]
            report.add(f"`rescind {command[0]}`, start to end", milliseconds(runs), "ms", below=500)

        report.add("memory of all processes", memory(server.process.pid) / 1e9, "GB", at_most=8)
