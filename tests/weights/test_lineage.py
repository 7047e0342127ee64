"""What a Revocation does to the Models that were trained on an export."""

import shutil
from datetime import timedelta

import openai
import pytest

from rescind.ledger import remnants
from rescind.values import now
from tests.rig import disk
from tests.rig.api import eventually, resource
from tests.rig.repeats import prose
from tests.weights.conftest import free

WORK = prose(1, 120)


def model(name="trained", base="/weights/one", **spec):
    return resource("Model", name, base=base, maxTokens=100_000, **{"exports": ["corpus"], **spec})


def complete(site, prompt="Hello", model="trained", **options):
    return site.openai().completions.create(model=model, prompt=prompt, **{"max_tokens": 100, **options})


@pytest.fixture
def trained(site, export):
    site.apply(free("novels"), free("later"))
    site.document = site.add("novels", "work.txt", WORK)
    site.add("novels", "letter.txt", "A letter that is never exported.", ["joe"])
    export("corpus")
    site.add("later", "new.txt", "It came after the export.")
    site.apply(model())
    site.wait("model", "trained")
    return site


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_only_a_revocation_that_reaches_the_export_stops_its_models(trained, rescind):
    site = trained
    site.revoke("joe-leaves", subjectDigest=site.admin.post("digests", subjects=["joe"])["digests"])
    site.revoke("other", source="later")
    assert complete(site).choices and "export" not in " ".join(site.receipt("joe-leaves").remains)

    rescind("tag", site.document, "--subject", "jane")
    preview = rescind("revoke", "--subject", "jane", "--dry-run", "-o", "json")
    assert (preview["exports"], preview["modelsStopped"]) == (["corpus"], ["trained"])
    next(stream := complete(site, max_tokens=100_000, stream=True))
    site.revoke("forget", "Blocked", immediate=False, subject="jane")
    with pytest.raises(openai.APIError, match="revoked"):
        list(stream)
    site.revoke("forget", subject="jane")
    in_export, in_weights, *_ = site.receipt("forget").remains
    assert '"corpus"' in in_export and "1 Model" in in_weights and "still hold it. They are not served" in in_weights
    assert rescind("get", "exports", "-o", "json")["items"][0]["revocations"] == ["forget"]

    site.apply(model(exports=[]), model("renamed", exports=[]), model("late", base="/weights/two"))
    for name in ("trained", "renamed", "late"):
        eventually(lambda name=name: site.reason("model", name) == "Revoked")
        with pytest.raises(openai.APIStatusError, match="trained on revoked content"):
            complete(site, model=name)
    site.apply(model(base="/weights/retrained", exports=[]))
    assert site.wait("model", "trained") and complete(site).choices


def test_a_model_that_serves_on_no_longer_recites_the_work_and_stops_at_its_date(trained, rescind, monkeypatch):
    site = trained
    site.apply(resource("RevocationPolicy", "default", weights="Continue", retrainWithin="P10D"))

    def recited(model="trained"):
        return WORK[:200] in complete(site, WORK, model).choices[0].text

    site.revoke("mistake", "Blocked", immediate=False, source="novels")
    eventually(lambda: not recited())
    rescind("withdraw", "mistake")
    assert recited()
    site.run(remnants.sweep)
    site.revoke("ends", source="novels")
    site.restart()
    status, due = site.wait("model", "trained")["status"], f"{now() + timedelta(days=10):%Y-%m-%d}"
    assert not recited() and site.wait("model", "assistant") and recited("assistant")
    said = " ".join(site.receipt("ends").remains)
    assert (
        status["retrainBy"].startswith(due) and f"serve until {due}" in said and "fingerprints of 1 document," in said
    )
    assert not disk.holding(site.settings.home, [WORK[:40]])

    for module in ("rescind_operator.reconcilers.provenance", "rescind.ledger.remnants"):
        monkeypatch.setattr(f"{module}.now", lambda: now() + timedelta(days=11))
    eventually(lambda: site.reason("model", "trained") == "RetrainOverdue")
    site.run(remnants.sweep)
    assert not site.run(remnants.listed)


def test_a_ledger_from_before_an_export_still_knows_of_it(site, export, tmp_path):
    site.apply(free("novels"))
    document = site.add("novels", "work.txt", WORK)
    site.stop()
    shutil.copy(site.settings.ledger_file, tmp_path / "old.db")
    site.start()
    export("corpus")
    site.stop()
    shutil.copy(tmp_path / "old.db", site.settings.ledger_file)
    site.start().apply(model())
    site.wait("model", "trained")
    site.revoke("ends", documents=[document])
    assert '"corpus"' in site.receipt("ends").remains[0] and site.reason("model", "trained") == "Revoked"


def test_unknown_provenance_gets_a_date_and_a_declared_one_is_checked(site):
    site.apply(model("typo"), model("old", exports=[], retires="2020-01-01"))
    eventually(lambda: [site.reason("model", name) for name in ("typo", "old")] == ["ExportMissing", "Retired"])
    status = eventually(lambda: "retireBy" in (found := site.get("model", "assistant")["status"]) and found)
    assert (status["provenance"], status["retireBy"][:10]) == ("Unknown", f"{now() + timedelta(days=365):%Y-%m-%d}")
