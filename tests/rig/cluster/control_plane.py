"""etcd, kube-apiserver and kube-controller-manager on loopback. `make test` installs them, with kubectl and Helm."""

import json
import os
import secrets
import ssl
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rescind import processes
from tests.rig import data
from tests.rig.api import eventually
from tests.rig.postgres import free_port

ROOT = Path(__file__).parents[3]
TOOLS = ROOT / ".tools/kubernetes/bin"
CHART = ROOT / "charts/rescind"
KUBERAY = "crds/ray.io_rayservices.yaml"
CONTROLLERS = "garbagecollector,namespace,serviceaccount,deployment,replicaset,statefulset,pvc-protection"

# For a clone without the public data. It takes any RayService, so the test of strict validation skips.
ANY_RAY_SERVICE = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rayservices.ray.io}
spec:
  group: ray.io
  scope: Namespaced
  names: {kind: RayService, plural: rayservices}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""


class Failed(Exception):
    pass


class ControlPlane:
    def __init__(self, folder, port, token):
        self.folder, self.port, self._authority = folder, port, folder / "certs/apiserver.crt"
        self.environment = {
            **os.environ,
            "PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}",
            "KUBECONFIG": str(self.kubeconfig(token)),
            **{name: str(folder / "cache") for name in ("KUBECACHEDIR", "HELM_CACHE_HOME", "HELM_CONFIG_HOME")},
        }
        self.http = httpx.Client(
            base_url=f"https://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=self._authority),
            trust_env=False,
            timeout=60,
        )

    def kubeconfig(self, token, port=None):
        server = {"server": f"https://127.0.0.1:{port or self.port}", "certificate-authority": str(self._authority)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path = self.folder / f"kubeconfig-{secrets.token_hex(4)}"
        path.touch(0o600)
        path.write_text(json.dumps(config))
        return path

    def run(self, tool, *arguments, input=None):
        """Returns what it printed, warnings last."""
        text = input if isinstance(input, str | None) else yaml.safe_dump_all(input)
        command = [TOOLS / tool, *map(str, arguments)]
        done = subprocess.run(command, input=text, env=self.environment, capture_output=True, text=True)
        if done.returncode:
            raise Failed(done.stderr)
        return done.stdout + done.stderr

    def install_kuberay(self):
        manifest = path.read_text() if (path := data.path(KUBERAY)) else ANY_RAY_SERVICE
        self.run("kubectl", "apply", "--server-side", "-f", "-", input=manifest)
        self.wait_for_definitions()

    def wait_for_definitions(self):
        def are_established():
            found = self.http.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").json()["items"]
            conditions = [one["status"].get("conditions") or () for one in found]
            return all(any((c["type"], c["status"]) == ("Established", "True") for c in some) for some in conditions)

        eventually(are_established)
        self.run("kubectl", "api-resources")  # an unknown short name does not make kubectl renew its cache


@contextmanager
def process(command, log, **options):
    with log.open("a") as output:
        options = {"stdout": output, "stderr": output, "preexec_fn": processes.end_with_parent, **options}
        with subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, **options) as started:
            try:
                yield started
            finally:
                started.kill()


@contextmanager
def running():
    assert (TOOLS / "kube-apiserver").exists(), "the Kubernetes control plane is not installed: run `make kubernetes`"
    with tempfile.TemporaryDirectory(prefix="kubernetes-") as name, ExitStack() as parts:
        folder, token = Path(name), secrets.token_hex(16)

        def start(tool, **flags):
            options = (f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items())
            return parts.enter_context(process([TOOLS / tool, *options], folder / f"{tool}.log"))

        etcd, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
        peers = {"listen_peer_urls": peer, "initial_advertise_peer_urls": peer, "initial_cluster": f"default={peer}"}
        start("etcd", data_dir=folder / "etcd", listen_client_urls=etcd, advertise_client_urls=etcd, **peers)
        (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        form = (
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        (folder / "accounts.key").write_bytes(ec.generate_private_key(ec.SECP256R1()).private_bytes(*form))
        server = start(
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=port,
            cert_dir=folder / "certs",
            endpoint_reconciler_type="none",
            service_cluster_ip_range="10.96.0.0/16",
            token_auth_file=folder / "tokens",
            authorization_mode="RBAC",
            service_account_issuer="test",
            service_account_key_file=folder / "accounts.key",
            service_account_signing_key_file=folder / "accounts.key",
            watch_cache="false",  # it needs a newer etcd than conda-forge has
        )

        def ready():
            assert server.poll() is None, (folder / "kube-apiserver.log").read_text()[-2000:]
            with suppress(OSError, httpx.TransportError):
                plane = ControlPlane(folder, port, token)
                return plane.http.get("/readyz").is_success and plane

        plane = eventually(ready)
        kubeconfig = plane.environment["KUBECONFIG"]
        start(
            "kube-controller-manager",
            kubeconfig=kubeconfig,
            controllers=CONTROLLERS,
            leader_elect="false",
            secure_port=0,
        )
        yield plane
