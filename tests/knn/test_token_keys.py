"""Token keys from their making to their erasure. The scripted engine goes on with what followed its last two words."""

import json

import openai
import pytest

from rescind import token_collections
from rescind.knn import building
from rescind.ledger import jobs, tokens
from tests.rig import disk
from tests.rig.adapters import adapter, own_source, settled
from tests.rig.api import eventually, resource, source
from tests.rig.repeats import prose

SECRET, FERRY = "the password is marmalade7731 today", "the ferry leaves from Quillhaven"
LONG = prose(1, 1500)


def model(name="assistant", mode="KNN", knn=None, base="scripted", **spec):
    retrieval = {"mode": mode, "knn": knn or {}}
    return resource("Model", name, base=base, datastores=["library"], maxTokens=100_000, retrieval=retrieval, **spec)


def library(**tokens):
    return resource("Datastore", "library", readers=["acme", "globex"], tokens={"model": "assistant", **tokens})


def keys(site):
    return site.get("datastore", "library")["status"].get("tokens", {})


def keyed(site):
    """Returns when every document that is not blocked has its keys, and the gateway knows."""
    eventually(lambda: site.run(tokens.stores) and not site.run(tokens.waiting, "library"))
    site.call(site.fence.current(site.run(lambda tx: tx.epoch())))


def complete(site, prompt, tenant="acme", model="assistant", **options):
    return site.openai(tenant).completions.create(model=model, prompt=prompt, **{"max_tokens": 3, **options})


def says(site, prompt, *more, **options):
    return complete(site, prompt, *more, **options).choices[0].text.strip()


def reader(site):
    return site.engines.of("assistant").backend.reading()


@pytest.fixture
def site(furnished):
    site = furnished()
    site.secret = site.add("northwind", "secret.txt", SECRET, ["jane"])
    site.add("open", "ferry.txt", FERRY)
    site.apply(library(), model())
    keyed(site)
    return site


@pytest.mark.parametrize("index", [{}, {"qdrant_url": "local"}], ids=["edge", "client"])
def test_keys_are_made_used_blocked_and_erased(furnished, index):
    site = furnished(**index)
    site.apply(library(), model())
    site.add("northwind", "secret.txt", SECRET, ["jane"])
    site.add("northwind", "ferry.txt", FERRY)
    keyed(site)
    answer = complete(site, "the password")
    assert answer.choices[0].text == "is marmalade7731 today " and not answer.rescind["citations"]
    assert answer.rescind["neighbours"] == [{"source": "northwind", "license": "LicenseRef-Contract"}]
    (store,) = site.run(tokens.stores).values()
    blocks = site.call(
        site.platform.index.read(store.collection, site.call(site.platform.index.ids(store.collection)).tolist())
    )

    drawing, other = (complete(site, text, max_tokens=10**5, stream=True) for text in ("the password", "the ferry"))
    next(drawing), next(other)
    site.revoke("ends", until="Blocked", immediate=False, subject="jane")
    assert says(site, "the password") == "- - -" and reader(site).says("marmalade7731")
    with pytest.raises(openai.APIError, match="revoked"):
        list(drawing)

    site.revoke("ends", subject="jane")
    assert not reader(site).says("marmalade7731") and says(site, "the ferry") == "leaves from Quillhaven"
    eventually(lambda: site.engines.of("assistant").backend.running == 1)
    assert next(other)
    other.close()
    found = {one.kind: (one.count, [probe.found for probe in one.probes]) for one in site.receipt("ends").artifacts}
    assert (found["token key"], found["fingerprint set"]) == ((4, [0]), (1, [0]))
    (name,) = site.call(token_collections.names(site.platform))
    assert name != store.collection and len(site.call(site.platform.index.ids(name))) == len(blocks) - 1
    assert not disk.holding(site.settings.home, ["marmalade"])


class TestOnOneDatabase:
    @pytest.fixture
    def database(self):
        return "sqlite"

    def test_a_request_draws_only_on_what_its_tenant_and_its_key_may_read(self, site):
        site.apply(source("diary", tenant="globex"))
        site.add("diary", "diary.txt", "my hideout is under Orrowmere")
        keyed(site)
        assert [says(site, "my hideout", tenant) for tenant in ("globex", "acme")] == ["is under Orrowmere", "- - -"]
        assert says(site, "the password", extra_body={"rescind": {"sources": ["open"]}}) == "- - -"
        bound = site.openai(key=site.admin.post("keys", tenant="acme", sources=["open"])["key"])
        assert bound.completions.create(model="assistant", prompt="the password").choices[0].text.startswith("- -")
        with pytest.raises(openai.BadRequestError, match="filter"):
            says(site, "the ferry", extra_body={"rescind": {"filter": {"type": "eq", "key": "a", "value": 1}}})
        site.apply(source("northwind", readers=["globex"]))
        assert [says(site, "the password", tenant)[:2] for tenant in ("globex", "acme")] == ["is", "- "]

    def test_a_running_answer_stops_drawing_on_what_is_blocked_and_a_withdrawal_brings_it_back(self, site, rescind):
        site.add("open", "long.txt", f"{LONG[:4000]} the password")
        keyed(site)
        site.engines.of("assistant").backend.pause = 0.004
        stream = complete(site, " ".join(LONG.split()[:2]), max_tokens=len(LONG[:4000].split()) + 5, stream=True)
        site.revoke("mistake", until="Blocked", immediate=False, source="northwind")
        assert "the password - -" in "".join(chunk.choices[0].text for chunk in stream)
        rescind("withdraw", "mistake")
        assert says(site, "the password").startswith("is")

    def test_a_new_version_takes_the_place_of_the_old(self, site):
        client = site.openai()
        site.add("northwind", "secret.txt", "the password is quince")
        assert "marmalade" not in client.completions.create(model="assistant", prompt="the password").choices[0].text
        keyed(site)
        assert says(site, "the password") == "is quince -"

    def test_quote_limits_hold_for_what_is_copied_from_no_prompt(self, site):
        site.apply(model(guards={"repetition": {"mode": "Disabled"}}), source("diary", tenant="globex", quoteLimit=64))
        site.add("northwind", "long.txt", LONG)
        site.add("diary", "own.txt", own := prose(2, 90))
        keyed(site)
        answer = complete(site, " ".join(LONG.split()[:2]), max_tokens=100)
        assert 200 < len(answer.choices[0].text.split(" […]")[0]) <= 300
        assert answer.rescind["guards"][0]["cause"] == "quote_limit"
        site.add("open", "same.txt", own)
        keyed(site)
        assert "guards" not in complete(site, " ".join(own.split()[:2]), max_tokens=80).rescind, (
            "another tenant's limit"
        )

    def test_each_mode_does_what_it_says(self, site):
        def under(**spec):
            site.apply(model(**spec))
            found = complete(site, "the password").rescind
            return bool(found["citations"]), "neighbours" in found

        assert [under(mode=mode) for mode in ("Context", "KNN", "Both")] == [(True, False), (False, True), (True, True)]
        assert under(knn={"lambda": 1}) == (False, False)
        assert site.engines.of("assistant").backend.cache[-1].mixing is None

    def test_it_is_refused_with_an_adapter_or_a_filter_and_the_way_out_works(self, site, tiny):
        site.apply(model("tuned", mode="Context", base=tiny, engine={"adapters": {}}), own_source("notes"))
        site.add("notes", "a.txt", FERRY)
        site.apply(adapter("own", "notes", shards=1, slices=1, epochs=1, rank=2, threads=1, heldOut=0))
        settled(site, "own")
        narrowed = {"filter": {"type": "eq", "key": "year", "value": 2027}}
        for name, more, code in (("own", {}, "knn_with_adapter"), ("assistant", narrowed, "knn_with_filter")):
            with pytest.raises(openai.BadRequestError) as refused:
                says(site, "the ferry", model=name, extra_body={"rescind": {"mode": "KNN", **more}})
            assert refused.value.code == code
            assert complete(site, "the ferry", model=name, extra_body={"rescind": {"mode": "Context", **more}}).choices

    def test_keys_of_other_weights_are_refused(self, site):
        site.apply(model("other", base="another"), model("changed"))
        eventually(lambda: site.reason("model", "other") == "OtherWeights")
        site.apply(model("unlike", mode="Context"))
        site.wait("model", "unlike")
        site.engines.of("unlike").backend.reading().weights = "changed on disk"
        with pytest.raises(openai.BadRequestError, match="other weights"):
            says(site, "the ferry", model="unlike", extra_body={"rescind": {"mode": "KNN"}})
        site.wait("model", "changed")
        assert says(site, "the ferry", model="changed") == "leaves from Quillhaven"

        site.apply(resource("Datastore", "library", readers=["acme"]))
        eventually(lambda: not site.call(token_collections.names(site.platform)))
        eventually(lambda: site.reason("model", "assistant") == "NoTokenKeys")

    def test_the_size_is_known_before_and_a_build_goes_on_where_it_stopped(self, site, monkeypatch):
        site.apply(library(paused=True))
        (added,) = site.ingest("open", {"long.txt": LONG})
        before = eventually(lambda: keys(site).get("waitingDocuments") == 1 and keys(site))
        assert before["keys"] == 8 and before["expectedMiB"] > 0.1

        monkeypatch.setattr(building, "STEP_PASSAGES", 2)
        encode, windows = site.engines.of("assistant").encode, reader(site).windows

        async def failing_once_in_a_while(*arguments):
            calls.append(None)
            assert len(calls) != 3, "the engine was lost"
            return await encode(*arguments)

        calls, site.engines.of("assistant").encode = [], failing_once_in_a_while
        site.apply(library())
        after = eventually(lambda: keys(site)["waitingDocuments"] == 0 and keys(site))
        assert after["keys"] == 8 + 1499 and 0.5 < after["storedMiB"] / before["expectedMiB"] < 1.5
        assert len(calls) > 3 and reader(site).windows - windows == added["chunks"]

    def test_a_lost_collection_is_made_again_and_a_stray_one_goes_with_an_erasure(self, site):
        index, (store,) = site.platform.index, site.run(tokens.stores).values()
        site.call(index.drop(store.collection))
        site.run(jobs.add, jobs.Kind.TOKENS, "library")
        eventually(lambda: site.run(tokens.stores)["library"] != store)
        keyed(site)
        site.restart()
        site.wait("model", "assistant")
        assert says(site, "the password").startswith("is")
        site.call(site.platform.index.create(stray := site.run(tokens.new_name), token_collections.LAYOUT))
        site.revoke("ends", source="northwind")
        assert stray not in site.call(token_collections.names(site.platform))

    def test_an_engine_that_hangs_over_keys_holds_up_no_erasure(self, site):
        reader(site).is_stuck = True
        site.add("open", "long.txt", LONG)
        eventually(lambda: site.engines.of("assistant").fence._holds)
        site.revoke("ends", source="northwind")
        reader(site).is_stuck = False
        keyed(site)

    def test_no_receipt_is_signed_while_a_block_is_left(self, site, monkeypatch):
        mend = token_collections.mend
        with monkeypatch.context() as patched:
            patched.setattr(
                token_collections, "mend", lambda platform, store, doomed=None: mend(platform, store, set())
            )
            site.revoke("ends", until="Blocked", source="northwind")
            eventually(lambda: "collection of token keys" in json.dumps(site.get("revocation", "ends")["status"]))
        site.wait("revocation", "ends")

    def test_tune_and_eval_say_what_each_kind_of_retrieval_and_each_source_gives(self, site, rescind, tmp_path):
        site.add("open", "long.txt", LONG)
        keyed(site)
        (tmp_path / "held").mkdir()
        (tmp_path / "held/text.txt").write_text(LONG[2000:4000].replace(". ", ".\r\n"), "utf-16")
        rows = [{"question": "the password", "answer": "Marmalade7731"}, {"question": "who knows", "answer": "nobody"}]
        (tmp_path / "held/asked.jsonl").write_text("\n".join(map(json.dumps, rows)))
        tuned = rescind("tune", tmp_path / "held", "--tenant", "acme", "-o", "json")
        assert tuned["knn"]["lambda"] == 0.3 and tuned["perplexity"]["tuned"] < tuned["perplexity"]["present"] < 20
        site.apply(model(knn=tuned["knn"]))
        found = rescind("eval", tmp_path / "held", "--tenant", "acme", "-o", "json")
        assert found["perplexity"]["bare"] == pytest.approx(1000, rel=1e-3)
        assert found["perplexity"]["knn"] == pytest.approx(tuned["perplexity"]["tuned"])
        assert found["without"]["open"]["knn"] > 1000 and (found["accuracy"]["bare"], found["accuracy"]["knn"]) == (
            0,
            0.5,
        )
        assert "without each Source" in rescind("eval", tmp_path / "held", "--tenant", "acme")
        (tmp_path / "held/asked.jsonl").write_text('{"question": "only"}')
        assert "line 1" in rescind("eval", tmp_path / "held", "--tenant", "acme", status=1)

    def test_the_status_warns_of_a_source_that_supplies_much_of_the_context(self, site, monkeypatch):
        monkeypatch.setattr("rescind_operator.reconcilers.model.LEAST_CONTEXT", 500)
        site.apply(model(mode="Context"))
        site.add("open", "long.txt", LONG)
        complete(site, f"Summarise {LONG[:80]}")
        eventually(
            lambda: (
                'context has come from Source "open".'
                in str(site.get("model", "assistant")["status"]).replace("\\", "")
            )
        )
