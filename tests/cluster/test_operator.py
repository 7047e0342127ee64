"""What users do with kubectl, against one running installation."""

import json

import openai
import pytest
from ray.serve._private.deploy_utils import get_app_code_version
from ray.serve.schema import ServeApplicationSchema

from rescind.errors import RescindError
from rescind.ledger import leases
from rescind.processes import Processes
from rescind.resources import Source
from rescind_cli.waiting import condition
from rescind_operator.cluster.rayservice import SETTLE_SECONDS
from tests.cluster.conftest import plural
from tests.rig.api import eventually, resource, source
from tests.rig.cluster.release import BROKEN


def holding(cluster, name, word):
    """A new Source with one document."""
    cluster.apply(source(name))
    cluster.wait("sources", name)
    eventually(lambda: cluster.site.fence.view.find(Source, name))
    cluster.site.add(name, "a.txt", f"The {word} is purple.", [f"{word}@example.com"])
    assert cluster.site.finds(word)


def configured(cluster):
    config = json.loads(cluster.get("rayservices", "rescind")["spec"]["serveConfigV2"])
    return {application["name"]: application for application in config["applications"]}


def models(cluster, key):
    try:
        return [model.id for model in cluster.site.openai(key=key).models.list()]
    except openai.AuthenticationError:
        return None


def test_every_resource_has_a_standard_status_and_no_finalizer(cluster):
    cluster.wait("licensetiers", "high-risk")
    cluster.kubectl("wait", "rescind", "--all", "--for=condition=Ready")
    everything = json.loads(cluster.kubectl("get", "rescind", "-o", "json"))["items"]
    assert {"default", "attribution", "acme"} <= {one["metadata"]["name"] for one in everything}
    for one in everything:
        generations = {part["observedGeneration"] for part in (one["status"], *one["status"]["conditions"])}
        assert generations == {one["metadata"]["generation"]}
        assert "finalizers" not in one["metadata"]
        assert not any("kopf" in name for name in one["metadata"].get("annotations", {}))


def test_a_revocation_ends_ready_with_events_and_its_subject_in_no_log_event_or_status(cluster):
    holding(cluster, "people", "zqjane")
    cluster.apply(resource("Revocation", "forget-zqjane", target={"subject": "zqjane"}))
    assert "cannot hold its subject" in cluster.wait("revocations", "forget-zqjane", "Stalled")["message"]
    cluster.delete("revocations", "forget-zqjane")
    cluster.apply(
        resource(
            "Revocation",
            "jane",
            target={"subject": "ZqJane@example.com"},
            immediate=True,
            reason="zqjane@example.com asked",
        )
    )
    cluster.kubectl("wait", "revocation/jane", "--for=condition=Ready", "--timeout=120s")
    assert not cluster.site.finds("zqjane")
    receipt = cluster.site.receipt("jane")
    assert receipt.outcome == "Erased"
    assert any("in Kubernetes" in line for line in receipt.remains)

    def reasons():
        return {event["reason"] for event in cluster.listed("events") if event["involvedObject"]["name"] == "jane"}

    eventually(lambda: reasons() >= {"Blocked", "Erased", "Verified", "Ready"})
    shown = [
        cluster.listed("events"),
        cluster.get("revocations", "jane")["status"],
        cluster.kubectl("get", "rev", "-owide"),
    ]
    assert "zqjane" not in (json.dumps(shown) + cluster.operator.log).lower()


def test_a_blank_subject_that_kubectl_drops_does_not_take_the_whole_tenant(cluster):
    cluster.apply(resource("Revocation", "blank", target={"tenant": "globex", "subject": None}, immediate=True))
    assert "subject has no value" in cluster.wait("revocations", "blank", "Stalled")["message"]
    assert cluster.site.search("anything", "globex") is not None


def test_revocations_of_the_api_and_of_an_expiry_appear_as_resources_and_can_be_withdrawn_there(cluster):
    holding(cluster, "by-api", "zorblat")
    cluster.site.revoke("by-api", until="Blocked", immediate=False, subject="zorblat@example.com")
    cluster.wait("revocations", "by-api", "Blocked")
    assert list(cluster.get("revocations", "by-api")["spec"]["target"]) == ["subjectDigest"]
    cluster.patch("revocations", "by-api", {"spec": {"withdrawn": True}})
    cluster.wait("revocations", "by-api", "Stalled", "Withdrawn")
    assert cluster.site.finds("zorblat")

    cluster.patch("sources", "by-api", {"spec": {"expires": "2020-01-01"}})
    (made,) = eventually(lambda: [one for one in cluster.listed("revocations") if "expired" in one["metadata"]["name"]])
    cluster.wait("revocations", made["metadata"]["name"], "Blocked")


def test_the_api_takes_nothing_but_revocations(cluster):
    with pytest.raises(RescindError, match="kubectl apply"):
        cluster.site.apply(resource("Tenant", "other"))
    with pytest.raises(RescindError, match="kubectl delete"):
        cluster.site.admin.delete("resources", "tenant", "acme")


def test_deleting_stops_serving_and_applying_again_brings_everything_back(cluster):
    holding(cluster, "pruned", "quixel")
    cluster.delete("sources", "pruned")
    eventually(lambda: not cluster.site.finds("quixel"))
    cluster.apply(source("pruned"))
    eventually(lambda: cluster.site.finds("quixel"))


def test_a_deleted_revocation_restores_nothing_and_its_name_lends_no_other_target_its_status(cluster):
    holding(cluster, "once", "vextor")
    revocation = resource("Revocation", "once", target={"source": "once"}, immediate=True)
    cluster.apply(revocation)
    cluster.wait("revocations", "once")
    envelope = cluster.site.admin.envelope("once")

    cluster.delete("revocations", "once")
    cluster.apply(resource("Revocation", "once", target={"source": "open"}))
    assert "target cannot change" in cluster.wait("revocations", "once", "Stalled")["message"]
    assert [c["type"] for c in cluster.get("revocations", "once")["status"]["conditions"] if c["status"] == "True"] == [
        "Stalled"
    ]

    cluster.delete("revocations", "once")
    cluster.apply(revocation)
    cluster.wait("revocations", "once")
    assert cluster.site.admin.envelope("once") == envelope
    cluster.patch("revocations", "once", {"spec": {"withdrawn": True}})
    assert "erasure has begun" in cluster.wait("revocations", "once", "Stalled")["message"]
    assert not cluster.site.finds("vextor")


def test_resources_in_the_wrong_order_name_what_is_missing_and_converge(cluster):
    backwards = [
        (resource("Revocation", "early", target={"source": "doomed"}, policy="late"), None),
        (source("doomed", datastore="late"), None),
        (resource("Model", "late", base="scripted", datastores=["late"]), 'no Datastore "late"'),
        (source("late", datastore="late", tenant="late"), 'no Tenant "late"'),
        (resource("LicenseTier", "late", policy="late"), 'no RevocationPolicy "late"'),
        (resource("Datastore", "late"), None),
        (resource("Tenant", "late"), None),
        (resource("RevocationPolicy", "late"), None),
    ]
    for declared, missing in backwards:
        cluster.create(plural(declared), declared)
        if missing:
            eventually(lambda: missing in json.dumps(cluster.get(plural(declared), "late")["status"]).replace("\\", ""))  # noqa: B023
    for declared, _ in backwards[2:]:
        cluster.wait(plural(declared), "late")
    cluster.wait("revocations", "early", "Blocked")
    cluster.delete("models", "late")


def test_a_misspelled_source_ends_stalled_and_never_ready(cluster):
    cluster.apply(resource("Revocation", "typo", target={"source": "nortwind"}))
    cluster.wait("revocations", "typo", "Stalled", "NothingMatched")
    assert condition(cluster.get("revocations", "typo"), "Ready")["status"] == "False"


def test_a_refused_change_leaves_the_earlier_spec_in_force_and_says_so(cluster):
    def policy(source, grace):
        holds = [{"name": "case", "target": {"source": source}, "released": True}]
        return resource("RevocationPolicy", "changing", grace=grace, holds=holds)

    cluster.apply(policy("first", "PT1H"))
    cluster.wait("revocationpolicies", "changing")
    cluster.apply(policy("second", "PT2H"))
    assert "earlier spec stays" in cluster.wait("revocationpolicies", "changing", "Ready", "Refused")["message"]
    assert cluster.site.get("policy", "changing")["spec"]["grace"] == "PT1H"
    cluster.apply(policy("first", "PT2H"))
    cluster.wait("revocationpolicies", "changing")
    assert condition(cluster.get("revocationpolicies", "changing"), "Stalled") == {}


def test_a_vector_store_stays_out_of_kubernetes_and_its_files_deletion_does_not(cluster):
    cluster.apply(resource("Tenant", "uploader", uploads={"datastore": "library"}))
    cluster.wait("tenants", "uploader")
    client = cluster.site.openai("uploader")
    file = client.files.create(file=("a.txt", b"The marlock is red."), purpose="assistants")
    store = client.vector_stores.create(file_ids=[file.id])
    cluster.site.wait("source", store.id.replace("_", "-"))
    name = client.files.delete(file.id).rescind["revocation"]
    cluster.site.wait("revocation", name)
    cluster.wait("revocations", name)
    assert not [one for one in cluster.listed("sources") if one["spec"].get("tenant") == "uploader"]


def test_a_status_that_someone_else_wrote_is_put_right(cluster):
    cluster.patch("tenants", "acme/status", {"status": {"conditions": []}})
    cluster.wait("tenants", "acme")


def test_a_tenants_secret_is_its_key_and_deleting_it_makes_another(cluster):
    first = cluster.secret("rescind-tenant-acme", "api-key")
    assert "assistant" in models(cluster, first)
    assert "ownerReferences" not in cluster.get("secrets", "rescind-tenant-acme")["metadata"]
    cluster.delete("secrets", "rescind-tenant-acme")
    second = eventually(lambda: cluster.secret("rescind-tenant-acme", "api-key"))
    eventually(lambda: models(cluster, second) and not models(cluster, first))


def test_a_key_of_ones_own_must_be_there_long_and_nobody_elses(cluster):
    def says(words):
        eventually(lambda: words in cluster.wait("tenants", "own", reason="KeyUnusable")["message"])

    cluster.apply(resource("Tenant", "own", keySecret="mine"))
    says('no Secret "mine"')
    cluster.create("secrets", {"metadata": {"name": "mine"}, "stringData": {"api-key": "short"}})
    says("at least 32")
    theirs = cluster.secret("rescind-tenant-globex", "api-key")
    cluster.patch("secrets", "mine", {"stringData": {"api-key": theirs}})
    says("someone else has")
    cluster.patch("secrets", "mine", {"stringData": {"api-key": "k" * 40 + "\n"}})
    cluster.wait("tenants", "own")
    eventually(lambda: models(cluster, "k" * 40))
    cluster.delete("secrets", "mine")
    eventually(lambda: not models(cluster, "k" * 40))
    cluster.patch("tenants", "own", {"spec": {"keySecret": "rescind-tenant-globex"}})
    says("someone else's Secret")
    assert models(cluster, theirs)


def test_a_model_that_cannot_run_is_kept_out_of_the_rayservice(cluster):
    cluster.apply(
        resource("Model", "split", base="scripted", engine={"tensorParallel": 2}),
        resource("Model", "broken", base=BROKEN),
    )
    assert "tensorParallel" in cluster.wait("models", "split", reason="NoGPU")["message"]
    assert "Out of memory" in cluster.wait("models", "broken", reason="EngineFailed")["message"]
    eventually(lambda: configured(cluster).keys() == {"gateway", "worker", "engine-assistant"})
    cluster.wait("models", "assistant")
    cluster.patch("models", "broken", {"spec": {"base": "scripted"}})
    cluster.wait("models", "broken")


def test_a_gated_model_waits_for_its_audit_and_then_takes_over_from_the_last_version(cluster):
    def engines():
        return {name for name in configured(cluster) if name.startswith("engine-gated")}

    cluster.apply(resource("Model", "gated", base="scripted", maxTokens=16))
    cluster.wait("models", "gated")
    (old,) = engines()
    cluster.patch("models", "gated", {"spec": {"base": "scripted-next", "releaseGate": ["loops"]}})
    eventually(lambda: condition(cluster.get("models", "gated"), "Released")["status"] == "False")
    assert cluster.get("models", "gated")["status"]["released"]["base"] == "scripted" and old in engines()
    cluster.apply(resource("Audit", "loops", model="gated", divergence={"prompts": 2}))
    cluster.kubectl("wait", "model/gated", "--for=condition=Released", "--timeout=120s")
    cluster.kubectl("wait", "audit/loops", "--for=condition=Passed")
    assert cluster.get("models", "gated")["status"]["released"]["base"] == "scripted-next"
    eventually(lambda: len(engines()) == 1 and old not in engines())
    cluster.delete("audits", "loops")
    cluster.delete("models", "gated")
    eventually(lambda: not engines())


def test_scaling_a_model_restarts_nothing(cluster):
    def scale(**spec):
        cluster.patch("models", "assistant", {"spec": spec})
        cluster.wait("models", "assistant")
        engine = configured(cluster)["engine-assistant"]
        return get_app_code_version(ServeApplicationSchema(**engine)), engine["deployments"][0]

    (one, _), (two, deployment) = scale(replicas=1), scale(replicas=2)
    assert (one, deployment["num_replicas"]) == (two, 2)
    _, deployment = scale(autoscaling={"maxReplicas": 3})
    assert deployment["autoscaling_config"].items() >= {"min_replicas": 2, "max_replicas": 3}.items()
    cluster.apply(resource("Model", "crowd", base="scripted", replicas=4))
    cluster.wait("models", "crowd", reason="TooFewPods")


def test_an_edited_rayservice_is_put_right(cluster):
    cluster.patch("rayservices", "rescind", {"spec": {"serveService": {"metadata": {"name": "other"}}}})
    eventually(lambda: cluster.get("rayservices", "rescind")["spec"]["serveService"]["metadata"]["name"] == "rescind")


def test_a_new_spec_is_not_ready_until_kuberay_has_taken_it_up(cluster):
    cluster.kuberay.is_running = False
    cluster.patch("models", "assistant", {"spec": {"base": "other"}})
    with pytest.raises(AssertionError, match="never had Ready"):
        cluster.wait("models", "assistant", seconds=SETTLE_SECONDS + 2)
    cluster.kuberay.is_running = True
    cluster.wait("models", "assistant")


def test_a_legal_hold_in_a_refused_policy_still_stops_the_erasure(cluster):
    holding(cluster, "disputed", "wibble")
    policy = {"holds": [{"name": "case", "target": {"source": "disputed"}}]}
    cluster.apply(resource("RevocationPolicy", "court", **policy, grace="P2"))
    cluster.apply(resource("Revocation", "disputed", target={"source": "disputed"}, immediate=True))
    assert "was refused" in cluster.wait("revocations", "disputed", "Erased", "Held")["message"]
    cluster.apply(resource("RevocationPolicy", "court", **policy, grace="P2D"))
    eventually(lambda: "court/case" in cluster.wait("revocations", "disputed", "Erased", "Held")["message"])


def test_a_collection_follows_its_datastore_and_keeps_its_documents(cluster):
    holding(cluster, "sharded", "plumbus")
    qdrant, first = cluster.qdrant, cluster.site.collection()
    qdrant.snapshots[first] = ["nightly"]
    cluster.patch("datastores", "library", {"spec": {"sharding": {"shards": 6, "replicas": 2}}})
    eventually(lambda: first not in qdrant.created)
    second = cluster.site.collection()
    assert (qdrant.created[second].shard_number, qdrant.created[second].replication_factor) == (6, 2)
    assert qdrant.snapshots[first] == []
    assert cluster.site.finds("plumbus")

    qdrant.indexes[second].clear()
    cluster.patch("datastores", "library", {"spec": {"chunking": {"tokens": 200}}})  # sooner than the next inspection
    eventually(lambda: qdrant.indexes[second].keys() == {"source", "version", "tags"})
    assert cluster.site.finds("plumbus") and cluster.site.collection() == second


def test_erased_waits_for_a_silent_process_until_its_pod_has_ended(cluster):
    holding(cluster, "waited", "grommet")
    spec = cluster.site.pods[-1]["spec"]
    pod = cluster.create("pods", {"metadata": {"name": "frozen", "finalizers": ["test/kubelet"]}, "spec": spec})
    holder = leases.Holder("frozen", "engine", Processes("another container", ((1, 1),), pod["metadata"]["uid"]))
    cluster.site.run(leases.join, holder, 0, True)
    control = leases.Holder("control", "engine", Processes("another container", ((1, 1),), "no-such-pod"))
    cluster.apply(resource("Revocation", "waited", target={"source": "waited"}, immediate=True))
    cluster.delete("pods", "frozen")
    cluster.site.run(leases.join, control, 0, True)
    eventually(lambda: control not in [lease.holder for lease in cluster.site.run(leases.listed)])
    cluster.wait("revocations", "waited", "Erased", "Draining")
    cluster.patch("pods", "frozen", {"metadata": {"finalizers": None}})
    cluster.wait("revocations", "waited")


def test_the_master_key_is_rotated_through_its_secret(cluster):
    holding(cluster, "rotated", "snarf")
    site = cluster.site
    with pytest.raises(RescindError, match="no new key yet"):
        site.admin.post("keys", "master", "rotation")
    old, new = cluster.secret("rescind-master-key", "master.key"), "ab" * 32 + "\n"
    for keys in (old + new, new + old, new):
        cluster.patch("secrets", "rescind-master-key", {"stringData": {"master.key": keys}})
        site.settings.master_key_file.write_text(keys)  # as the kubelet would
        if keys == new + old:
            site.admin.post("keys", "master", "rotation")
    site.restart()
    assert site.finds("snarf")
    cluster.apply(resource("Revocation", "rotated", target={"source": "rotated"}, immediate=True))
    cluster.wait("revocations", "rotated")
