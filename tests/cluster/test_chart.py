"""The chart, as Helm renders it and the API server takes it."""

import tomllib
from importlib.metadata import version

import pytest
import yaml

from rescind_operator.cluster.installation import Installation
from tests.rig.api import eventually, resource
from tests.rig.cluster import kuberay
from tests.rig.cluster.control_plane import CHART, KUBERAY, ROOT, Failed

OWN_SECRETS = {"secrets": {"masterKey": "a", "adminKey": "b", "rayToken": "c", "huggingFace": "d"}}
VALUES = {
    "defaults": {},
    "kind": yaml.safe_load((ROOT / "deploy/values-kind.yaml").read_text()),
    "production": yaml.safe_load((ROOT / "deploy/values-production.yaml").read_text()),
    "all one's own": {
        **OWN_SECRETS,
        "images": {"prefix": "example/", "pullSecrets": ["pull"]},
        "postgres": {"passwordSecret": "e", "volume": {"storageClass": "fast"}},
        "qdrant": {"url": "http://elsewhere:6333"},
        "blobs": {"volume": {"existingClaim": "mine", "accessMode": "ReadWriteMany"}},
        "modelCache": {"enabled": False},
        "syncClaims": ["contracts"],
        "networkPolicy": {"clients": [{"podSelector": {}}]},
        "serviceAccount": {"annotations": {"role": "1"}},
        "env": [{"name": "NO", "value": "no"}],
        "nodeSelector": {"pool": "a"},
        "tolerations": [{"operator": "Exists"}],
    },
}


def render(namespace, values):
    return namespace.helm("template", "--api-versions=ray.io/v1/RayService", values=values)


def installation(objects):
    (config,) = (one for one in objects if one["kind"] == "ConfigMap")
    return Installation.model_validate(yaml.safe_load(config["data"]["installation.yaml"]))


@pytest.mark.parametrize("values", VALUES.values(), ids=VALUES)
def test_every_object_passes_strict_validation_and_every_pod_the_restricted_level(namespace, values, public):
    public(KUBERAY)
    text = render(namespace, {**values, "crds": {"install": False}})
    assert text == render(namespace, {**values, "crds": {"install": False}}), "nothing is random"
    objects = list(filter(None, yaml.safe_load_all(text)))
    assert "Secret" not in {one["kind"] for one in objects}
    spec = installation(objects).ray_service
    service = {"apiVersion": "ray.io/v1", "kind": "RayService", "metadata": {"name": "rescind"}, "spec": spec}
    assert "Warning" not in namespace.kubectl("create", "--validate=strict", "-f", "-", input=[*objects, service])

    eventually(lambda: "default" in namespace.kubectl("get", "serviceaccounts"))
    groups = [spec["rayClusterConfig"]["headGroupSpec"], *spec["rayClusterConfig"]["workerGroupSpecs"]]
    for number, group in enumerate(groups):
        pod = {"apiVersion": "v1", "kind": "Pod", **group["template"], "metadata": {"name": f"ray-{number}"}}
        assert "Warning" not in namespace.kubectl("create", "--validate=strict", "-f", "-", input=[pod])
    pod["spec"]["securityContext"] = {}
    with pytest.raises(Failed, match="violates PodSecurity"):
        namespace.kubectl("create", "-f", "-", input=[{**pod, "metadata": {"name": "control"}}])


def test_with_secrets_of_ones_own_the_operator_is_to_make_none(namespace):
    given = installation(filter(None, yaml.safe_load_all(render(namespace, VALUES["all one's own"]))))
    secrets = [given.master_key, given.admin_key, *given.environment.values()]
    assert [(secret.name, secret.create) for secret in secrets] == [("a", False), ("b", False), ("e", False)]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"gateway": {"replica": 2}}, "'replica' not allowed"),
        ({"ingress": {"enabled": True, "host": "example.com"}}, "tlsSecret is needed"),
        ({"engineGroups": VALUES["production"]["engineGroups"]}, "might have no GPU"),
    ],
)
def test_bad_values_are_refused_by_name(namespace, values, cause):
    with pytest.raises(Failed, match=cause):
        render(namespace, values)


def test_kuberay_sees_a_change_of_a_groups_counts(namespace):
    given = (render(namespace, {"gateway": {"replicas": count}}) for count in (1, 2))
    one, two = (installation(filter(None, yaml.safe_load_all(text))).ray_service["rayClusterConfig"] for text in given)
    assert kuberay.shape(one) != kuberay.shape(two)


def test_the_versions_agree():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["appVersion"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert chart["annotations"]["rayVersion"] == version("ray")


def test_the_operator_can_change_no_spec_delete_nothing_and_see_no_other_namespace(install):
    installed = install()

    def can(*what):
        try:
            return bool(
                installed.kubectl(
                    "auth", "can-i", *what, f"--as=system:serviceaccount:{installed.name}:rescind-operator"
                )
            )
        except Failed:
            return False

    assert can("patch", "revocations", "--subresource=status") and can("get", "secrets")
    forbidden = [("patch", "revocations"), ("delete", "secrets"), ("update", "secrets"), ("create", "pods")]
    assert [what for what in [*forbidden, ("get", "secrets", "--namespace=default")] if can(*what)] == []


def test_the_privacy_team_can_revoke_and_withdraw_and_nothing_else(namespace):
    def kubectl(*arguments, input=None):
        return namespace.kubectl("--as=someone", "--as-group=privacy-team", *arguments, input=input)

    namespace.kubectl("apply", "-f", ROOT / "deploy/privacy-team.yaml")
    kubectl("apply", "-f", "-", input=[resource("Revocation", "it", target={"subject": "jane"})])
    kubectl("patch", "revocation", "it", "--type=merge", "-p", '{"spec": {"withdrawn": true}}')
    assert namespace.get("revocations", "it")["spec"]["withdrawn"]
    forged = ("patch", "revocation", "it", "--subresource=status", "--type=merge", "-p", '{"status": {}}')
    for arguments in [("delete", "revocation", "it"), ("get", "secrets"), ("get", "revocationpolicies"), forged]:
        with pytest.raises(Failed, match="Forbidden"):
            kubectl(*arguments)
