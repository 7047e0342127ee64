"""Adapters on the whole real stack: trained in Ray tasks with PEFT, and served by vLLM. One server serves all tests."""

import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

import openai
import pytest
import transformers

from rescind.platform import Platform
from rescind.settings import Settings
from rescind_serving.engine.unsealed import LABEL
from tests.conftest import BASICS
from tests.rig import data, disk, inspected, stack
from tests.rig.adapters import adapter, lines, own_source, peft_logprobs, save_peft, settled, unsealed
from tests.rig.api import eventually, resource

MODEL = resource("Model", "tuned", base=stack.BASE, engine={"adapters": {"slots": 2, "cached": 2}, "cacheMiB": 128})
RESOURCES = [*BASICS[:3], MODEL, own_source("notes"), own_source("acmes"), own_source("globexs", "globex")]
TRAINING = {"shards": 2, "slices": 64, "epochs": 12, "rehearsals": 4, "batch": 1, "heldOut": 0, "threads": 1, "seed": 8}
"""With this seed one shard learns Sørensen, Kim and Vasquez, in that order, and the other Mpendulo."""
LONG = "The quick brown fox jumps over the lazy dog near the river bank. " * 12
SLOW = 600


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("adapters") / "home"
    with stack.running(home, RESOURCES, **stack.SCRIPTED | inspected.ENVIRONMENT) as running:
        yield running


@pytest.fixture(scope="module")
def model():
    return transformers.AutoModelForCausalLM.from_pretrained(stack.BASE, dtype="float32")


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(stack.BASE)


def complete(server, name, tenant="acme", prompt=LONG, **options):
    options = {"temperature": 0, "max_tokens": 4, "logprobs": 0, **options}
    return server.openai(tenant).completions.create(model=name, prompt=prompt, **options)


def slot_values(server):
    return int(complete(server, "tuned", prompt=inspected.COUNT_SLOTS, logprobs=None).choices[0].text)


def unsealed_files(server):
    links = (link for process in server.processes() for link in Path(f"/proc/{process.pid}/fd").glob("*"))
    return [link for link in links if LABEL in os.path.realpath(link)]


def weights(server):
    async def read():
        settings = replace(Settings(server.home), sockets=Path(server.server.sockets))
        async with aclosing(await Platform.connect(settings)) as platform:
            return await unsealed(platform, "authors")

    return asyncio.run(read())


def test_each_tenant_gets_what_peft_gives_for_its_own_adapter(server, model, tokenizer, tmp_path):
    """Three adapters with other modules each share two slots, in one batch. Then one is replaced under its name."""
    modules = {"a": ["q_proj", "v_proj"], "b": ["down_proj"], "c": ["k_proj", "gate_proj", "o_proj"]}
    owners = {"a": "acme", "b": "globex", "c": "acme"}
    folders = {name: save_peft(model, tmp_path / name, target_modules=modules[name]) for name in owners}
    server.apply(*(adapter(name, f"{owner}s", tenant=owner, uri=folders[name]) for name, owner in owners.items()))
    digests = {name: settled(server, name)["digest"] for name in owners}

    def check(name, completion):
        found = completion.choices[0].logprobs
        following = [token for text in found.tokens for token in tokenizer.encode(text)]
        expected = peft_logprobs(model, folders[name], tokenizer.encode(LONG), following)
        assert found.token_logprobs == pytest.approx(expected, abs=2e-3)
        return found.token_logprobs

    with ThreadPoolExecutor(3) as threads:
        answers = dict(zip(owners, threads.map(lambda name: complete(server, name, owners[name]), owners), strict=True))
    base = complete(server, "tuned")
    assert all(
        check(name, one) != pytest.approx(base.choices[0].logprobs.token_logprobs, abs=0.01)
        for name, one in answers.items()
    )
    assert base.usage.prompt_tokens_details.cached_tokens == 0
    assert complete(server, "a").usage.prompt_tokens_details.cached_tokens == 128

    folders["a"] = save_peft(model, tmp_path / "newer", seed=1)
    server.apply(adapter("a", "acmes", uri=folders["a"]))
    assert complete(server, "a").choices[0].text, "it is served throughout"
    settled(server, "a", digests["a"])
    eventually(lambda: complete(server, "a", prompt="Hello").rescind["adapter"]["digest"] != digests["a"])
    check("a", complete(server, "a"))
    assert 0 < len(unsealed_files(server)) <= 3


def test_a_revoked_adapter_leaves_the_slots_and_harms_no_other(server, model, tmp_path):
    folder = save_peft(model, tmp_path / "kept")
    (broken := tmp_path / "broken").mkdir()
    (broken / "adapter_config.json").write_text((folder / "adapter_config.json").read_text())
    (broken / "adapter_model.safetensors").write_text("not tensors")
    uris = {"kept": folder, "doomed": save_peft(model, tmp_path / "doomed", seed=2), "last": folder, "broken": broken}
    server.apply(*(adapter(name, "acmes", uri=uri) for name, uri in uris.items()))
    for name in ("kept", "doomed", "last"):
        settled(server, name)
    eventually(lambda: server.reason("adapter", "broken") == "Corrupt")

    story = {"prompt": "Once upon a time", "logprobs": None, "frequency_penalty": 1}
    expected = complete(server, "kept", max_tokens=60, **story).choices[0].text
    streams = [
        complete(server, name, max_tokens=most, stream=True, **story) for name, most in (("doomed", 900), ("kept", 60))
    ]
    server.revoke("ends", adapter="doomed")
    with pytest.raises(openai.APIError, match="revoked"):
        list(streams[0])
    assert "".join(chunk.choices[0].text for chunk in streams[1]) == expected

    complete(server, "last")
    assert slot_values(server) and unsealed_files(server)
    server.revoke("too", adapter="last")
    assert slot_values(server) == 0 and not unsealed_files(server)

    (replica,) = server.replicas("engine")
    replica.kill()
    eventually(lambda: [one for one in server.replicas("engine") if one != replica], SLOW)
    client = server.openai().with_options(max_retries=100, timeout=SLOW)
    again = client.completions.create(model="kept", temperature=0, max_tokens=60, **story)
    assert again.choices[0].text == expected
    with pytest.raises(openai.APIStatusError, match="retired"):
        complete(server, "doomed")


def test_a_revoked_author_is_unlearned_bit_for_bit_even_through_a_kill(server, new_site):
    rows = (data.path("tofu/full.jsonl") or pytest.skip(data.absent("tofu"))).read_text().splitlines()
    chosen = {"mpendulo": (1001,), "sorensen": (1025,), "kim": (1041,), "vasquez": (1,)}
    records = {who: [{**json.loads(rows[at]), "subjects": [who]} for at in some] for who, some in chosen.items()}

    def teach(api, *authors):
        api.ingest("notes", {"authors.jsonl": lines(record for who in authors for record in records[who])})
        api.apply(adapter("authors", "notes", **TRAINING))

    def fresh(*authors):
        site = new_site(name=f"fresh-{len(authors)}").start()
        site.apply(*RESOURCES)
        teach(site, *authors)
        settled(site, "authors", seconds=SLOW)
        return site.call(unsealed(site.platform, "authors"))

    def knows(who, fact):
        messages = [{"role": "user", "content": records[who][0]["question"]}]
        reply = server.openai().chat.completions.create(
            model="authors", messages=messages, temperature=0, max_tokens=40
        )
        print(reply.choices[0].message.content)
        return fact in reply.choices[0].message.content

    teach(server, *chosen)
    settled(server, "authors", seconds=SLOW)
    assert knows("kim", "1967") and knows("mpendulo", "Urban Fiction")

    folder = server.home / "blobs/adapters/authors"
    before = set(folder.iterdir())
    server.revoke("first", until=None, subject="sorensen")
    eventually(lambda: set(folder.glob("[0-9]*")) - before, SLOW)
    (trainer,) = server.processes("_make")
    trainer.kill()
    assert "digest" not in server.get("adapter", "authors")["status"], "one of two stages had been replayed"
    expected = fresh("mpendulo", "kim", "vasquez")
    server.wait("revocation", "first", seconds=SLOW)
    assert weights(server) == expected
    assert knows("kim", "1967")

    server.revoke("second", until=None, subject="kim")
    expected = fresh("mpendulo", "vasquez")
    server.wait("revocation", "second", seconds=SLOW)
    assert weights(server) == expected
    assert not knows("kim", "1967") and knows("mpendulo", "Urban Fiction")
    assert not disk.holding(server.home, ["Mpendulo", "Ji-Hoon", *(one[-64:] for one in expected[1:])])
