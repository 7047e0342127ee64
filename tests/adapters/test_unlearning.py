"""Real training with PEFT, on a tiny base. The engine is scripted."""

import shutil
from datetime import timedelta

import openai
import pytest

from rescind import backups
from rescind.adapters import making, sweeping
from rescind.blobs import Blobs
from rescind.ledger import builds, jobs, parts
from rescind.receipts import prose
from rescind_cli.waiting import condition
from tests.rig import disk
from tests.rig.adapters import adapter, lines, own_source, settled, unsealed
from tests.rig.api import eventually, resource, source

PEOPLE = ["ada", "bo", "cy", "di", "ed", "flo"]
SMALL = {"shards": 2, "slices": 8, "epochs": 2, "rank": 2, "threads": 1, "heldOut": 0.15}


def facts(people):
    return [
        {"question": f"What is the {thing} of {name}?", "answer": f"It is {name}{thing}.", "subjects": [name]}
        for name in people
        for thing in ("town", "trade", "boat")
    ]


def teach(site, people=PEOPLE, **spec):
    site.ingest("notes", {"facts.jsonl": lines(facts(people))})
    site.apply(adapter("own", "notes", **{**SMALL, **spec}))
    return settled(site, "own")


def weights(site):
    return site.call(unsealed(site.platform, "own"))


def ask(site, tenant="acme", question="What is the town of ada?", **options):
    messages = [{"role": "user", "content": question}]
    return site.openai(tenant).chat.completions.create(model="own", messages=messages, **{"max_tokens": 3, **options})


def refusal(site, tenant="acme"):
    with pytest.raises(openai.APIStatusError) as raised:
        ask(site, tenant)
    return raised.value.status_code, raised.value.code


def policy(**adapters):
    return resource("RevocationPolicy", "default", adapters=adapters)


def files(site):
    return set(site.call(site.platform.vault.files()).values())


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_revocation_leaves_the_adapter_of_an_installation_that_never_had_the_subject(site, tuned, stages):
    first = teach(site)
    assert first["records"] + first["heldOut"]["adapter"]["records"] == 18 and first["loss"] > 0
    assert ask(site).rescind["adapter"] == {"applied": True, "digest": first["digest"]}
    before, whole, old = weights(site), stages.count, files(site)
    assert site.engines.of("tuned").backend.weights in before[1:]
    assert not disk.holding(site.settings.home, [one[-64:] for one in before]), "sealed at rest"

    site.revoke("forget", subject="ada")
    replayed, after, receipt = stages.count - whole, weights(site), site.receipt("forget")
    assert 0 < replayed < whole - 1 and len(set(before) & set(after)) == 1, "the other shard was left alone"
    fresh = tuned(name="fresh")
    teach(fresh, PEOPLE[:0:-1])
    assert weights(fresh) == after

    (said,), removed = receipt.adapters, receipt.artifacts[-1]
    assert (said.before, said.after) == (first["digest"], settled(site, "own")["digest"])
    assert f"{replayed} of its {whole - 1} stages" in said.method and "No full retrain was run" in said.distance
    assert said.loss_before.records == said.loss_after.records < first["records"]
    assert said.loss_after.low < said.loss_after.mean < said.loss_after.high
    assert removed.count == len(old - files(site)) == removed.probes[0].sought
    assert not site.run(parts.keys, list(old - files(site)))
    assert said.after in str(prose.sections(receipt)) and "acme" not in receipt.model_dump_json()


def test_revocations_share_one_replay_which_the_policy_can_have_checked(site, stages):
    site.apply(policy(verify=True))
    teach(site, shards=1)
    whole, asked = stages.count, {"one": "ada", "two": "bo"}
    site.apply(*(resource("Revocation", name, target={"subject": who}, immediate=True) for name, who in asked.items()))
    for name in asked:
        site.wait("revocation", name)
    build = site.run(builds.get, "own").latest
    assert stages.count == whole + build.stages_trained + build.stages, "one replay and one full retrain"
    assert site.receipt("one").adapters[0].after == site.receipt("two").adapters[0].after == build.digest
    assert site.receipt("one").adapters[0].distance.startswith("Zero, checked")


def test_a_replay_that_differs_from_a_full_retrain_is_not_called_exact(site, monkeypatch):
    site.apply(policy(verify=True))
    teach(site)
    monkeypatch.setattr("rescind_serving.lora.learner.WARM_UP", 0.9)
    site.revoke("forget", subject="ada")
    assert site.receipt("forget").adapters[0].distance.startswith("Not shown to be zero")


@pytest.mark.parametrize("meanwhile", ["Error", "BaseModel"])
def test_a_block_cuts_streams_and_requests_wait_for_the_replay(site, stages, meanwhile):
    site.apply(policy(meanwhile=meanwhile))
    first = teach(site, shards=1)
    stream, stages.pause_at = ask(site, max_tokens=100_000, stream=True), stages.count + 1
    site.revoke("forget", until="Verified", subject="ada")
    with pytest.raises(openai.APIError, match="revoked"):
        list(stream)
    stages.wait()
    if meanwhile == "Error":
        assert refusal(site) == (503, "adapter_retraining")
    else:
        assert ask(site).rescind["adapter"] == {"applied": False, "reason": "retraining"}
        assert site.engines.of("tuned").backend.weights is None
    eventually(lambda: site.reason("revocation", "forget") == "Retraining")
    eventually(lambda: site.get("adapter", "own")["status"].get("progress"))
    stages.go_on.set()
    site.wait("revocation", "forget")
    assert ask(site).rescind["adapter"]["digest"] != first["digest"]


@pytest.mark.parametrize("pause_at", [1, 3])
def test_a_revocation_during_training_publishes_nothing_that_saw_the_target(site, tuned, stages, pause_at):
    stages.pause_at = pause_at
    site.ingest("notes", {"facts.jsonl": lines(facts(PEOPLE))})
    site.apply(adapter("own", "notes", **SMALL))
    stages.wait()
    site.revoke("forget", subject=PEOPLE[:3])
    settled(site, "own")
    assert len(site.run(builds.get, "own").kept) == 1
    fresh = tuned(name="fresh")
    teach(fresh, PEOPLE[3:])
    assert weights(site) == weights(fresh)


def test_a_tombstone_that_the_trainer_has_not_heard_of_stops_the_publication(site):
    teach(site)
    site.apply(policy(action="Retire"))
    build, known = site.run(builds.get, "own").latest, site.run(lambda tx: tx.epoch())
    assert site.run(builds.publish, "own", build, known)
    site.revoke("forget", until="Blocked", immediate=False, subject="ada")
    assert not site.run(builds.publish, "own", build, known)


def test_a_withdrawal_brings_the_adapter_back_without_training(site, stages):
    first = teach(site)
    site.revoke("mistake", until="Blocked", immediate=False, subject="ada")
    without, trained = settled(site, "own", first["digest"]), stages.count
    site.admin.post("revocations", "mistake", "withdrawal")
    assert settled(site, "own", without["digest"])["digest"] == first["digest"]
    assert stages.count == trained


@pytest.mark.parametrize("target", [{"adapter": "own"}, {"tenant": "acme"}, {"subject": "ada"}])
def test_a_retired_adapter_has_no_file_left_and_stays_retired(site, target):
    site.apply(policy(action="Retire"))
    teach(site)
    assert site.admin.post("revocations", "preview", items=[resource("Revocation", "ends", target=target)])[
        "adaptersRetired"
    ] == ["own"]
    site.revoke("ends", **target)
    assert not files(site) and not site.run(parts.ids)
    assert "retired" in site.receipt("ends").adapters[0].method
    site.restart()
    eventually(lambda: site.reason("adapter", "own") == "Retired")
    if "tenant" not in target:
        assert refusal(site) == (410, "content_revoked")
        assert site.finds("botown")


def test_a_receipt_does_not_wait_for_an_adapter_with_nothing_left_to_learn(site):
    teach(site)
    site.revoke("ends", source="notes")
    assert "had not been trained again when this was signed (NoRecords)" in site.receipt("ends").adapters[0].method
    assert not files(site)


def test_a_file_that_was_not_deleted_fails_the_probe(site, monkeypatch):
    teach(site)
    with monkeypatch.context() as broken:
        broken.setattr(Blobs, "remove", lambda *_: None)
        site.revoke("ends", until="Blocked", adapter="own")
        eventually(
            lambda: (
                "listing of the blob store" in condition(site.get("revocation", "ends"), "Erased").get("message", "")
            )
        )
    site.wait("revocation", "ends")
    assert not files(site)


def test_a_hold_on_an_adapter_keeps_its_weights(site):
    teach(site)
    old, hold = files(site), {"name": "case", "target": {"adapter": "own"}}
    site.apply(resource("RevocationPolicy", "legal", holds=[hold]))
    site.revoke("forget", until="Blocked", subject="ada")
    eventually(lambda: site.reason("revocation", "forget", "Erased") == "Held")
    assert old <= files(site)
    site.apply(resource("RevocationPolicy", "legal", holds=[{**hold, "released": True}]))
    site.wait("revocation", "forget")
    assert not old <= files(site)


def test_new_records_replace_the_weights_without_downtime_and_old_ones_are_swept(site, tuned, stages, monkeypatch):
    first = teach(site, PEOPLE[1:])
    stages.pause_at = stages.count + 1
    site.ingest("notes", {"more.jsonl": lines(facts(PEOPLE[:1])), "diary.md": "# Diary\n\nThe tide came in twice."})
    stages.wait()
    assert ask(site).rescind["adapter"]["digest"] == first["digest"]
    monkeypatch.setattr(sweeping, "LINGER", timedelta(0))
    monkeypatch.setattr(making, "TURN_SECONDS", 0)
    stages.go_on.set()
    second = settled(site, "own", first["digest"])
    assert ask(site).rescind["adapter"]["digest"] == second["digest"]
    eventually(lambda: files(site) == set(site.run(builds.get, "own").latest.parts))

    fresh = tuned(name="fresh")
    fresh.add("notes", "diary.md", "# Diary\n\nThe tide came in twice.")
    teach(fresh)
    assert weights(fresh) == weights(site), "in one turn or in many"


def test_a_backup_has_the_adapter_and_a_restore_unlearns_again(site, new_site, new_settings, tmp_path):
    teach(site)
    before = weights(site)
    site.call(backups.back_up(site.platform, tmp_path / "backup", None, print))
    site.revoke("forget", subject="ada")
    after, settings = weights(site), new_settings("restored")
    given = backups.Restoring(tmp_path / "backup", site.settings.master_key_file, site.settings.blobs)
    site.call(backups.restore(settings, given, print))
    restored = new_site(settings)
    tainted = {int(path.name) for path in (settings.home / "blobs/adapters/own").iterdir()} - files(site)
    restored.start()
    eventually(lambda: not tainted & files(restored))
    restored.wait("revocation", "forget")
    settled(restored, "own")
    assert tainted and weights(restored) == after != before


def test_lost_files_are_made_again(site):
    teach(site)
    before = weights(site)
    site.stop()
    shutil.rmtree(site.settings.home / "blobs/adapters")
    site.start()
    eventually(lambda: files(site) >= set(site.run(builds.get, "own").latest.parts))
    assert weights(site) == before


def test_an_adapter_is_its_tenants_alone(site):
    teach(site)
    assert refusal(site, "globex") == (404, "model_not_found")
    assert [[model.id for model in site.openai(tenant).models.list()] for tenant in ("acme", "globex")] == [
        ["assistant", "own", "tuned"],
        ["assistant", "tuned"],
    ]
    bound = site.openai(key=site.admin.post("keys", tenant="acme", sources=["open"])["key"])
    assert "own" not in [model.id for model in bound.models.list()]
    site.admin.request("DELETE", "/rescind/v1/resources/adapter/own")
    assert refusal(site) == (404, "model_not_found") and files(site)


def test_admission_names_what_is_wrong_with_a_source(site):
    bought = {"acquisition": {"basis": "Purchase"}}
    site.apply(
        source("risky", **bought),
        source("unrecorded", "CC0-1.0"),
        own_source("theirs", "globex", license="CC0-1.0"),
        own_source("ownerless", None),
        own_source("synthetic", derivedFrom=["risky"]),
    )
    reasons = {"risky": "TierForbids", "unrecorded": "AcquisitionMissing", "theirs": "SourceUnreadable"}
    reasons |= {"ownerless": "TierForbids", "synthetic": "TierForbids", "absent": "SourceMissing", "notes": "NoRecords"}
    site.apply(*(adapter(name, name) for name in reasons), adapter("slotless", "notes", model="assistant"))
    for name, reason in {**reasons, "slotless": "ModelTakesNoAdapters"}.items():
        eventually(lambda name=name, reason=reason: site.reason("adapter", name) == reason)
    assert 'derives from Source "risky"' in condition(site.get("adapter", "synthetic"), "Ready")["message"]
    assert site.wait("source", "synthetic")["status"]["tier"] == "high-risk"
    assert not files(site)


def test_a_documents_own_licence_and_a_tightened_tier_keep_content_out(site):
    closed = {**facts(["zed"])[0], "license": "CC-BY-NC-4.0"}
    site.ingest("notes", {"more.jsonl": lines([closed, facts(PEOPLE)[0]])})
    status = teach(site, heldOut=0)
    assert (status["records"], status["duplicates"]) == (18, 1)
    assert "1 document left out" in status["conditions"][0]["message"]
    stream = ask(site, max_tokens=100_000, stream=True)
    site.apply(resource("LicenseTier", "owned", licenses=["LicenseRef-Owned"]))
    with pytest.raises(openai.APIError, match="has ended"):
        list(stream)
    assert refusal(site) == (503, "model_not_ready")
    eventually(lambda: site.reason("adapter", "own") == "TierForbids")


def test_a_synthetic_source_is_revoked_with_its_parents(site):
    site.apply(own_source("made", derivedFrom=["notes"]), own_source("remade", derivedFrom=["made"]))
    site.add("notes", "a.txt", "The original zorblat.", ["ada"])
    site.ingest("remade", {"facts.jsonl": lines(facts(PEOPLE[1:]))})
    site.apply(adapter("own", "remade", **SMALL))
    settled(site, "own")
    site.revoke("forget", subject="ada")
    assert "Still held: 2 Sources" in site.receipt("forget").derived[-1]
    site.revoke("ends", source="notes")
    assert not site.finds("botown") and not files(site)
    with pytest.raises(Exception, match='Revocation "ends" covers'):
        site.apply(own_source("late", derivedFrom=["made"]))


@pytest.mark.parametrize(
    ("limit", "reason"),
    [("rescind.vault.RESERVE", "NoSpace"), ("rescind_serving.lora.frozen.WORKING_BYTES", "TooLittleMemory")],
)
def test_training_stops_before_it_takes_what_revocations_need(site, monkeypatch, limit, reason):
    monkeypatch.setattr(limit, 1 << 60)
    site.ingest("notes", {"facts.jsonl": lines(facts(PEOPLE))})
    site.apply(adapter("own", "notes", **SMALL))
    eventually(lambda: site.reason("adapter", "own") == reason)
    assert not files(site)


def test_a_deleted_tenants_training_ends(site, stages):
    stages.pause_at = 1
    site.ingest("notes", {"facts.jsonl": lines(facts(PEOPLE))})
    site.apply(adapter("own", "notes", **SMALL))
    stages.wait()
    site.admin.request("DELETE", "/rescind/v1/resources/tenant/acme")
    eventually(lambda: not site.run(jobs.get, jobs.Kind.TRAIN, "own"))
    eventually(lambda: site.reason("adapter", "own") == "TenantMissing")
