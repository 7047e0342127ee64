"""An operator that is cut off, doubled, killed, upgraded and uninstalled."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from rescind_cli.waiting import holds
from tests.cluster.conftest import furnish
from tests.cluster.test_operator import configured, holding
from tests.conftest import BASICS
from tests.rig.api import eventually, resource, source
from tests.rig.cluster import control_plane, release
from tests.rig.cluster.control_plane import CHART, Failed
from tests.rig.cluster.namespace import Namespace
from tests.rig.wire import Wire
from tests.stack.test_vllm import chat


def revocation(name, **spec):
    return resource("Revocation", name, target={"source": name}, **spec)


def test_frozen_connections_hide_neither_a_revocation_nor_the_hold_before_it(install, plane):
    wire = Wire(plane.port)
    cluster = furnish(install().start(api_port=wire.port))
    holding(cluster, "unseen", "zorblat")
    holding(cluster, "held", "quixel")
    wire.freeze()
    cluster.apply(revocation("unseen"))
    cluster.wait("revocations", "unseen", "Blocked", seconds=60)  # kopf alone would take 70

    wire.freeze()
    cluster.patch(
        "revocationpolicies", "default", {"spec": {"holds": [{"name": "case", "target": {"source": "held"}}]}}
    )
    cluster.site.revoke("held", until="Blocked", source="held")
    cluster.wait("revocations", "held", "Erased", "Held")


def test_two_operators_of_which_one_is_killed_give_one_receipt_each(install):
    cluster = install()
    first, second = cluster.start_operator(), cluster.start_operator()
    first.ready(), second.ready(), cluster.start_kuberay()
    furnish(cluster)
    names = [f"s{number}" for number in range(12)]
    cluster.apply(*map(source, names))
    for name in names:
        cluster.create("revocations", revocation(name, immediate=True))
    cluster.wait("revocations", names[3], "Blocked")
    first.process.kill()
    for name in names:
        cluster.wait("revocations", name)
        assert cluster.site.receipt(name).outcome == "Erased"
    assert cluster.site.admin.get("log")["checkpoint"].splitlines()[1] == str(len(names))
    assert "Traceback" not in second.log


def test_what_happened_while_no_operator_ran_is_caught_up_with(install):
    cluster = furnish(install().start())
    for name, word in {"pruned": "zorblat", "replaced": "quixel", "revoked": "vextor"}.items():
        holding(cluster, name, word)
    assert cluster.operator.stop() == 0
    cluster.kubectl("delete", "source/pruned", "source/replaced", "tier/owned")
    cluster.apply(source("replaced", readers=["globex"]), revocation("revoked"))
    cluster.start_operator().ready()
    cluster.wait("revocations", "revoked", "Blocked")
    assert not any(map(cluster.site.finds, ["zorblat", "quixel", "vextor"]))
    assert cluster.site.finds("quixel", "globex")
    assert cluster.get("licensetiers", "owned") is None


def test_an_existing_ledger_never_gets_a_new_master_key(install):
    cluster = install()
    cluster.start_operator().ready().stop()
    key = cluster.secret("rescind-master-key", "master.key")
    cluster.delete("secrets", "rescind-master-key")
    operator = cluster.start_operator()
    assert operator.says('no Secret "rescind-master-key"').status_code == 503
    assert operator.probe("livenessProbe").is_success
    eventually(lambda: "master key" in cluster.kubectl("events", "--for", "configmap/rescind"))
    assert cluster.get("secrets", "rescind-master-key") is None

    cluster.create("secrets", {"metadata": {"name": "rescind-master-key"}, "stringData": {"master.key": "0" * 64}})
    operator.says("not this ledger's")
    cluster.patch("secrets", "rescind-master-key", {"stringData": {"master.key": key}})
    operator.ready()


def test_a_lost_journal_stops_the_operator_until_that_is_put_on_record(install):
    cluster = furnish(install().start())
    cluster.apply(revocation("northwind"))
    cluster.wait("revocations", "northwind", "Blocked")
    cluster.operator.stop()
    shutil.rmtree(Path(cluster.site.settings.blobs, "journal"))
    operator = cluster.start_operator()
    operator.says("--without-journal")
    subprocess.run(["rescind", "operator", "--without-journal"], env=operator.process.environ(), check=True)
    operator.ready()


def test_an_upgrade_that_breaks_a_model_leaves_the_old_cluster_serving(install):
    cluster = furnish(install().start())
    old = cluster.site
    cluster.helm("upgrade", values={**cluster.values, "env": [{"name": "BROKEN_TOO", "value": "scripted"}]})
    outgoing = cluster.operator
    cluster.start_operator().ready()
    eventually(lambda: "new Ray cluster: Out of memory" in cluster.wait("models", "assistant")["message"])
    assert "BROKEN_TOO" in json.dumps(cluster.get("rayservices", "rescind")), "the outgoing operator does not undo it"
    assert outgoing.probe().is_success and cluster.site is old
    assert chat(old.openai(), "Hello.", max_tokens=1).choices


def test_nothing_holds_up_a_namespace_that_is_deleted_in_any_state(install, plane):
    cluster = install()
    cluster.start_operator().ready()
    cluster.apply(*BASICS, revocation("northwind", immediate=True), source("orphan", datastore="none"))
    cluster.wait("sources", "orphan", reason="DatastoreMissing")
    cluster.kubectl("delete", "datastore/library", "source/orphan", "model/assistant", "--timeout=60s")
    cluster.helm("uninstall")
    cluster.operator.stop()
    plane.run("kubectl", "delete", "namespace", cluster.name, "--timeout=120s")
    assert plane.http.get(f"/api/v1/namespaces/{cluster.name}").status_code == 404


def test_gpu_groups_become_capacity_and_a_models_settings_its_engines(install):
    production = yaml.safe_load((control_plane.ROOT / "deploy/values-production.yaml").read_text())
    cluster = install(engineGroups=production["engineGroups"], nodeSelector={"gpu": "yes"}).start()
    cluster.kubectl("apply", "-f", control_plane.ROOT / "deploy/examples/gpu-model.yaml")
    engine = eventually(lambda: configured(cluster).get("engine-large"))
    assert (engine["args"]["gpus"], engine["args"]["engine"]["quantization"]) == (2, "fp8")
    cluster.apply(
        resource("Model", "wide", base="a/b", engine={"tensorParallel": 4}),
        resource("Model", "many", base="a/b", replicas=5),
    )
    cluster.wait("models", "wide", reason="TooFewGPUs")
    assert "room for 4 of its 5" in cluster.wait("models", "many", reason="NoFreeGPU")["message"]
    assert configured(cluster).keys() == {"gateway", "worker", "engine-large"}


@pytest.fixture(scope="module")
def bare():
    """A cluster without any definitions."""
    with control_plane.running() as plane:
        yield plane


def test_without_kuberay_helm_says_what_to_install(bare):
    with pytest.raises(Failed, match="Install KubeRay's operator"):
        Namespace(bare).helm("install")


AS_FIRST_MADE = """
DROP TABLE mirrors, synced, syncs, adapters, runs, parts, lineage, declared_lineage, derivations, fingerprints, tallies;
DROP TABLE token_stores, keyed, projections, supplies;
DROP TABLE exports, exported, remnants, audits, trials, disclosures, findings, finding_terms;
ALTER TABLE versions DROP container, DROP license, DROP size;
ALTER TABLE api_keys DROP terms;
UPDATE alembic_version SET version_num = '0001'
"""


def test_an_upgrade_migrates_definitions_and_ledger_with_a_revocation_in_flight(bare, postgres_server, tmp_path):
    older = shutil.copytree(CHART, tmp_path / "older")
    definitions = list(yaml.safe_load_all((older / "files/crds.yaml").read_text()))
    (schema,) = (
        one["spec"]["versions"][0]["schema"] for one in definitions if one["spec"]["names"]["kind"] == "Datastore"
    )
    del schema["openAPIV3Schema"]["properties"]["spec"]["properties"]["sharding"]
    (older / "files/crds.yaml").write_text(yaml.safe_dump_all(definitions))
    bare.install_kuberay()

    with release.installed(bare, postgres_server, tmp_path, older, crds={"install": True}) as cluster:
        bare.wait_for_definitions()
        holding(furnish(cluster.start()), "in-flight", "zorblat")
        cluster.apply(revocation("in-flight"))
        cluster.wait("revocations", "in-flight", "Erased", "Grace")
        sharded = resource("Datastore", "sharded", sharding={"shards": 2})
        with pytest.raises(Failed, match="unknown field"):
            cluster.apply(sharded)

        old, old_operator = cluster.site, cluster.operator
        cluster.helm("upgrade", values={**cluster.values, "images": {"tag": "newer"}})
        old_operator.stop()
        postgres_server.execute(AS_FIRST_MADE, cluster.database)
        assert "newer" not in json.dumps(cluster.get("rayservices", "rescind")), "not before the migration"
        cluster.start_operator().ready()
        new = cluster.kuberay.serving(other_than=old)
        assert holds(cluster.get("revocations", "in-flight"), "Blocked")
        assert not old.finds("zorblat") and not new.finds("zorblat")
        cluster.patch("revocations", "in-flight", {"spec": {"immediate": True}})
        cluster.wait("revocations", "in-flight")
        assert new.receipt("in-flight").outcome == "Erased"
        cluster.apply(sharded)
        cluster.wait("datastores", "sharded")
