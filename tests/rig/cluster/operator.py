"""The operator's process, as the chart's Deployment describes it, under the chart's own service account."""

from contextlib import contextmanager, suppress

import httpx
import psutil

from tests.rig.api import eventually
from tests.rig.cluster.control_plane import process
from tests.rig.postgres import free_port


class Operator:
    def __init__(self, started, port, probes, log):
        self.process, self._port, self._probes, self._log = psutil.Process(started.pid), port, probes, log
        self._started = started

    @property
    def log(self):
        return self._log.read_text()

    def probe(self, which="readinessProbe"):
        assert self._started.poll() is None, self.log
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{self._port}{self._probes[which]['httpGet']['path']}", verify=False)

    def says(self, words):
        try:
            return eventually(lambda: (answer := self.probe()) is not None and words in answer.text and answer)
        except AssertionError:
            raise AssertionError(f"the operator never said {words!r}:\n{self.log}") from None

    def ready(self):
        eventually(lambda: (answer := self.probe()) is not None and answer.is_success)
        return self

    def stop(self):
        self._started.terminate()
        return self._started.wait(30)


@contextmanager
def running(kubelet, api_port=None, adjust=lambda environment: environment):
    namespace, port = kubelet.namespace, free_port()
    pod = namespace.get("deployments", "rescind-operator")["spec"]["template"]
    token = namespace.kubectl("create", "token", pod["spec"]["serviceAccountName"], "--duration=2h").strip()
    environment = {**kubelet.environment(pod), "KUBECONFIG": str(namespace.plane.kubeconfig(token, api_port))}
    container = pod["spec"]["containers"][0]
    own_port = str(container["ports"][0]["containerPort"])
    command = [port if part == own_port else part for part in kubelet.command(pod, environment)]
    log = kubelet.folder / f"operator-{port}.log"
    with process(command, log, env=adjust(environment)) as started:
        yield Operator(started, port, container, log)
