"""Quote limits and protected works, through the API. The scripted engine recites its prompt, passages and all."""

import json

import pytest

from rescind.errors import RescindError
from rescind.ledger import fingerprints
from rescind.ledger.schema import fingerprints as table
from tests.rig import disk
from tests.rig.api import eventually, resource, source
from tests.rig.repeats import prose
from tests.rig.scripted import STEERED

TEXT, WORK = f"Zorblat. {prose(1, 110)}", prose(2, 2000)
PART = WORK[WORK.index(". ", 5000) + 2 :][:400]


def guard(site, **guards):
    guards = {"repetition": {"mode": "Disabled"}, **guards}
    site.apply(resource("Model", "assistant", base="scripted", datastores=["library"], guards=guards))


def ask(site, content, tenant="acme", **options):
    ours = {"rescind": {"footnotes": False, **options}}
    messages = [{"role": "user", "content": content}]
    return site.openai(tenant).chat.completions.create(
        model="assistant", messages=messages, max_tokens=100, extra_body=ours
    )


def causes(answer):
    return [one["cause"] for one in answer.rescind.get("guards", ())]


def is_protected(site):
    return causes(ask(site, PART, retrieval=False)) == ["protected_work"]


def test_fingerprints_guard_answers_until_they_are_revoked_and_are_then_erased(site, rescind):
    guard(site)
    site.add("open", "ferry.txt", "The Quillhaven ferry leaves from Pier 9.")
    site.apply(source("novels", protected=True))
    assert not is_protected(site)
    novel = site.add("novels", "novel.txt", WORK)
    site.add("novels", "other.txt", TEXT)
    answer = ask(site, PART, "globex", retrieval=False)
    quote, rest = answer.choices[0].message.content.split(" […]")
    assert PART.startswith(quote) and 80 < len(quote) <= 150 and STEERED in rest
    assert not site.finds("Zorblat") and len(site.points()) == 1

    site.revoke("mistake", until="Blocked", immediate=False, documents=[novel])
    assert not is_protected(site)
    rescind("withdraw", "mistake")
    site.restart()
    site.wait("model", "assistant")
    assert is_protected(site)

    assert "1  fingerprint set" in rescind("revoke", "--documents", novel, "--dry-run")
    assert len(site.services.registries.protected._works.table.versions) == 2
    site.revoke("ends", documents=[novel])
    assert len(site.services.registries.protected._works.table.versions) == 1, "with no request in between"
    (artifact,) = (one for one in site.receipt("ends").artifacts if one.kind == "fingerprint set")
    assert (artifact.count, [(one.sought, one.found) for one in artifact.probes]) == (1, [(1, 0)])
    assert site.run(lambda tx: len(tx(table.select()).all())) == 1
    assert not is_protected(site) and causes(ask(site, TEXT, retrieval=False)) == ["protected_work"]
    site.revoke("ferry", source="open")
    assert "fingerprint set" not in [one.kind for one in site.receipt("ferry").artifacts]


class TestOnOneDatabase:
    @pytest.fixture
    def database(self):
        return "sqlite"

    def test_a_receipt_waits_while_fingerprints_are_left(self, site, monkeypatch):
        site.apply(source("novels", protected=True))
        site.add("novels", "novel.txt", WORK)
        with monkeypatch.context() as patched:
            patched.setattr(fingerprints, "destroy", lambda tx, versions: None)
            site.revoke("ends", until="Blocked", source="novels")
            eventually(lambda: "Their fingerprints" in json.dumps(site.get("revocation", "ends")["status"]))
        site.wait("revocation", "ends")

    def test_works_follow_their_source_and_leave_no_text(self, site):
        guard(site)
        with pytest.raises(RescindError, match="read by no one"):
            site.apply(source("novels", protected=True, tenant="acme"))
        site.apply(source("novels", protected=True))
        site.ingest("novels", {"chat.jsonl": json.dumps({"question": "Recite it.", "answer": WORK})})
        assert is_protected(site) and not disk.holding(site.settings.home, [PART[:20]])
        site.apply(source("novels", protected=True, quoteLimit=1000))
        assert not is_protected(site)
        site.apply(source("novels", protected=True))
        site.ingest("novels", {"chat.jsonl": json.dumps({"question": "Recite it.", "answer": TEXT})})
        assert not is_protected(site)
        site.add("novels", "novel.txt", WORK)
        site.admin.delete("resources", "source", "novels")
        assert not is_protected(site)
        with pytest.raises(RescindError, match="protected cannot change"):
            site.apply(source("novels"))

    @pytest.mark.parametrize(
        ("specs", "own", "limit"),
        [
            ([{}], None, 300),
            ([{"quoteLimit": 100}], None, 100),
            ([{"license": "CC0-1.0"}], None, None),
            ([{"license": "CC0-1.0"}], "All rights reserved", 300),
            ([{"tenant": "acme"}], None, None),
            ([{"tenant": "acme", "quoteLimit": 200}], None, 200),
            ([{"quoteLimit": 120}, {"license": "MIT", "tenant": "acme", "derivedFrom": ["s0"]}], None, 120),
        ],
    )
    def test_an_answer_and_its_citations_keep_to_the_limit_of_the_document(self, site, specs, own, limit):
        guard(site)
        site.apply(*(source(f"s{number}", **spec) for number, spec in enumerate(specs)))
        site.ingest(f"s{len(specs) - 1}", {"a.jsonl": json.dumps({"text": TEXT[:500], "license": own})})
        answer = ask(site, "Zorblat?")
        (cited,), (quote, *_) = answer.rescind["citations"], answer.choices[0].message.content.split(" […]")
        assert cited.get("quoteLimit") == limit and site.search("Zorblat")[0]["text"] == TEXT[:500].strip()
        if limit:
            assert causes(answer) == ["quote_limit"] and max(len(quote), len(cited["text"])) <= limit
        else:
            assert TEXT[:500] in quote and not causes(answer)

    def test_citations_give_nothing_that_the_answer_may_not(self, site):
        guard(site, personalData={"mask": ["Card"]})
        site.ingest("northwind", {"faq.csv": f"question,answer,card\nZorblat?,{TEXT[:450]},4111111111111111"})
        site.add("open", "cards.txt", "Zorblat pays with 4111 1111 1111 1111.")
        response = ask(site, "Zorblat?").model_dump_json()
        assert "•••• ••••" in response and "4111" not in response and TEXT[:320] not in response

    def test_the_end_of_a_licence_leaves_its_works_guarded(self, site):
        guard(site)
        site.apply(source("novels", protected=True))
        site.add("northwind", "novel.txt", WORK)
        site.revoke("ends", tier="high-risk")
        assert "fingerprints of protected works" in str(site.receipt("ends").remains)
        site.add("novels", "novel.txt", WORK)
        assert is_protected(site)
        assert site.ingest("open", {"novel.txt": WORK})[0]["result"] == "failed"

    def test_a_tier_can_limit_what_a_search_gives(self, site):
        site.apply(resource("LicenseTier", "press", licenses=["LicenseRef-Press"], quoteLimit=100, limitsSearch=True))
        site.apply(source("paper", "LicenseRef-Press"))
        site.add("paper", "a.txt", f"{TEXT[9:300]}. The quillhaven ferry is late. {TEXT[300:]}")
        texts = [
            "".join(hit["text"] for hit in site.search("quillhaven")),
            "".join(one.content[0].text for one in site.openai().vector_stores.search("paper", query="quillhaven")),
            "".join(hit["text"] for hit in ask(site, "quillhaven").rescind["citations"]),
        ]
        assert all("quillhaven ferry is late" in text and len(text.rstrip("…")) <= 100 for text in texts)

    def test_findings_are_counted_and_a_file_is_replayed_through_a_model_s_guards(self, site, rescind, tmp_path):
        guard(site, repetition={}, personalData={"mask": ["Card"]})
        site.apply(source("novels", protected=True))
        site.add("novels", "novel.txt", WORK)
        for _ in range(2):
            assert ask(site, "Pay 4111111111111111 " + prose(3, 100)).choices[0].message.content.startswith("Pay ••••")
        counted = {"model": "assistant", "guard": "personalData", "cause": "Card", "action": "masked", "answers": 2}
        eventually(lambda: rescind("guard", "counts", "-o", "json") == [counted])

        (file := tmp_path / "rows.jsonl").write_text(
            "\n".join(json.dumps({"text": t}) for t in (PART, TEXT, "a " * 99))
        )
        quoting, clean, looping = map(json.loads, rescind("guard", "check", file, "--model", "assistant").splitlines())
        assert [(one["stopped"], one["guards"][0]["cause"]) for one in (quoting, looping)] == [
            (True, "protected_work"),
            (True, "loop"),
        ]
        assert clean["quotes"].startswith("No literal match above 150 characters against the 1 work indexed.")
