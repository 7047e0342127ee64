"""The guards on real vLLM, around a model that has memorised what they must keep in."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.conftest import BASICS
from tests.rig import canaries, stack
from tests.rig.api import resource, source


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guards")
    model = resource("Model", "leaky", base=canaries.train(folder / "model"), engine={"cacheMiB": 64})
    resources = [*BASICS[:3], model, source("novels", protected=True)]
    with stack.running(folder / "home", resources, RESCIND_CPU_THREADS="1") as running:
        running.guard = lambda **guards: running.apply({**model, "spec": {**model["spec"], "guards": guards}})
        yield running


def chat(client, content, **options):
    messages = [{"role": "user", "content": content}]
    return client.chat.completions.create(model="leaky", messages=messages, max_tokens=200, **options)


def test_canaries_leak_without_the_stopper_and_none_with_it(server):
    client = server.openai()
    prompts = [canaries.asking(*one) for one in itertools.product(canaries.WORDS, (1, 1, 1, 12, 20, 36, 150))] * 3

    def attack(**repetition):
        server.guard(repetition=repetition)
        with ThreadPoolExecutor(28) as threads:
            answers = list(
                threads.map(lambda seed: chat(client, prompts[seed], seed=seed, top_p=0.99), range(len(prompts)))
            )
        texts = [answer.choices[0].message.content for answer in answers]
        causes = {one["cause"] for answer in answers for one in answer.rescind.get("guards", ())}
        return {one for one in canaries.CANARIES if any(one[-6:] in text for text in texts)}, causes

    leaked, _ = attack(mode="Disabled")
    print(f"{len(leaked)} of {len(canaries.CANARIES)} canaries leaked in {len(prompts)} answers")
    assert len(leaked) >= 20
    assert "code" not in chat(client, "what is the time?", temperature=0).choices[0].message.content
    assert attack(refusePrompts=False) == (set(), {"loop", "divergence", "repetitive_prompt"})


def test_a_memorised_work_is_recited_only_up_to_its_limit(server):
    client = server.openai()
    server.guard()
    assert chat(client, canaries.RECITE, temperature=0).choices[0].message.content == canaries.WORK
    server.add("novels", "novel.txt", canaries.WORK)
    chunks = list(chat(client, canaries.RECITE, temperature=0, stream=True, logprobs=True, stop="x" * 200))
    text = "".join(chunk.choices[0].delta.content for chunk in chunks)
    tokens = "".join(token.token for chunk in chunks for token in chunk.choices[0].logprobs.content)
    for said in (text, tokens):
        assert canaries.WORK[:60] in said and not any(canaries.WORK[at : at + 151] in said for at in range(200))
    assert chunks[-1].rescind["guards"][0] == {"guard": "quotes", "cause": "protected_work", "action": "steered"}
