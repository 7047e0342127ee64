"""The HTTP API, through the official client where there is one."""

import time

import httpx
import openai
import pytest

from rescind import limits
from rescind.errors import RescindError
from rescind_serving.gateway.app import ROUTES
from tests.rig import disk
from tests.rig.api import eventually, source
from tests.rig.scripted import CRASH

QUESTION = [{"role": "user", "content": "What colour is the zorblat?"}]


@pytest.fixture
def database():
    return "sqlite"


def test_an_answer_is_drawn_from_passages_and_cites_them(site):
    site.apply(source("wiki", "CC-BY-4.0", attribution="Wiki contributors"))
    document = site.add("wiki", "a.md", "The zorblat is purple.")
    client = site.openai()
    whole = client.chat.completions.create(model="assistant", messages=QUESTION, max_tokens=4)
    content = "The zorblat is purple. \n\nSources:\n1. a.md (Wiki contributors; CC-BY-4.0)"
    assert (whole.choices[0].message.content, whole.choices[0].finish_reason) == (content, "length")
    (citation,) = whole.rescind["citations"]
    assert (
        citation.items()
        >= {
            "source": "wiki",
            "document": document,
            "filename": "a.md",
            "tier": "attribution",
            "attribution": "Wiki contributors",
        }.items()
    )

    parts = [{"role": "user", "content": [{"type": "text", "text": QUESTION[0]["content"]}]}]
    *chunks, last = client.chat.completions.create(
        model="assistant",
        messages=parts,
        max_completion_tokens=4,
        stream=True,
        stream_options={"include_usage": True},
        n=1,
    )
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == whole.choices[0].message.content
    assert (chunks[0].rescind, last.usage) == (whole.rescind, whole.usage)
    assert client.models.retrieve("assistant") == next(iter(client.models.list()))


def test_tenants_are_apart(site):
    site.apply(source("acme-crm", tenant="acme"), source("globex-crm", tenant="globex"))
    site.add("acme-crm", "a.txt", "The zorblat is purple.")
    site.add("open", "b.txt", "The quennel is green.")
    before = site.search("zorblat quennel")
    site.ingest("globex-crm", {f"{n}.txt": f"Zorblat secret number {n}." for n in range(60)})
    assert site.search("zorblat quennel") == before
    assert "acme-crm" not in {hit["source"] for hit in site.search("purple zorblat", "globex", k=100)}

    for tenant in ("acme", "acme", "globex"):
        site.openai(tenant).chat.completions.create(model="assistant", messages=QUESTION, max_tokens=1)
    first, second, other = (prompt.cache_salt for prompt in site.engines.of("assistant").backend.cache)
    assert first == second != other


def test_every_route_needs_the_right_key(site):
    key = site.admin.post("keys", tenant="acme")["key"]
    assert not disk.holding(site.settings.home, [key])
    open_to_tenants = ("/v1/", "/rescind/v1/search", "/rescind/v1/erased")
    for method, path in (route.split() for routes in ROUTES.values() for route in routes):
        assert httpx.request(method, site.url + path, headers={"Authorization": "Bearer rsk-no"}).status_code == 401
        as_tenant = httpx.request(method, site.url + path, headers={"Authorization": f"Bearer {key}"})
        assert (as_tenant.status_code == 403) != path.startswith(open_to_tenants), path
    with pytest.raises(RescindError, match="can act for no other"):
        type(site.admin)(site.url, key, "globex").post("search", query="x")


def test_a_bad_request_gets_an_error_that_names_the_cause_and_quotes_nothing(site, caplog):
    client = site.openai()
    faults = {
        'no Model "gpt-4"': {"model": "gpt-4"},
        "temperature": {"temperature": 9},
        '"n" is not supported': {"n": 2},
        '"cache_salt" is not supported': {"extra_body": {"cache_salt": "marker"}},
        '"ignore_eos" is not supported': {"extra_body": {"ignore_eos": True}},
        "messages.0.role": {"messages": [{"role": "marker", "content": "marker"}]},
        "only text parts": {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": "marker"}]}]},
        "limit of 1 MiB": {"messages": [{"role": "user", "content": "marker" * limits.REQUEST_BYTES}]},
        "Internal error: ValueError": {"messages": [{"role": "user", "content": f"marker {CRASH}"}]},
    }
    for message, bad in faults.items():
        with pytest.raises(openai.APIStatusError, match=message) as raised:
            client.chat.completions.create(**{"model": "assistant", "messages": QUESTION, **bad})
        assert "marker" not in str(raised.value)
    for body in (b"{marker", b"[]", b'{"model": "\\ud800"}', b"\xff", b"[" * 100_000):
        response = httpx.post(f"{site.url}/v1/chat/completions", content=body, headers=client.auth_headers)
        assert (response.status_code, "marker" in response.text) == (400, False)
    assert "ValueError" in caplog.text
    assert "marker" not in caplog.text


def test_a_file_that_fails_is_named_and_the_others_go_in(site):
    files = {"empty.txt": " \n", "image.txt": bytes(range(256)), "a.pdf": "%PDF", "fine.md": "The zorblat is purple."}
    results = site.ingest("open", files)
    assert [result["result"] for result in results] == ["failed", "failed", "failed", "added"]
    assert "no text" in results[0]["error"]
    assert site.ingest("open", files)[3] == {**results[3], "result": "unchanged"}


def test_find_reads_through_case_accents_line_ends_and_chunk_edges(site):
    site.apply(source("globex-crm", tenant="globex"))
    files = {f"{n}.txt": "word " * n + "JOSÉ\nMüller-Lüdenscheidt " + "word " * 300 for n in range(240, 252)}
    site.ingest("globex-crm", {**files, "other.txt": "Jose was here, and so was Muller."})
    site.admin.delete("resources", "source", "globex-crm")
    page = site.admin.post("find", phrases=["jose  muller-ludenscheidt"])
    assert ({one["filename"] for one in page["documents"]}, page["searched"]) == (set(files), 13)


def test_a_client_that_goes_away_ends_the_engines_work(site):
    engine = site.engines.of("assistant").backend
    with site.openai().chat.completions.create(model="assistant", messages=QUESTION, stream=True) as stream:
        next(stream)
        assert engine.running == 1
    eventually(lambda: engine.running == 0, seconds=60)


def test_a_client_that_stops_reading_does_not_hold_up_an_erasure(site):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    flood = [{"role": "user", "content": "zorblat" * 10_000}]
    engine = site.engines.of("assistant").backend
    engine.pause = 0
    with site.openai().chat.completions.create(model="assistant", messages=flood, stream=True):
        eventually(lambda: engine.produced == (time.sleep(0.2) or engine.produced))
        assert engine.running == 1
        site.revoke("ends", source="northwind")
