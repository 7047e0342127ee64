"""The chart, installed, with the real operator, and the gateway, worker and scripted engines in this process."""

import os
from contextlib import ExitStack, contextmanager
from unittest import mock

from ray.serve.schema import ServeDeploySchema

from rescind.applications import Application
from rescind.platform import Platform
from rescind.settings import Settings
from tests.rig.cluster import kuberay, operator, qdrant
from tests.rig.cluster.control_plane import CHART
from tests.rig.cluster.kubelet import Kubelet
from tests.rig.cluster.namespace import Namespace
from tests.rig.site import Site

BROKEN = "cannot-start"
"""A base whose engine fails."""


class Pods(Site):
    """Stands where a Ray cluster would."""

    def __init__(self, kubelet, pods):
        environment = kubelet.environment(pods[-1])
        with mock.patch.dict(os.environ, {**environment, "RESCIND_HOME": environment["HOME"]}):
            super().__init__(Settings.from_environment())
        self._submitted, self._broken = [], (BROKEN, environment.get("BROKEN_TOO", BROKEN))
        self.start()

    def submit(self, config):
        ServeDeploySchema.model_validate(config)
        self._submitted = [Application(**application) for application in config["applications"]]
        self.call(self.engines.apply([one for one in self._submitted if one.args.get("base") not in self._broken]))

    def applications(self):
        running = {"status": "RUNNING", "deployments": {"any": {"status": "HEALTHY"}}}
        failed = {"status": "DEPLOY_FAILED", "deployments": {}, "message": "Traceback:\nValueError: Out of memory."}
        return {one.name: failed if one.args.get("base") in self._broken else running for one in self._submitted}

    async def _connect(self, ledger, parts, without_journal):
        platform = await Platform.connect(self.settings, ledger)
        parts.push_async_callback(platform.index.aclose)
        return platform

    async def _operate(self, parts):
        pass


class Release(Namespace):
    def __init__(self, plane, postgres, folder, parts, chart, values):
        super().__init__(plane)
        self._parts, self.postgres, self.database = parts, postgres, postgres.new_database()
        self.kubelet, self.qdrant = Kubelet(self, folder), parts.enter_context(qdrant.running())
        self.kubelet.addresses["qdrant"] = self.qdrant.address
        self.qdrant.key = "the-key-of-the-stand-in"
        for name, data in {
            "ledger": {"url": postgres.url(self.database)},
            "qdrant": {"api-key": self.qdrant.key},
        }.items():
            self.create("secrets", {"metadata": {"name": name}, "stringData": data})
        own = {"postgres": {"urlSecret": "ledger"}, "qdrant": {"apiKeySecret": "qdrant"}, "crds": {"install": False}}
        self.values = {**own, **values}
        self.helm("install", chart=chart, values=self.values)

    def start_operator(self, **options):
        self.operator = self._parts.enter_context(operator.running(self.kubelet, **options))
        return self.operator

    def start_kuberay(self):
        self.kuberay = self._parts.enter_context(kuberay.running(self, lambda pods, _: Pods(self.kubelet, pods)))
        return self.kuberay.serving()

    def start(self, **options):
        self.start_operator(**options).ready()
        self.start_kuberay()
        return self

    @property
    def site(self):
        return self.kuberay.serving()


@contextmanager
def installed(plane, postgres, folder, chart=CHART, **values):
    with ExitStack() as parts:
        yield Release(plane, postgres, folder, parts, chart, values)
