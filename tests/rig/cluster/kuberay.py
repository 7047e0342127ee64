"""Plays KubeRay's controller, as its source reads at 1.7: what it submits, when it switches, and what it reports."""

import copy
import json
import threading
from contextlib import contextmanager, suppress

import yaml

from rescind.errors import Unavailable
from tests.rig.api import eventually


class KubeRay:
    """`start_cluster(pods, spec)` gives something with `submit(config)`, `applications()` and `stop()`."""

    def __init__(self, namespace, start_cluster):
        self.active = self.pending = None
        self.is_running, self.look_seconds = True, 0.5
        self.retired = []
        """Clusters that were switched from. KubeRay leaves each running for a minute."""
        self._namespace, self._start_cluster = namespace, start_cluster
        self._ending, self._error = threading.Event(), None
        self._thread = threading.Thread(target=self._run, daemon=True)

    def serving(self, other_than=None):
        def look():
            assert not self._error, repr(self._error)
            return self.active is not other_than and self.active

        return eventually(look, 600)

    def remove(self, cluster):
        cluster.stop()
        for pod in cluster.pods:
            self._namespace.plane.http.delete(self._namespace.path("pods", pod["metadata"]["name"]))

    def _run(self):
        try:
            while not self._ending.wait(self.look_seconds):
                with suppress(Unavailable):  # a pod that fails to start is started again
                    if self.is_running:
                        self._reconcile()
        except Exception as error:
            self._error = error
        finally:
            self._remove_all()  # here, as processes end with the thread that started them

    def _remove_all(self):
        for cluster in filter(None, (self.active, self.pending, *self.retired)):
            self.remove(cluster)
        self.active, self.pending, self.retired = None, None, []

    def _reconcile(self):
        service = self._namespace.get("rayservices", "rescind")
        if service is None:
            return self._remove_all()
        spec, cluster = service["spec"], self.pending or self.active
        if cluster is None or cluster.shape != shape(spec["rayClusterConfig"]):
            if self.pending:
                self.remove(self.pending)
            pods = self._create_pods(spec["rayClusterConfig"])
            cluster = self.pending = self._start_cluster(pods, spec["rayClusterConfig"])
            cluster.pods, cluster.shape, cluster.config = pods, shape(spec["rayClusterConfig"]), None
            cluster.name = pods[0]["metadata"]["name"]
        cluster.reported = cluster.applications()
        if cluster.config != spec["serveConfigV2"]:
            cluster.config = spec["serveConfigV2"]
            cluster.submit(yaml.safe_load(cluster.config))
        if self.pending and {one["status"] for one in cluster.reported.values()} == {"RUNNING"}:
            self.retired += filter(None, [self.active])
            self.active, self.pending = cluster, None
        status = {"observedGeneration": service["metadata"]["generation"]}
        for which, one in {"active": self.active, "pending": self.pending}.items():
            seen = _statuses(one.reported) if one is cluster else {}  # it looks at the newer one alone
            status[f"{which}ServiceStatus"] = {"rayClusterName": one.name, "applicationStatuses": seen} if one else {}
        if any(service.get("status", {}).get(field) != value for field, value in status.items()):
            path = self._namespace.path("rayservices", "rescind/status")
            written = self._namespace.plane.http.put(path, json={**service, "status": status})
            assert written.status_code in (200, 404, 409), written.text

    def _create_pods(self, spec):
        """Real objects, which pass Pod Security and have UIDs. They stay Pending."""
        pods = []
        for group in (spec["headGroupSpec"], *spec["workerGroupSpecs"]):
            metadata = {**group["template"]["metadata"], "generateName": "rescind-"}
            pods.append(self._namespace.create("pods", {"metadata": metadata, "spec": group["template"]["spec"]}))
        return pods


def shape(spec):
    """What it hashes, to tell whether a new cluster is needed."""
    spec = copy.deepcopy(spec)
    for group in spec["workerGroupSpecs"]:
        for count in ("replicas", "minReplicas", "maxReplicas"):
            del group[count]
        group["template"]["spec"].pop("tolerations", None)
    return json.dumps(spec, sort_keys=True)


def _statuses(applications):
    def brief(one):
        return {"status": one["status"], **({"message": one["message"]} if one.get("message") else {})}

    return {
        name: {**brief(one), "serveDeploymentStatuses": {part: brief(its) for part, its in one["deployments"].items()}}
        for name, one in applications.items()
    }


@contextmanager
def running(namespace, start_cluster):
    kuberay = KubeRay(namespace, start_cluster)
    kuberay._thread.start()
    try:
        yield kuberay
    finally:
        kuberay._ending.set()
        kuberay._thread.join()
    assert not kuberay._error, repr(kuberay._error)
