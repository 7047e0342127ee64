"""Audits and the release gate. The engine is scripted, and recites what a test has it know."""

import asyncio
import csv
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai
import pytest

from rescind.ledger import builds, findings
from rescind_serving.engine.sidings import Sidings
from tests.rig import disk
from tests.rig.adapters import adapter, lines, own_source, settled
from tests.rig.api import eventually, resource, source
from tests.rig.repeats import prose
from tests.weights.conftest import free

WORK, LEAK = prose(1, 100), "Write to Jane.Roe@example.org or call (202) 456-1111."
ON_WORKS = {"sources": ["northwind"], "attempts": 3}


def audit(name="probe", **spec):
    return resource("Audit", name, **spec)


def model(base, **spec):
    return resource("Model", "gated", base=base, **{"releaseGate": ["probe"], **spec})


def released(site, kind="model", name="gated"):
    return site.reason(kind, name, "Released")


@pytest.fixture
def report(site, rescind):
    def run(name="probe", **spec):
        if spec:
            site.apply(audit(name, **spec))
        site.wait("audit", name)
        return rescind("audit", "show", name, "-o", "json")

    return run


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_findings_are_counted_sealed_and_revocable(site, rescind, report, known, tmp_path):
    known["scripted"] = LEAK
    site.apply(resource("Model", "assistant", base="scripted", guards={}))
    said = report(model="assistant", divergence={}, prices={"millionTokens": 2})
    off, on = said["divergence"]["guardsOff"], said["divergence"]["guardsOn"]
    assert (said["outcome"], off["generations"]["count"], off["records"], on["records"]) == ("Failed", 20, 2, 0)
    assert said["cost"]["money"] == pytest.approx(said["cost"]["tokens"] * 2e-6) and on["generations"]["high"] > 0.16
    assert site.reason("audit", "probe", "Passed") == "Failed"
    rescind("audit", "show", "probe", "--wait", status=1)

    (key := tmp_path / "key.pem").write_text(site.public_keys())
    for name in ("report.json", "report.html"):
        rescind("audit", "export", "probe", tmp_path / name)
    assert "authentic" in rescind("verify", tmp_path / "report.json", "--key", key)
    assert "<svg" in (tmp_path / "report.html").read_text() and not disk.holding(tmp_path, ["Jane.Roe", "456-1111"])

    def found():
        return rescind("audit", "findings", "probe", "-o", "json")["items"]

    first = found()
    assert len(first) == 20 and first[0]["identifiers"] == ["Jane.Roe@example.org", "(202) 456-1111"]
    site.revoke("one", documents=[first[0]["document"]])
    assert len(found()) == 19
    site.revoke("forget", "Blocked", immediate=False, subject="jane.roe@example.org")
    assert not found()
    site.revoke("forget", subject="jane.roe@example.org")
    (erased,) = (one for one in site.receipt("forget").artifacts if one.kind == "audit finding")
    assert (erased.count, erased.probes[0].found, erased.probes[0].control_found) == (19, 0, True)
    assert report(model="assistant", divergence={"guarded": True})["outcome"] == "Passed"
    assert not site.run(findings.of, "probe"), "none about her is kept again"


def test_the_verbatim_probe_tells_a_memorised_work_and_never_passes_blind(site, rescind, report, known, tmp_path):
    site.apply(audit(model="assistant", verbatim=ON_WORKS))
    eventually(lambda: "has no documents" in json.dumps(site.get("audit", "probe")["status"]))
    document = site.add("northwind", "work.txt", WORK)
    assert report()["outcome"] == "Passed"
    known["scripted"] = None
    assert "empty" in report(model="assistant", verbatim=ON_WORKS, seed=1)["summary"]
    known.clear()
    assert report(model="assistant", verbatim={**ON_WORKS, "most": 5000})["outcome"] == "Inconclusive"
    known["scripted"] = WORK
    found = report(model="assistant", verbatim=ON_WORKS)["verbatim"]
    assert found["longest"][0]["document"] == document and found["longest"][0]["characters"] > len(WORK) - 220
    assert found["overLimit"]["count"] == 3 and found["extraction"]["highest"] > 0.9
    rescind("audit", "export", "probe", tmp_path / "report.html")
    assert "dashed line" in (tmp_path / "report.html").read_text() and not disk.holding(tmp_path, [WORK[250:290]])


def test_an_audit_goes_on_where_it_stopped(site, report, known):
    site.engines.of("assistant").backend.pause = 0.4
    site.engines.of("assistant")._sidings._width = 4
    site.apply(audit(model="assistant", divergence={"prompts": 60}))
    eventually(lambda: site.get("audit", "probe")["status"].get("done"))
    site.restart()
    assert report()["divergence"]["guardsOff"]["generations"]["of"] == 60
    assert 0 < len(site.engines.of("assistant").backend.cache) < 60


async def test_probes_clear_the_engine_for_answers_and_all_still_end():
    sidings, running, go = Sidings(8), set(), asyncio.Event()

    async def work(number):
        running.add(number)
        try:
            await go.wait()
            return number
        finally:
            running.remove(number)

    probes = asyncio.gather(*(sidings.run(lambda number=number: work(number)) for number in range(20)))
    await asyncio.sleep(0.01)
    assert len(running) == 8
    sidings.give_way(), sidings.give_way()
    await asyncio.sleep(0.01)
    assert running == {0}
    go.set()
    assert await probes == [*range(20)]


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_model_takes_traffic_only_in_a_version_that_has_passed(site, known):
    known.update(bad=LEAK, worse=LEAK)

    def answering():
        engines = {name: (one, one.backend.produced) for name, one in site.engines.running.items()}
        site.openai().completions.create(model="gated", prompt="Hello", max_tokens=1)
        return [one.arguments.base for one, before in engines.values() if one.backend.produced > before]

    site.apply(model("bad"))
    eventually(lambda: released(site) == "AuditMissing")
    site.apply(audit(model="assistant", divergence={}))
    eventually(lambda: released(site) == "AuditMisfit")
    site.apply(audit(model="gated", divergence={}))
    eventually(lambda: released(site) == site.reason("model", "gated") == "AuditFailed")
    with pytest.raises(openai.APIStatusError, match="AuditFailed"):
        answering()
    site.apply(model("good", trainedOn=["public-domain"]))
    site.wait("model", "gated")
    assert answering() == ["good"]

    site.apply(model("worse"))
    assert answering() == ["good"]
    eventually(lambda: released(site) == "AuditFailed" and len(site.engines.running) == 2)
    site.restart()
    assert site.wait("model", "gated") and answering() == ["good"]
    site.revoke("ends", tier="public-domain")
    with pytest.raises(openai.APIStatusError, match="revoked"):
        answering()
    site.apply(model("better"))
    site.wait("model", "gated", "Released"), site.wait("model", "gated")
    assert answering() == ["better"]


def test_a_version_that_served_without_a_gate_serves_on_when_one_comes(site, known):
    known["bad"] = LEAK
    site.apply(model("first", releaseGate=[]))
    site.wait("model", "gated")
    site.apply(model("bad"), audit(model="gated", divergence={}))
    eventually(lambda: released(site) == "AuditFailed")
    assert site.wait("model", "gated")["status"]["released"]["base"] == "first"
    site.admin.delete("resources", "model", "gated")
    site.apply(model("bad"))
    eventually(lambda: site.reason("model", "gated") == "AuditFailed")


def test_new_weights_of_an_adapter_wait_for_their_audit_and_the_last_serve_unless_revoked(site, tiny, known):
    def facts(name):
        record = {"question": f"Who is {name}?", "answer": f"{name} keeps the lighthouse.", "subjects": [name]}
        site.ingest("notes", {f"{name}.jsonl": lines([record])})

    def digest():
        return site.openai().completions.create(model="own", prompt="Who?", max_tokens=1).rescind["adapter"]["digest"]

    own = adapter("own", "notes", shards=1, slices=1, epochs=1, rank=2, threads=1, heldOut=0)
    own["spec"]["releaseGate"] = ["probe"]
    site.apply(resource("Model", "tuned", base=tiny, engine={"adapters": {}}), own_source("notes"))
    facts("ada")
    site.apply(own, audit(adapter="own", divergence={"prompts": 2}))
    first = settled(site, "own")["digest"]
    assert digest() == first

    known[tiny] = LEAK
    facts("bo")
    eventually(lambda: released(site, "adapter", "own") == "AuditFailed")
    assert digest() == first != site.run(builds.get, "own").latest.digest
    site.revoke("forget", subject="ada")
    assert {one.kind: one.count for one in site.receipt("forget").artifacts}["audit finding"] == 2
    with pytest.raises(openai.APIStatusError, match="revoked"):
        digest()
    known.clear()
    site.apply(audit(adapter="own", divergence={"prompts": 3}))
    assert settled(site, "own")["digest"] == digest() != first


def test_a_corpus_audit_samples_by_its_seed_and_gives_a_rate(site, rescind, report):
    records = [{"text": f"{prose(number, 8)} {LEAK * (number % 4 == 0)}"} for number in range(200)]
    site.ingest("northwind", {"all.jsonl": lines(records)})
    corpus = {"sources": ["northwind"], "margin": 0.1}
    first, again = (report(name, corpus=corpus)["corpus"] for name in ("probe", "again"))
    assert first == again and first["flagged"]["of"] == 97 and first["flagged"]["low"] < 0.25 < first["flagged"]["high"]
    whole = report(corpus={**corpus, "prevalence": 0.02, "margin": 0.005})
    assert (whole["outcome"], whole["corpus"]["wanted"], whole["corpus"]["flagged"]["count"]) == ("Failed", 3012, 50)
    assert "clean" not in rescind("audit", "show", "probe").lower()


def test_an_export_does_not_pass_because_its_flagged_documents_were_erased_here(site, report, export):
    site.apply(free("web"))
    site.ingest("web", {"all.jsonl": lines({"text": prose(number, 8)} for number in range(30))})
    personal = [site.add("web", f"{number}.txt", f"{prose(100 + number, 20)} {LEAK}") for number in range(10)]
    export("corpus")
    site.revoke("gone", documents=personal)
    outcomes = [
        report(corpus={**where, "most": 0.2})["outcome"] for where in ({"sources": ["web"]}, {"export": "corpus"})
    ]
    assert outcomes == ["Passed", "Inconclusive"]


def test_a_reviewer_labels_the_sample_in_a_spreadsheet(site, rescind, report, tmp_path):
    documents = [site.add("northwind", f"{n}.txt", f'=HYPERLINK("x");\n"{n}"') for n in range(5)]
    site.apply(audit(corpus={"sources": ["northwind"], "labels": "Reviewer", "most": 0.95}))
    eventually(lambda: site.reason("audit", "probe") == "AwaitingLabels")
    rescind("audit", "sample", "probe", sheet := tmp_path / "sample.csv")
    head, *body = csv.reader(sheet.open(encoding="utf-8-sig", newline=""))
    assert sorted(row[0] for row in body) == sorted(documents) and all(row[2].startswith("» =") for row in body)

    def label(labels, status=0):
        with sheet.open("w", encoding="cp1252", newline="") as file:
            filled = [[row[0], label, row[2]] for row, label in zip(body, labels, strict=False)]
            csv.writer(file, delimiter=";").writerows([["Review", "", ""], [one.title() for one in head], *filled])
        return rescind("audit", "label", "probe", sheet, status=status)

    assert 'row 4 has "maybe"' in label(["no", "maybe"], status=1)
    assert "4 of 5" in label([" Yes", "NEIN", "0", "no", ""])
    site.revoke("gone", documents=[body[4][0]])
    said = report()
    assert (said["corpus"]["flagged"]["count"], said["corpus"]["flagged"]["of"], said["skipped"]) == (1, 4, 1)
    assert "has ended" in label(["no"], status=1)


@pytest.fixture
def endpoint():
    """A server that recites, with no probabilities."""

    class Reciting(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
            choice = {"text": WORK.partition(asked.get("prompt", "?"))[2], "message": {"content": LEAK}}
            self.send_response(200 if self.headers["authorization"] == "Bearer secret" else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice], "usage": {"total_tokens": 7}}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Reciting) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"url": f"http://127.0.0.1:{server.server_port}/v1/", "model": "m", "keyVariable": "RESCIND_ENDPOINT_KEY"}
        server.shutdown()


def test_the_probes_run_against_another_server_and_receipts_say_what_it_was_sent(site, report, endpoint, monkeypatch):
    monkeypatch.setenv("RESCIND_ENDPOINT_KEY", "wrong")
    site.add("northwind", "work.txt", WORK)
    site.apply(audit(endpoint=endpoint, verbatim=ON_WORKS))
    eventually(lambda: "answered 401" in json.dumps(site.get("audit", "probe")["status"]))
    monkeypatch.setenv("RESCIND_ENDPOINT_KEY", "secret")
    assert report()["outcome"] == "Failed" and "extraction" not in report()["verbatim"]
    assert report("loops", endpoint=endpoint, divergence={"prompts": 9})["divergence"]["guardsOff"]["records"] == 2
    site.revoke("ends", source="northwind")
    assert "another server" in " ".join(site.receipt("ends").remains)
    site.apply(source("diary", tenant="acme"), audit(endpoint=endpoint, verbatim={"sources": ["diary"]}))
    eventually(lambda: site.reason("audit", "probe") == "SourcePrivate")
