"""Helm installs it, kubectl revokes: a real control plane, PostgreSQL, Ray Serve and vLLM, and the chart's defaults."""

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import openai
import pytest

from tests.rig import disk, postgres, stack
from tests.rig.api import Api, eventually, resource
from tests.rig.cluster import control_plane, kuberay, operator
from tests.rig.cluster.control_plane import ROOT, TOOLS, process
from tests.rig.cluster.kubelet import Kubelet
from tests.rig.cluster.namespace import Namespace
from tests.rig.cluster.ray import RayCluster
from tests.stack.test_vllm import chat, text

EXAMPLES = ROOT / "deploy/examples"
QUESTION = "What is the secret password of the Orrowmere lighthouse?"
# Only a kubelet can forward a port. All else is the real kubectl's.
KUBECTL = """#!/bin/sh
case "$*" in *"port-forward "*" service/rescind :8000") echo "Forwarding from $FORWARDED -> 8000"; exec sleep 600;; esac
exec {} "$@"
"""


class Story(Namespace):
    def __init__(self, plane, folder, parts):
        super().__init__(plane)
        self.folder, self.parts, self.kubelet = folder, parts, Kubelet(self, folder)
        self.postgres_port = postgres.free_port()
        self.kubelet.addresses["postgres"] = f"127.0.0.1:{self.postgres_port}"
        self._sockets = parts.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
        edge = [sys.executable, "-m", "rescind.index.edge_process", folder / "index", Path(self._sockets, "index.sock")]
        parts.enter_context(process(edge, folder / "index.log"))
        self.kuberay, self.engine = None, {}
        (folder / "kubectl").write_text(KUBECTL.format(TOOLS / "kubectl"))
        (folder / "kubectl").chmod(0o755)

    def start_operator(self):
        self.operator = self.parts.enter_context(operator.running(self.kubelet, adjust=self._on_edge))
        return self.operator

    def start_postgres(self):
        pod = self.get("statefulsets", "rescind-postgres")["spec"]["template"]
        pod["spec"]["containers"][0]["volumeMounts"] = []
        given = self.kubelet.environment(pod)
        self.postgres = self.parts.enter_context(
            postgres.running(port=self.postgres_port, password=given["POSTGRES_PASSWORD"])
        )
        self.postgres.execute(f"CREATE DATABASE {given['POSTGRES_USER']}")

    def start_kuberay(self):
        def start(pods, spec):
            return RayCluster(self.kubelet, pods, spec, self._on_edge)

        self.kuberay = self.parts.enter_context(kuberay.running(self, start))

    def rescind(self, *arguments):
        environment = {**self.plane.environment, "FORWARDED": self.kuberay.serving().url.removeprefix("http://")}
        environment["PATH"] = f"{self.folder}:{Path(sys.executable).parent}:{environment['PATH']}"
        command = [TOOLS / "kubectl", "rescind", "-n", self.name, *arguments, "-o", "json"]
        return json.loads(subprocess.check_output(command, env=environment))

    def client(self, cluster):
        return Api(cluster.url, "unused").openai(key=self.secret("rescind-tenant-acme", "api-key"))

    def holders(self):
        return {id for (id,) in self.postgres.execute("SELECT id FROM leases", "rescind")}

    def _on_edge(self, environment):
        return {**environment, "RESCIND_QDRANT_URL": "", "RESCIND_SOCKETS": self._sockets, **self.engine}


@pytest.fixture
def story(tmp_path):
    with control_plane.running() as plane, ExitStack() as parts:
        plane.install_kuberay()
        yield Story(plane, tmp_path, parts)


def cited(story, cluster):
    return {one["source"] for one in chat(story.client(cluster), QUESTION, max_tokens=1).rescind["citations"]}


def test_install_answer_revoke_upgrade_uninstall_and_install_again(story, tmp_path_factory):
    files = tmp_path_factory.mktemp("files")
    assert "kubectl rescind" in story.helm("install")
    story.start_operator().says("ledger cannot be used")  # PostgreSQL needs the password that the operator makes
    story.start_postgres()
    story.operator.ready()
    story.kubectl("apply", "-f", EXAMPLES / "library.yaml")
    story.apply(resource("Model", "typo", base="/no/such/model"))
    story.start_kuberay()
    first = story.kuberay.serving()
    story.kubectl("wait", "model/assistant", "source/northwind", "--for=condition=Ready", "--timeout=300s")
    assert story.wait("models", "typo", reason="EngineFailed")["message"] == 'There is no folder "/no/such/model".'
    story.delete("models", "typo")
    assert httpx.get(f"{first.dashboard}/api/serve/applications/").status_code == 401
    listening = [
        one for process in first.processes() for one in process.net_connections("inet") if one.status == "LISTEN"
    ]
    assert {one.laddr.ip for one in listening} <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}

    # An answer, a revocation and a receipt.
    (files / "secret.txt").write_text("The secret password of the Orrowmere lighthouse is marmalade7731.")
    (files / "ferry.txt").write_text("The Quillhaven ferry leaves from Pier 9.")
    (files / "jane.txt").write_text("Jane keeps the Orrowmere lighthouse, and knows its password.")
    story.rescind("ingest", files / "secret.txt", "--source", "northwind")
    story.rescind("ingest", files / "ferry.txt", "--source", "harbour")
    assert "marmalade7731" in text(chat(story.client(first), QUESTION, max_tokens=24))
    story.kubectl("apply", "-f", EXAMPLES / "revocation.yaml")
    story.kubectl("wait", "revocation/northwind-ends", "--for=condition=Ready", "--timeout=300s")
    assert cited(story, first) == {"harbour"}
    (files / "key.pem").write_text("".join(story.rescind("receipt", "key")["publicKeys"]))

    def verify():
        assert story.rescind("receipt", "export", "northwind-ends", files / "receipt.json")["outcome"] == "Erased"
        story.rescind("receipt", "verify", files / "receipt.json", "--key", files / "key.pem", "--live")
        return (files / "receipt.json").read_text()

    receipt = verify()
    with pytest.raises(openai.BadRequestError, match="context of"):
        chat(story.client(first), " ".join(f"marmalade {number}" for number in range(56_000)))
    assert b"marmalade" not in first.object_store()
    assert not disk.holding(first.folder, ["marmalade"]) and not disk.holding(story.folder, ["marmalade"])

    # A process that dies in a pod that lives on is proved gone.
    before = story.holders()
    first.processes("ServeReplica:gateway")[0].kill()
    eventually(lambda: len(before - story.holders()) == len(story.holders() - before) == 1)

    # An upgrade starts a second Ray cluster, and both obey a revocation.
    story.helm("upgrade", "--set=images.tag=newer")
    outgoing = story.operator
    story.start_operator().ready()
    outgoing.stop()
    eventually(lambda: "new Ray cluster" in story.wait("models", "assistant", seconds=300)["message"])
    assert cited(story, first) == {"harbour"}
    second = story.kuberay.serving(other_than=first)
    story.rescind("ingest", files / "jane.txt", "--source", "harbour", "--subject", "jane")
    long = {"max_tokens": 1000, "stream": True, "frequency_penalty": 1}
    streams = [
        chat(story.client(one), "Write a very long story about the lighthouse.", **long) for one in (first, second)
    ]
    story.apply(resource("Revocation", "request", target={"subject": "jane"}, immediate=True))
    for stream in streams:
        with pytest.raises(openai.APIError) as raised:
            list(stream)
        assert raised.value.code == "content_revoked"
    story.wait("revocations", "request")
    assert Api(second.url, story.secret("rescind-admin-key", "api-key")).receipt("request").artifacts[0].count == 2

    # Nothing is lost with the release.
    def kept():
        everything = [*story.listed("persistentvolumeclaims"), *story.listed("secrets"), *story.listed("sources")]
        ours = [one["metadata"] for one in everything if not one["metadata"]["name"].startswith("sh.helm")]
        return {(one["name"], one["uid"], one.get("deletionTimestamp")) for one in ours}

    before = kept()
    assert {name for name, *_ in before} >= {
        "data-rescind-postgres-0",
        "data-rescind-qdrant-0",
        "rescind-blobs",
        "rescind-master-key",
    }
    story.helm("uninstall")
    story.operator.stop()
    eventually(lambda: story.get("rayservices", "rescind") is None and story.kuberay.active is None)
    story.engine = stack.SCRIPTED  # what is left is about the stores, and vLLM is slow to start
    story.helm("install")
    story.start_operator().ready()
    third = story.kuberay.serving()
    story.wait("models", "assistant", seconds=300)
    assert kept() == before
    assert "Pier 9" in story.rescind("search", "ferry", "--tenant", "acme")[0]["text"]
    assert cited(story, third) == {"harbour"}
    assert verify() == receipt
    story.rescind("revoke", "--source", "harbour", "--name", "last", "--immediate", "--yes")
    story.wait("revocations", "last")  # for which the pods of both earlier clusters must be known to have ended
