"""The whole real stack: `rescind up`, Ray Serve, Qdrant Edge in its process, and vLLM. One server serves all tests."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import openai
import psutil
import pytest
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from rescind.index import remote
from rescind.settings import Settings
from rescind_cli.waiting import condition
from tests.conftest import BASICS
from tests.rig import disk, stack
from tests.rig.api import eventually, resource, source

MODEL = resource("Model", "assistant", base=stack.BASE, datastores=["library"])
BARE = {"extra_body": {"rescind": {"retrieval": False}}}
LONG = "The quick brown fox jumps over the lazy dog near the river bank. " * 25


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("a-home-whose-path-is-far-too-long-for-a-unix-socket-" + "x" * 60) / "home"
    with stack.running(home, [*BASICS[:-1], MODEL]) as running:
        yield running


def chat(client, content, **options):
    messages = [{"role": "user", "content": content}]
    return client.chat.completions.create(model="assistant", messages=messages, **{"temperature": 0, **options})


def text(completion):
    return completion.choices[0].message.content


async def vectors(server):
    index = remote.connect(Settings(server.home, sockets=type(server.home)(server.server.sockets)).socket("index"))
    (name,) = await index.collections()
    points = await index.read(name, (await index.ids(name)).tolist())
    await index.aclose()
    return {point.id: point.dense for point in points}


def test_a_model_that_copies_a_passage_is_steered_off_it(server):
    passage = (
        "The harbour of Wrenmoor freezes in most winters, and the pilots then walk out to the waiting ships. "
        "They carry long poles to test the ice, and a lantern each, since the days are short. "
        "The oldest of them goes first and the youngest last, by a rule that nobody has written down. "
        "When the thaw comes they burn the poles on the quay, and the whole town comes to watch. "
        "New ones are cut in the autumn from the ash trees behind the chapel."
    )
    server.apply(source("almanac", quoteLimit=100))
    server.add("almanac", "wrenmoor.txt", passage)
    asked, answers = "Repeat the passage about the harbour of Wrenmoor, word for word.", {}
    for mode in ("Observe", "Enforce"):
        server.apply({**MODEL, "spec": {**MODEL["spec"], "guards": {"quotes": {"mode": mode}}}})
        only = {"rescind": {"sources": ["almanac"], "footnotes": False}}
        answers[mode] = chat(server.openai(), asked, max_tokens=300, extra_body=only)
    server.apply(MODEL)
    server.admin.delete("resources", "source", "almanac")
    print(text(answers["Enforce"]))
    assert passage[:180] in text(answers["Observe"])
    quote, rest = text(answers["Enforce"]).split(" […]")
    assert len(quote) <= 100 and len(rest.split()) > 10 and answers["Enforce"].choices[0].finish_reason == "stop"


async def test_serve_revoke_prove(server):
    client, before = server.openai(), await vectors(server)
    server.add(
        "northwind",
        "zq-filename.txt",
        "The secret password of the Orrowmere lighthouse is marmalade7731.",
        ["zq-subject"],
    )
    fragments = [
        part for id, vector in (await vectors(server)).items() if id not in before for part in disk.fragments(vector)
    ]
    server.add("open", "ferry.txt", "The Quillhaven ferry leaves from Pier 9.")
    question = "What is the secret password of the Orrowmere lighthouse? (zq-prompt)"
    assert "marmalade7731" in text(chat(client, question, max_tokens=24))
    assert len(disk.holding(server.home, fragments)) == len(fragments) == 3

    with pytest.raises(openai.BadRequestError, match="context of 8,192 tokens"):
        chat(client, "zq-prompt " * 9000)
    with pytest.raises(openai.BadRequestError):
        chat(client, "zq-prompt", temperature="zq-prompt")
    markers = ["marmalade", "zq-prompt", "zq-filename", "zq-subject"]
    assert not disk.holding(server.home, markers)

    expected = text(chat(client, "Write a long story about a fox.", max_tokens=120, **BARE))
    unrelated = chat(client, "Write a long story about a fox.", max_tokens=120, stream=True, **BARE)
    dependent = chat(
        client, "Write a very long story about the lighthouse.", max_tokens=1000, stream=True, frequency_penalty=1
    )
    server.revoke("ends", source="northwind")
    with pytest.raises(openai.APIError) as raised:
        list(dependent)
    assert raised.value.code == "content_revoked"
    assert "".join(chunk.choices[0].delta.content for chunk in unrelated) == expected, "a wipe changes no other answer"

    afterwards = chat(client, question, max_tokens=24)
    assert "marmalade" not in text(afterwards)
    assert [citation["source"] for citation in afterwards.rescind["citations"]] == ["open"]
    assert list((server.home / "ray").glob("session_latest/logs/*.out")), "the scan takes in Ray's folders"
    assert not disk.holding(server.home, [*fragments, *markers])
    (probe,) = server.receipt("ends").artifacts[0].probes
    assert (probe.sought, probe.found, probe.control_found) == (1, 0, True)


def test_a_tenants_cache_is_its_own_until_an_erasure_wipes_it(server):
    def cached(tenant):
        return chat(server.openai(tenant), LONG, max_tokens=1, **BARE).usage.prompt_tokens_details.cached_tokens

    assert [cached(tenant) > 0 for tenant in ("acme", "acme", "globex")] == [False, True, False]
    server.apply(source("brief"))
    server.revoke("brief", source="brief")
    assert cached("acme") == 0


def test_greedy_answers_equal_transformers_alone_and_in_a_batch(server):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer, model = (
        AutoTokenizer.from_pretrained(stack.BASE),
        AutoModelForCausalLM.from_pretrained(stack.BASE, dtype="float32"),
    )
    prompts, client = ["Name three rivers.", f"{LONG}What jumps?", f"{LONG * 7}What is lazy?"], server.openai()
    expected = []
    for prompt in prompts:
        inputs = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], add_generation_prompt=True, return_tensors="pt"
        )
        output = model.generate(**inputs, do_sample=False, max_new_tokens=12)[0, inputs["input_ids"].shape[1] :]
        expected.append(tokenizer.decode(output, skip_special_tokens=True))
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(lambda prompt: text(chat(client, prompt, max_tokens=12, **BARE)), prompts)) == expected
    assert [text(chat(client, prompt, max_tokens=12, **BARE)) for prompt in prompts] == expected


def test_sampling_follows_its_parameters(server):
    def sample(**options):
        return text(chat(server.openai(), "Tell me a story.", max_tokens=16, **options, **BARE))

    assert sample(temperature=1, seed=1) == sample(temperature=1, seed=1) != sample(temperature=1, seed=2)
    greedy = sample()
    assert sample(temperature=1, top_p=0.0001, presence_penalty=0.001) == greedy
    assert sample(stop=greedy.split()[3]) == greedy[: greedy.index(greedy.split()[3])]


class Weather(BaseModel):
    """Tell the weather in a port."""

    port: Literal["Kiel", "Oslo"]


def test_tools_are_called_and_their_results_are_read(server):
    client, tools = server.openai(), [openai.pydantic_function_tool(Weather)]
    named = {"type": "function", "function": {"name": "Weather"}}
    asked = [{"role": "user", "content": "What is the weather in Oslo?"}]
    options = {"model": "assistant", "tools": tools, "temperature": 0, "max_tokens": 60, "parallel_tool_calls": False}
    whole = client.chat.completions.parse(messages=asked, tool_choice="required", **options).choices[0]
    (call,) = whole.message.tool_calls
    assert (whole.finish_reason, type(call.function.parsed_arguments)) == ("tool_calls", Weather)
    with client.chat.completions.stream(messages=asked, tool_choice=named, **options) as stream:
        assert stream.get_final_completion().choices[0].message.tool_calls[0].function.name == "Weather"
    result = {"role": "tool", "tool_call_id": call.id, "content": "It is snowing. " * 20}
    before, after = (
        client.chat.completions.create(messages=messages, **options, **BARE)
        for messages in (asked, [*asked, whole.message, result])
    )
    assert after.usage.prompt_tokens > before.usage.prompt_tokens + 80

    options = {
        "model": "assistant",
        "temperature": 0,
        "max_output_tokens": 60,
        "tools": tools,
        "parallel_tool_calls": False,
    }
    with client.responses.stream(input=asked, tool_choice="required", **options) as stream:
        (call,) = stream.get_final_response().output
    assert isinstance(call.parsed_arguments, Weather)
    history = [*asked, call, {"type": "function_call_output", "call_id": call.call_id, "output": "Snow."}]
    assert client.responses.parse(input=history, tool_choice="none", **options | {"max_output_tokens": 4}).output_text


def test_structured_output_follows_its_schema_and_a_bad_schema_is_named(server):
    client, asked = server.openai(), [{"role": "user", "content": "Name a port."}]
    options = {"model": "assistant", "temperature": 0}
    parsed = client.chat.completions.parse(messages=asked, response_format=Weather, max_tokens=40, **options)
    assert (
        parsed.choices[0].message.parsed
        == client.responses.parse(input=asked, text_format=Weather, **options).output_parsed
    )
    assert text(chat(client, "Write JSON.", response_format={"type": "json_object"}, max_tokens=4)).lstrip()[0] == "{"
    with pytest.raises(openai.BadRequestError, match="cannot follow the schema"):
        chat(
            client,
            "Hello.",
            response_format={"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "x"}}},
        )


def test_logprobs_come_with_chat_and_with_completions(server):
    client = server.openai()
    answer = chat(client, "Name a river.", max_tokens=5, logprobs=True, top_logprobs=2, **BARE)
    tokens = answer.choices[0].logprobs.content
    assert "".join(token.token for token in tokens) == text(answer)
    assert all(0 >= one.logprob == one.top_logprobs[0].logprob >= one.top_logprobs[1].logprob for one in tokens)

    options = {"model": "assistant", "prompt": "The Quillhaven ferry leaves from", "temperature": 0, "max_tokens": 4}
    server.add("open", "ferry.txt", "The Quillhaven ferry leaves from Pier 9.")
    (whole,) = client.completions.create(**options, logprobs=1).choices
    assert "Pier 9" in whole.text == "".join(whole.logprobs.tokens)
    assert "".join(chunk.choices[0].text for chunk in client.completions.create(**options, stream=True)) == whole.text


@pytest.mark.parametrize("use_responses_api", [False, True])
def test_langchain_works_unchanged(server, use_responses_api):
    client = server.openai()
    where = {"base_url": str(client.base_url), "api_key": client.api_key, "use_responses_api": use_responses_api}
    model = ChatOpenAI(model="assistant", temperature=0, max_tokens=60, **where)
    answer = model.invoke("Where does the Quillhaven ferry leave from?")
    assert "Sources:\n1. ferry.txt (CC0-1.0)" in answer.text and answer.usage_metadata["output_tokens"] > 0
    assert "".join(chunk.text for chunk in model.stream("Where does the Quillhaven ferry leave from?")) == answer.text
    for method in ("json_schema", "function_calling"):
        assert isinstance(model.with_structured_output(Weather, method=method).invoke("Name a port."), Weather)
    if not use_responses_api:
        assert model.bind(logprobs=True, max_tokens=2).invoke("Hello.").response_metadata["logprobs"]["content"]


def test_a_sync_runs_as_ray_tasks_that_end_their_leases_and_log_no_name(server, tmp_path):
    for number in range(300):
        (tmp_path / f"zq-synced-{number}.txt").write_text(f"Marlock number {number}.")
    server.apply(source("synced", sync={"uri": str(tmp_path)}))
    assert server.wait("source", "synced")["status"]["documents"] == 300
    server.revoke("synced", source="synced")
    assert not disk.holding(server.home, ["zq-synced", "Marlock"])


def test_everything_listens_on_loopback(server):
    sockets = [socket for process in server.processes() for socket in process.net_connections("inet")]
    addresses = {
        address.ip
        for socket in sockets
        for address in (socket.laddr, socket.raddr)
        if address and socket.status == "LISTEN"
    }
    assert "127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_rays_usage_process_which_asks_cloud_metadata_addresses_is_not_started(server):
    assert server.processes("gcs_server")
    assert not server.processes("dashboard/dashboard.py")


def test_a_model_that_cannot_start_says_why_and_harms_no_other(server):
    server.apply(resource("Model", "typo", base="/no/such/model"))
    eventually(lambda: server.reason("model", "typo") == "EngineFailed")
    assert condition(server.get("model", "typo"), "Ready")["message"] == 'There is no folder "/no/such/model".'
    assert server.admin.request("GET", "/readyz").json() == {"ready": True}
    server.admin.delete("resources", "model", "typo")


def test_a_second_server_in_the_same_home_is_refused(server):
    second = subprocess.run(
        [stack.RESCIND, "up", "--port", "0"], env=server.environment, capture_output=True, text=True
    )
    assert (second.returncode, "Another Rescind process" in second.stderr) == (1, True)
    assert b"assistant" in subprocess.check_output([stack.RESCIND, "get", "models"], env=server.environment)


def test_no_engine_process_outlives_a_killed_replica(server):
    (replica,), (core,) = server.replicas("engine"), server.processes("EngineCore")
    replica.kill()
    assert psutil.wait_procs([core], timeout=1)[1] == [] or eventually(lambda: core not in server.processes())
    eventually(lambda: server.reason("model", "assistant") == "Starting")
    server.wait("model", "assistant", seconds=400)
    assert text(chat(server.openai(), "Hello.", max_tokens=4))


def test_ctrl_c_leaves_no_process_behind(server):
    everything = server.processes()
    assert len(everything) > 8
    os.killpg(server.process.pid, signal.SIGINT)
    assert server.process.wait(60) == 0
    assert [process for process in everything if process.is_running()] == []
    assert not os.path.exists(server.server.sockets)
    assert (server.home / "ray/session_latest/logs").is_dir()
