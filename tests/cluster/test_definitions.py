"""The CustomResourceDefinitions, as the API server reads them."""

import pytest
import yaml

from rescind.resources import KINDS, parse, shipped
from rescind_operator.cluster import crds
from tests.cluster.conftest import plural
from tests.conftest import BASICS
from tests.rig.api import resource, source
from tests.rig.cluster.control_plane import ROOT, Failed

DOCUMENT = "doc-0123456789ab"


def test_the_files_are_what_the_models_give():
    generated = {ROOT / path: text for path, text in crds.files().items()}
    assert {path: path.read_text() for path in generated} == generated, f"run `python -m {crds.__name__}`"
    assert set((ROOT / "crds").iterdir()) <= generated.keys()


def test_the_api_servers_defaults_are_the_models_own(namespace):
    examples = [one for path in (ROOT / "deploy/examples").iterdir() for one in yaml.safe_load_all(path.read_text())]
    for declared in [*examples, *BASICS, *(one.plain() for one in shipped()), resource("Tenant", "bare")]:
        body = {field: value for field, value in declared.items() if field != "status"}
        response = namespace.plane.http.post(
            namespace.path(plural(body)), json=body, params={"dryRun": "All", "fieldValidation": "Strict"}
        )
        stored = response.raise_for_status().json()
        assert stored["spec"] == parse(body).spec.plain()
        assert stored["status"]["observedGeneration"] == -1


def test_kubectl_explains_every_field_and_knows_the_short_names(namespace):
    def undescribed(schema, path):
        for name, field in schema.get("items", schema).get("properties", {}).items():
            yield from [f"{path}.{name}"] if not field.get("description") else []
            yield from undescribed(field, f"{path}.{name}")

    for name, kind in KINDS.items():
        spec = crds.definition(kind)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
        assert list(undescribed(spec, name)) == []
    assert "One person's identifiers" in namespace.kubectl("explain", "rev.spec.target.subject")
    namespace.apply(*BASICS)
    assert "LicenseRef-Contract" in namespace.kubectl("get", "src")
    assert len(namespace.kubectl("get", "rescind", "-o", "name").split()) == len(BASICS)


@pytest.mark.parametrize(
    "target",
    [
        {"subject": "jane@example.com"},
        {"subject": ["jane", "customer-17"], "tenant": "acme", "except": [{"document": DOCUMENT, "reason": "tax"}]},
        {"subjectDigest": "0" * 32},
        {"documents": [DOCUMENT]},
        {"tenant": "acme"},
        {"license": "MIT"},
        {"tier": "high-risk"},
    ],
)
def test_each_kind_of_target_is_taken_and_never_changes(namespace, target):
    namespace.apply(resource("Revocation", "it", target=target, receivedAt="2027-01-01"))
    namespace.apply(resource("Revocation", "it", target=target, receivedAt="2027-01-01", withdrawn=True))
    others = [{**target, "subject": "john"}] if "subject" in target else [{"source": "other"}]
    for other in others:
        with pytest.raises(Failed, match="target cannot change"):
            namespace.apply(resource("Revocation", "it", target=other, receivedAt="2027-01-01", withdrawn=True))


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ({}, "exactly one"),
        ({"source": "a", "tier": "b"}, "exactly one"),
        ({"source": "a", "subject": "b"}, "exactly one"),
        ({"source": "a", "tenant": "b"}, "exactly one"),
        ({"source": "a", "except": [{"document": DOCUMENT, "reason": "tax"}]}, "only a subject's"),
        ({"tenant": "acme", "subjects": ["jane"]}, "misspelled or has no value"),
        ({"tenant": "acme", "subject": None}, "misspelled or has no value"),
        ({"tenant": None, "subject": "jane"}, "misspelled or has no value"),
    ],
)
def test_a_doubtful_target_is_refused_even_without_strict_validation(namespace, target, cause):
    body = resource("Revocation", "it", target=target)
    response = namespace.plane.http.post(namespace.path("revocations"), json=body, params={"fieldValidation": "Ignore"})
    assert (response.status_code, cause in response.text) == (422, True), response.text


@pytest.mark.parametrize(
    ("first", "then", "cause"),
    [
        (source("s"), source("s", datastore="other"), "datastore cannot change"),
        (source("s"), source("s", tenant="acme"), "tenant cannot change"),
        (source("s", tenant="acme"), source("s"), "tenant cannot change"),
        (source("s", tenant="acme"), source("s", tenant="acme", readers=["globex"]), "private to it"),
        (source("s"), source("s", protected=True), "protected cannot change"),
        (source("s"), source("works", protected=True, readers=["acme"]), "read by no one"),
        (source("s"), source("s", licence="MIT"), 'unknown field "spec.licence"'),
        (source("s"), source("s" * 64), "63"),
        (source("s"), resource("Model", "m", base="b", replicas=3, autoscaling={"maxReplicas": 2}), "less than"),
        (source("s"), resource("Model", "m", base="b", engine={"arguments": {"enableLogRequests": True}}), "unknown"),
        *(
            (
                resource("Revocation", "r", target={"source": "s"}, **spec),
                resource("Revocation", "r", target={"source": "s"}),
                cause,
            )
            for spec, cause in [
                ({"withdrawn": True}, "for good"),
                ({"policy": "p"}, "policy cannot change"),
                ({"extensions": [{"by": "P1D", "reason": "busy"}]}, "cannot be removed"),
            ]
        ),
    ],
)
def test_kubectl_refuses_what_the_ledger_would(namespace, first, then, cause):
    namespace.apply(first)
    with pytest.raises(Failed, match=cause):
        namespace.apply(then)
