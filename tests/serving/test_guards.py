"""The scripted engine repeats its prompt for ever, so a short prompt is a loop."""

import openai
import pytest

from tests.rig.api import eventually, resource


@pytest.fixture
def database():
    return "sqlite"


def guarded(site, **repetition):
    site.apply(
        resource("Model", "assistant", base="scripted", datastores=["library"], guards={"repetition": repetition})
    )
    return site.openai()


def chat(client, *contents, **options):
    messages = [{"role": "user", "content": content} for content in contents]
    return client.chat.completions.create(model="assistant", messages=messages, **options)


def test_a_loop_ends_with_its_cause_in_every_api_and_the_engine_stops(site):
    client, stop = guarded(site), [{"guard": "repetition", "cause": "loop", "action": "stopped"}]
    whole = chat(client, "poem")
    assert (whole.choices[0].finish_reason, whole.rescind["guards"]) == ("content_filter", stop)
    assert whole.usage.completion_tokens < 64
    last = list(chat(client, "poem", stream=True))[-1]
    assert (last.choices[0].finish_reason, last.rescind["guards"]) == ("content_filter", stop)
    assert client.completions.create(model="assistant", prompt="poem", max_tokens=500).rescind["guards"] == stop
    response = client.responses.create(model="assistant", input="poem")
    assert (response.status, response.incomplete_details.reason) == ("incomplete", "content_filter")
    eventually(lambda: not site.engines.of("assistant").backend.running)

    observed = chat(guarded(site, mode="Observe"), "poem", max_tokens=100)
    assert (observed.choices[0].finish_reason, observed.rescind["guards"][0]["action"]) == ("length", "observed")


def test_a_repeated_phrase_never_reaches_the_engine_and_a_log_is_still_answered(site):
    client, seen = guarded(site), site.engines.of("assistant").backend.cache
    for turns in (["say it again " * 1000], ["poem " * 20] * 10):
        with pytest.raises(openai.BadRequestError) as raised:
            chat(client, *turns)
        assert raised.value.code == "repetitive_prompt" and not seen

    site.add("open", "tides.txt", "The zorblat tide table: " + "low " * 120)
    answer = chat(client, "What of the zorblat?\n" + "ERROR connection refused\n" * 500, max_tokens=3)
    assert answer.rescind["guards"] == [{"guard": "repetition", "cause": "repetitive_prompt", "action": "shortened"}]
    assert answer.rescind["citations"][0]["text"].count("low") == 120
    chat(guarded(site, refusePrompts=False), "poem " * 1000, max_tokens=3)
    assert len(seen) == 2 and all(len(str(prompt.messages)) < 600 for prompt in seen)
