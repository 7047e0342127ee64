"""What a key may reach, and how much one tenant may take."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from rescind.errors import RescindError
from rescind_cli.client import Client
from tests.rig.api import eventually, resource, upload

QUESTION = {"model": "assistant", "messages": [{"role": "user", "content": "zorblat"}]}


@pytest.fixture
def database():
    return "sqlite"


def works(site, key):
    try:
        return site.openai(key=key.strip()).models.list() is not None
    except openai.AuthenticationError:
        return False


def test_a_key_reaches_only_its_scopes_sources_and_filter(site, rescind):
    records = [{"id": team, "text": f"The zorblat of team {team.upper()}.", "team": team} for team in "ab"]
    for name in ("open", "northwind"):
        site.ingest(name, {"a.jsonl": "\n".join(json.dumps({**one, "title": name.title()}) for one in records)})
    client = site.openai(key=rescind("key", "create", "acme", "--source", "open", "--filter", "team=a").strip())

    def cited(**ours):
        answer = client.chat.completions.create(**QUESTION, max_tokens=1, extra_body={"rescind": ours})
        return [(one["source"], one["id"]) for one in answer.rescind["citations"]]

    assert cited() == [("open", "a")]
    assert cited(filter={"type": "eq", "key": "team", "value": "b"}) == []
    assert [hit.attributes for hit in client.vector_stores.search("open", query="zorblat")] == [{"team": "a"}]
    with pytest.raises(openai.NotFoundError):
        cited(sources=["northwind"])
    with pytest.raises(openai.PermissionDeniedError, match='scope "files"'):
        client.files.list()
    assert 'cannot have the scope "files"' in rescind(
        "key", "create", "acme", "--source", "open", "--scope", "files", status=1
    )
    assert 'cannot have the scope "admin"' in rescind("key", "create", "acme", "--scope", "admin", status=1)

    loader = Client(site.url, rescind("key", "create", "--admin", "--scope", "ingest", "--source", "open"))
    assert (
        loader.post("sources", "open", "documents", files=[upload("b.txt", "A ferry.")])["files"][0]["result"]
        == "added"
    )
    for refused in (lambda: loader.post("sources", "northwind", "documents"), lambda: loader.post("keys", admin=True)):
        with pytest.raises(RescindError, match=r"bound to other Sources|needs a key with the scope"):
            refused()


def test_keys_are_listed_rotated_and_withdrawn_and_a_restore_brings_none_back(site, rescind, tmp_path):
    first = rescind("key", "create", "acme", "--name", "shop", "--scope", "chat", "-o", "json")
    site.stop()
    shutil.copy(site.settings.ledger_file, tmp_path / "old.db")
    site.start()
    second = rescind("key", "rotate", first["id"], "--overlap", 600, "-o", "json")
    listed = rescind("key", "list", "acme", "-o", "json")["items"]
    assert {(one["id"], one["name"], *one["scopes"]) for one in listed} == {
        (k["id"], "shop", "chat") for k in (first, second)
    }
    assert first["key"] not in str(listed) and works(site, first["key"])
    third = rescind("key", "rotate", second["id"])
    rescind("key", "withdraw", first["id"])
    assert [works(site, key) for key in (first["key"], second["key"], third)] == [False, False, True]
    site.stop()
    shutil.copy(tmp_path / "old.db", site.settings.ledger_file)
    assert not works(site.start(), first["key"])


def test_a_tenant_past_its_rate_or_size_is_refused_and_no_other_is(site):
    site.apply(resource("Tenant", "acme", limits={"files": 2, "vectorStores": 1, "storageMiB": 1}))
    client = site.openai()
    with pytest.raises(openai.PermissionDeniedError, match="may store 1 MiB"):
        client.files.create(file=("a.txt", b"word " * 300_000), purpose="assistants")
    client.vector_stores.create(file_ids=[client.files.create(file=("a.txt", b"A ferry."), purpose="assistants").id])
    with pytest.raises(openai.PermissionDeniedError, match="may have 2 files"):
        client.files.create(file=("b.txt", b"A pier."), purpose="assistants")
    with pytest.raises(openai.PermissionDeniedError, match="1 vector stores"):
        client.vector_stores.create()

    site.apply(resource("Tenant", "acme", limits={"requestsPerMinute": 2}))
    with pytest.raises(openai.RateLimitError) as raised:
        for _ in range(100):
            client.models.list()
    assert 0 < int(raised.value.response.headers["retry-after"]) <= 30
    assert site.openai("globex").models.list().data


def test_a_busy_tenant_waits_in_its_own_line(site):
    site.apply(resource("Tenant", "acme", limits={"concurrentRequests": 1}))
    acme, engine = site.openai(), site.engines.of("assistant").backend

    def ask(_):
        try:
            return acme.chat.completions.create(**QUESTION, max_tokens=1).choices[0].finish_reason
        except openai.RateLimitError:
            return "refused"

    with ThreadPoolExecutor(6) as threads:
        with acme.chat.completions.create(**QUESTION, stream=True):
            asked = [threads.submit(ask, number) for number in range(6)]
            eventually(lambda: sum(one.done() for one in asked) == 2)
            assert site.openai("globex").chat.completions.create(**QUESTION, max_tokens=1).choices
            assert len(engine.cache) == 2
        assert sorted(one.result() for one in asked) == ["length"] * 4 + ["refused"] * 2
