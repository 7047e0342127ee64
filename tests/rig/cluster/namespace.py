"""One namespace at the restricted Pod Security level, as its administrator sees it."""

import base64
import itertools
import json

from rescind_cli.waiting import condition
from tests.rig.api import PATIENCE, eventually
from tests.rig.cluster.control_plane import CHART

NUMBERS = itertools.count()
RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
GROUPS = {
    **dict.fromkeys(("secrets", "configmaps", "pods", "services", "events", "persistentvolumeclaims"), "api/v1"),
    **dict.fromkeys(("deployments", "statefulsets"), "apis/apps/v1"),
    "rayservices": "apis/ray.io/v1",
}


class Namespace:
    def __init__(self, plane):
        self.plane, self.name = plane, f"test-{next(NUMBERS)}"
        body = {"metadata": {"name": self.name, "labels": RESTRICTED}}
        plane.http.post("/api/v1/namespaces", json=body).raise_for_status()

    def kubectl(self, *arguments, input=None):
        return self.plane.run("kubectl", "--namespace", self.name, *arguments, input=input)

    def helm(self, verb, *arguments, chart=CHART, values=None):
        given = () if verb == "uninstall" else (chart, "--values", "-")
        command = (verb, "rescind", *given, "--namespace", self.name, *arguments)
        return self.plane.run("helm", *command, input=json.dumps(values or {}))

    def path(self, plural, name=""):
        return f"/{GROUPS.get(plural, 'apis/rescind.dev/v1alpha1')}/namespaces/{self.name}/{plural}/{name}".rstrip("/")

    def apply(self, *resources):
        return self.kubectl("apply", "-f", "-", input=resources)

    def get(self, plural, name):
        response = self.plane.http.get(self.path(plural, name))
        return None if response.status_code == 404 else response.raise_for_status().json()

    def listed(self, plural):
        return self.plane.http.get(self.path(plural)).raise_for_status().json()["items"]

    def create(self, plural, body):
        response = self.plane.http.post(self.path(plural), json=body)
        assert response.is_success, response.text
        return response.json()

    def patch(self, plural, name, body):
        headers = {"Content-Type": "application/merge-patch+json"}
        response = self.plane.http.patch(self.path(plural, name), content=json.dumps(body), headers=headers)
        assert response.is_success, response.text
        return response.json()

    def delete(self, plural, name):
        self.plane.http.delete(self.path(plural, name)).raise_for_status()

    def secret(self, name, key):
        found = self.get("secrets", name)
        return found and base64.b64decode(found["data"][key]).decode()

    def wait(self, plural, name, type="Ready", reason=None, seconds=PATIENCE):
        """Returns the condition once it holds, or has that reason, for the present generation."""

        def look():
            found = self.get(plural, name)
            if found and found["status"]["observedGeneration"] == found["metadata"]["generation"]:
                seen[:] = [found["status"], one := condition(found, type)]
                return (one.get("reason") == reason if reason else one.get("status") == "True") and one

        seen = []
        try:
            return eventually(look, seconds)
        except AssertionError:
            raise AssertionError(f"{plural}/{name} never had {type} {reason or ''}: {seen[:1]}") from None
