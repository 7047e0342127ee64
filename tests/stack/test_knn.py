"""kNN-LM on real vLLM, beside a plain implementation in Transformers and NumPy. The model is small and untrained."""

import asyncio
import itertools
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

import numpy as np
import openai
import pytest
import torch
import transformers

from rescind.ledger import tokens
from rescind.platform import Platform
from rescind.settings import Settings
from tests.rig import canaries, gpu_runner, stack
from tests.rig.api import eventually, resource, source
from tests.rig.repeats import prose

KNN = {"lambda": 0.4, "k": 8, "temperature": 0.2}
TEXTS = {"shared": prose(1, 20), "acmes": prose(2, 20), "globexs": prose(3, 20)}
OFF = {"repetition": {"mode": "Disabled"}, "quotes": {"mode": "Disabled"}}
RUNNERS = {"cpu": {}, "gpu": gpu_runner.ENVIRONMENT}


@pytest.fixture(scope="module", params=RUNNERS)
def server(tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("knn")
    base = canaries.train(folder / "model", steps=0)
    model = resource(
        "Model",
        "small",
        base=base,
        datastores=["library"],
        retrieval={"mode": "KNN", "knn": KNN},
        engine={"cacheMiB": 64},
    )
    resources = [
        *(resource("Tenant", name) for name in ("acme", "globex")),
        resource("Datastore", "library", readers=["acme", "globex"], tokens={"model": "small"}),
        *(source(name, **{} if name == "shared" else {"tenant": name[:-1]}) for name in TEXTS),
        source("other"),
        model,
    ]
    with stack.running(folder / "home", resources, RESCIND_CPU_THREADS="1", **RUNNERS[request.param]) as running:
        for name, text in {**TEXTS, "other": "Nothing much."}.items():
            running.add(name, "text.txt", text)
        running.reference, running.tokens = Reference(running, base), {"cpu": 200, "gpu": 20}[request.param]
        yield running


class Reference:
    def __init__(self, server, base):
        async def projection():
            settings = replace(Settings(server.home), sockets=Path(server.server.sockets))
            async with aclosing(await Platform.connect(settings)) as platform:
                while not (stores := await platform.ledger.run(tokens.stores)) or await platform.ledger.run(
                    tokens.waiting, "library"
                ):
                    await asyncio.sleep(0.2)
                return await platform.ledger.run(tokens.projection, stores["library"].weights)

        self.model = transformers.AutoModelForCausalLM.from_pretrained(base)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(base)
        matrix = asyncio.run(asyncio.wait_for(projection(), 300))
        self.projection = np.frombuffer(matrix, np.float32).reshape(self.model.config.hidden_size, -1)

    def read(self, ids):
        with torch.no_grad():
            hidden = self.model.model(torch.tensor([ids])).last_hidden_state[0]
            chances = self.model.lm_head(hidden).softmax(-1).numpy()
        keys = hidden.numpy() @ self.projection
        keys = np.round(keys * 127 / np.abs(keys).max(1, keepdims=True))
        return keys / np.linalg.norm(keys, axis=1, keepdims=True), chances

    def greedy(self, prompt, count, *sources):
        """The text, and each token's log probability."""
        stored = [self.tokenizer.encode(TEXTS[name]) for name in sources]
        keys, values = (
            np.concatenate([self.read(ids)[0][:-1] for ids in stored]),
            np.concatenate([ids[1:] for ids in stored]),
        )
        ids, logprobs = self.tokenizer.encode(prompt), []
        for _ in range(count):
            query, chances = (part[-1] for part in self.read(ids))
            best = np.argsort(-keys @ query)[: KNN["k"]]
            votes = np.exp(keys[best] @ query / KNN["temperature"])
            mixed = KNN["lambda"] * chances + (1 - KNN["lambda"]) * np.bincount(
                values[best], votes / votes.sum(), len(chances)
            )
            ids, logprobs = [*ids, int(mixed.argmax())], [*logprobs, float(np.log(mixed.max()))]
        return self.tokenizer.decode(ids[-count:]), logprobs


def complete(server, tenant, prompt, count, **options):
    ours = {"rescind": options.pop("rescind", {"sources": ["shared", f"{tenant}s"]})}
    options = {"max_tokens": count, "temperature": 0, "logprobs": 0, "extra_body": ours, **options}
    return server.openai(tenant).completions.create(model="small", prompt=prompt, **options)


def check(server, tenant, prompt, text, logprobs, *sources):
    expected, theirs = server.reference.greedy(prompt, len(logprobs), *sources or ("shared", f"{tenant}s"))
    assert text == expected and logprobs == pytest.approx(theirs, abs=0.02)


def begun(server, tenant, prompt, count, **options):
    """Once its first token has come. The function that it returns reads on for so many more, or to the end."""
    stream = complete(server, tenant, prompt, count, stream=True, **options)
    chunks = [next(stream)]

    def rest(most=None):
        with stream:
            chunks.extend(itertools.islice(stream, most))
        choices = [chunk.choices[0] for chunk in chunks]
        return "".join(one.text for one in choices), [at for one in choices for at in one.logprobs.token_logprobs]

    return rest


def test_each_tenant_in_a_batch_gets_the_mixture_over_its_own_view(server):
    prompt = TEXTS["acmes"][:30]
    running = [begun(server, "globex", prompt, 900), begun(server, "acme", prompt, 900, rescind={"retrieval": False})]
    answer = complete(server, "acme", prompt, 10)
    check(server, "acme", prompt, answer.choices[0].text, answer.choices[0].logprobs.token_logprobs)
    assert {one["source"] for one in answer.rescind["neighbours"]} == {"shared", "acmes"}
    (text, logprobs), (_, bare) = (rest(12) for rest in running)
    check(server, "globex", prompt, text, logprobs)
    assert not text.startswith(answer.choices[0].text)
    own = np.log(server.reference.read(server.reference.tokenizer.encode(prompt))[1][-1].max())
    assert bare[0] == pytest.approx(own, abs=1e-3)


def test_a_text_is_scored_as_it_would_be_generated(server):
    prompt = TEXTS["shared"][:40].rpartition(" ")[0]
    text, logprobs = server.reference.greedy(prompt, 1, "shared", "acmes")
    server.admin.delete("resources", "source", "other")
    scored = server.admin.post("models", "small", "scores", tenant="acme", lead=prompt, text=text)
    server.apply(source("other"))
    assert scored["tokens"] == 1 and scored["losses"]["knn"] == pytest.approx(-logprobs[0], abs=0.02)


def test_an_erasure_cuts_the_streams_that_drew_on_it_and_the_others_are_computed_again_alike(server):
    """The wipe preempts every running request. The engine is frozen until the wipe is due, so that one is running."""
    prompt = TEXTS["acmes"][:30]
    doomed, kept = begun(server, "globex", TEXTS["globexs"][:30], 900), begun(server, "acme", prompt, server.tokens)
    (core,) = server.processes("EngineCore")
    core.suspend()
    try:
        server.revoke("ends", until="Blocked", source="globexs")
        with pytest.raises(openai.APIError, match="revoked"):
            doomed()
        eventually(lambda: "wipe" in str(server.get("revocation", "ends")["status"]))
    finally:
        core.resume()
    check(server, "acme", prompt, *kept())
    server.wait("revocation", "ends")
    assert "token key" in [one.kind for one in server.receipt("ends").artifacts]
    answer = complete(server, "globex", TEXTS["globexs"][:30], 5, rescind={"sources": ["shared"]}).choices[0]
    check(server, "globex", TEXTS["globexs"][:30], answer.text, answer.logprobs.token_logprobs, "shared")
    mapped = (line for one in server.processes() for line in Path(f"/proc/{one.pid}/maps").read_text().splitlines())
    assert len({line.split("memfd:")[1] for line in mapped if "rescind-keys" in line}) == 1
