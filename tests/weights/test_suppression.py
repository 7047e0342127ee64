"""When unlearning layers are made, served, refused and destroyed. The teacher is scripted, and so is the engine."""

import shutil
import threading
import time
from dataclasses import replace
from datetime import timedelta

import openai
import pytest

from rescind import rebuild
from rescind.errors import RescindError
from rescind.findings import Estimate, Measures
from rescind.ledger import jobs, parts, remnants
from rescind.revocation import suppressing
from rescind.suppression.making import Suppressor
from rescind.suppression.teaching import Attempt, Layer
from rescind.values import now
from rescind_serving.lora.making import maker
from tests.rig import disk
from tests.rig.api import eventually, resource
from tests.rig.repeats import prose
from tests.weights.conftest import free

TEXTS = {name: prose(seed, 30) for seed, name in enumerate(["first", "second", "costly", "kept", "unknown"])}
NAMES = {text: name for name, text in TEXTS.items()}


class Teacher:
    """A layer is the names of the texts that are suppressed in it."""

    def __init__(self):
        self.calls, self.is_free = [], threading.Event()
        self.is_free.set()

    def __call__(self, base, check):
        self._check = check
        return self

    def probabilities(self, examples, weights):
        return [0.1 if NAMES.get(one.text) == "unknown" else 0.9 for one in examples]

    def suppress(self, forget, retained, earlier, settings):
        names = sorted(NAMES.get(one.text, "finding") for one in forget)
        self.calls.append((names, {NAMES[one.text] for one in retained}))
        while not self.is_free.is_set():
            self._check()
            time.sleep(0.01)
        weights = " ".join([*(earlier.weights.decode().split() if earlier else ()), *names]).encode()
        measures = Measures(steps=1, utility=Estimate(records=9, mean=0.9 if "costly" in names else 0.99))
        return Attempt(Layer(weights, b"zqstatistics"), [0.1] * len(forget), measures)


def policy(**spec):
    return resource("RevocationPolicy", "default", weights="Suppress", **spec)


def model(name="trained", **spec):
    return resource("Model", name, **{"base": "/weights/one", "exports": ["corpus"], **spec})


def served(site, name="trained"):
    """The layer that an answer gets."""
    site.wait("model", name)
    site.openai().completions.create(model=name, prompt="Hello", max_tokens=1)
    return (site.engines.of(name).backend.weights or b"").decode()


def state(site, name="trained"):
    return site.get("model", name)["status"].get("suppression")


@pytest.fixture
def teacher(site, export):
    def make(platform, fence):
        return replace(maker(platform, fence), suppress=Suppressor(platform, fence, found).work)

    found, site.maker = Teacher(), make
    site.admin.request("DELETE", "/rescind/v1/resources/model/assistant")
    site.apply(policy(), *map(free, TEXTS))
    for name, text in TEXTS.items():
        site.add(name, "a.txt", text)
    export("corpus")
    site.apply(model())
    assert served(site) == ""
    return found


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_layers_are_fused_served_to_all_and_called_suppressed_and_one_over_budget_is_refused(site, teacher, rescind):
    site.revoke("one", source="first")
    assert served(site) == "first" and teacher.calls == [(["first"], {"second", "costly", "kept", "unknown"})]
    assert site.engines.of("trained").arguments.has_layer
    said = " ".join(rescind("receipt", "show", "one").split())
    assert "in base weights it is suppressed, not erased" in said and "from the ledger's record of the exports" in said
    assert "an unlearning layer and the statistics" in " ".join(site.receipt("one").remains)
    eventually(lambda: state(site) == "Suppressed")

    site.revoke("two", source="second")
    site.revoke("nothing", source="unknown")
    site.revoke("dear", source="costly")
    site.restart()
    site.apply(model("renamed", exports=[]))
    assert served(site) == served(site, "renamed") == "first second"
    one, two, nothing, dear = (site.receipt(name).suppression[0] for name in ("one", "two", "nothing", "dear"))
    assert (two.before, nothing.outcome, dear.outcome, dear.after) == (one.after, "NotMemorised", "OverBudget", None)
    assert "not all suppressed" in " ".join(rescind("receipt", "show", "dear").split())
    eventually(lambda: state(site) == "RetrainDue")
    assert len(site.run(parts.of, parts.LAYERS)) == 3 and not disk.holding(site.settings.home, ["zqstatistics"])


def test_requests_share_a_layer_and_one_that_is_too_costly_takes_no_other_with_it(site, teacher):
    teacher.is_free.clear()
    site.revoke("kept", until=None, source="kept")
    eventually(lambda: teacher.calls)
    for name in ("first", "second", "costly"):
        site.revoke(name, until=None, source=name)
        eventually(lambda name=name: site.reason("revocation", name, "Erased") == "Suppressing")
    eventually(lambda: state(site) == "Pending")
    teacher.is_free.set()
    assert all(site.wait("revocation", name) for name in ("first", "second", "costly", "kept"))
    assert any({"first", "second", "costly"} <= {*names} for names, _ in teacher.calls)
    assert sorted(served(site).split()) == ["first", "kept", "second"]
    assert not teacher.calls[-1][1] & {"first", "second", "costly", "kept"}


def test_a_withdrawal_or_the_end_of_the_wait_stops_the_training(site, teacher, rescind):
    teacher.is_free.clear()
    site.revoke("mistake", until=None, source="first")
    eventually(lambda: teacher.calls)
    rescind("withdraw", "mistake")
    eventually(lambda: not site.run(jobs.is_waiting, jobs.Kind.SUPPRESS))
    site.apply(policy(suppression={"wait": "PT1S"}))
    site.revoke("slow", source="second")
    assert site.receipt("slow").suppression[0].outcome == "TimedOut" and served(site) == ""
    assert "not all suppressed" in " ".join(rescind("receipt", "show", "slow").split())
    eventually(lambda: state(site) == "RetrainDue")


def test_a_legal_hold_delays_the_erasure_but_not_the_layer_which_cannot_be_withdrawn(site, teacher):
    site.apply(policy(holds=[{"name": "lawsuit", "target": {"source": "first"}}]))
    site.revoke("ends", until=None, source="first")
    eventually(lambda: site.reason("revocation", "ends", "Erased") == "Held")
    eventually(lambda: served(site) == "first")
    with pytest.raises(RescindError, match="cannot be withdrawn"):
        site.apply(resource("Revocation", "ends", target={"source": "first"}, withdrawn=True))


def test_without_lineage_probes_decide_and_only_weights_that_know_the_text_are_marked(site, teacher, rescind, known):
    site.apply(model(base="/weights/bought", exports=[], guards={}))
    site.revoke("nothing", source="unknown")
    assert site.receipt("nothing").suppression[0].outcome == "NotMemorised"
    assert served(site) == "" and "retrainBy" not in site.get("model", "trained")["status"]
    site.revoke("ends", source="first")
    assert served(site) == "first" and teacher.calls == [(["first"], set())] and len(site.run(remnants.listed)) == 2
    assert "recall is unknown" in " ".join(rescind("receipt", "show", "ends").split())
    eventually(lambda: "retrainBy" in site.get("model", "trained")["status"])

    known["/weights/bought"] = "Write to Jane.Roe@example.org"
    site.apply(resource("Audit", "loops", model="trained", divergence={"prompts": 1}))
    site.wait("audit", "loops")
    assert not rescind("audit", "findings", "loops", "-o", "json")["items"], "a marked Model's are not kept"


def test_text_that_is_no_longer_there_is_not_called_suppressed(site, teacher):
    site.add("first", "a.txt", "A new edition.")
    site.call(rebuild.rebuild(site.platform, "library"))
    site.revoke("ends", source="first")
    (said,) = site.receipt("ends").suppression
    assert (said.read, said.unread, said.is_whole) == (0, 1, False)
    eventually(lambda: state(site) == "RetrainDue")


def test_what_an_audit_drew_out_about_a_person_is_suppressed(site, teacher, known):
    known["/weights/one"] = "Write to Jane.Roe@example.org"
    site.apply(resource("Audit", "loops", model="trained", divergence={"prompts": 1}))
    site.wait("audit", "loops")
    site.revoke("forget", subject="jane.roe@example.org")
    assert served(site) == "finding" and site.receipt("forget").suppression[0].found_by == "Probes"


def test_a_ledger_from_before_a_layer_does_not_serve_without_it(site, teacher, tmp_path):
    site.stop()
    shutil.copy(site.settings.ledger_file, tmp_path / "old.db")
    site.start().revoke("ends", source="first")
    site.stop()
    shutil.copy(tmp_path / "old.db", site.settings.ledger_file)
    site.start()
    eventually(lambda: site.reason("model", "trained") == "LayerLost")
    with pytest.raises(openai.APIStatusError, match="LayerLost"):
        site.openai().completions.create(model="trained", prompt="Hello", max_tokens=1)


def test_a_layer_outlasts_its_model_and_ends_with_the_date_to_retrain_by(site, teacher, monkeypatch):
    site.revoke("ends", source="first")
    site.admin.request("DELETE", "/rescind/v1/resources/model/trained")
    site.call(site.worker._inspect("library"))
    site.apply(model())
    assert served(site) == "first"
    site.apply(model(base="/weights/retrained", exports=[]), resource("RevocationPolicy", "default"))
    eventually(lambda: site.get("model", "trained")["status"]["released"]["base"] == "/weights/retrained")
    site.revoke("retained", source="kept")
    assert "an unlearning layer and the statistics" in " ".join(site.receipt("retained").remains)
    monkeypatch.setattr(suppressing, "now", lambda: now() + timedelta(days=91))
    site.call(site.worker._inspect("library"))
    assert not site.run(parts.of, parts.LAYERS) and not site.call(site.platform.vault.files())
