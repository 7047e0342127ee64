"""Applying, converging and deleting."""

import random

import pytest

from rescind.applications import Capacity
from rescind.errors import RescindError
from rescind.resources import parse
from rescind_cli.waiting import condition
from rescind_operator.serve_config import applications
from tests.conftest import BASICS
from tests.rig.api import eventually, resource, source


def unready(site, kind, name, reason):
    eventually(lambda: site.reason(kind, name) == reason)
    return condition(site.get(kind, name), "Ready")["message"]


@pytest.mark.parametrize("seed", range(2))
def test_resources_converge_in_any_order(new_site, seed):
    site = new_site().start()
    for one in random.Random(seed).sample(BASICS, len(BASICS)):
        site.apply(one)
    for one in BASICS:
        ready = site.wait(one["kind"], one["metadata"]["name"])
        assert ready["status"]["observedGeneration"] == ready["metadata"]["generation"] == 1
    assert site.apply(*BASICS) == ["unchanged"] * len(BASICS)


def test_the_status_names_what_is_missing_or_forbidden(site):
    site.apply(
        source("stray", datastore="archive"),
        source("private", tenant="initech"),
        resource("Model", "risky", base="scripted", trainedOn=["high-risk"]),
        resource("Datastore", "broken", embedding={"model": "/no/such/model"}),
        resource("LicenseTier", "nowhere", licenses=["LicenseRef-Nowhere"], allows=[]),
        source("banned", "LicenseRef-Nowhere"),
    )
    assert '"archive"' in unready(site, "source", "stray", "DatastoreMissing")
    assert '"initech"' in unready(site, "source", "private", "TenantMissing")
    assert "may not be in weights" in unready(site, "model", "risky", "TierForbids")
    assert "/no/such/model" in unready(site, "datastore", "broken", "EmbeddingFailed")
    assert "engine-risky" not in site.engines.running
    with pytest.raises(RescindError, match="may not enter a datastore"):
        site.ingest("banned", {"a.txt": "Text."})
    site.apply(resource("Datastore", "broken"))
    site.wait("datastore", "broken")


def test_a_source_shows_its_tier_and_what_it_holds(site):
    site.ingest("open", {"a.txt": "One.", "b.txt": "Two. " * 200})
    status = eventually(lambda: (status := site.get("source", "open")["status"]).get("documents") and status)
    assert (status["tier"], status["documents"], status["chunks"]) == ("public-domain", 2, 3)


@pytest.mark.parametrize(("kind", "name"), [("Source", "northwind"), ("Datastore", "library")])
def test_deleting_a_resource_stops_serving_and_destroys_nothing(site, kind, name):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    before = site.search("zorblat")
    site.admin.delete("resources", kind, name)
    assert site.search("zorblat") == []
    site.restart()
    site.apply(*BASICS)
    assert site.search("zorblat") == before


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_bad_manifest_names_its_fault_and_changes_nothing(site):
    faults = {
        'Source "x": spec.license: Field required': resource("Source", "x", datastore="library"),
        "spec.reader: unknown field": resource("Datastore", "x", reader=["acme"]),
        "lower-case letters": resource("Tenant", "Acme Corp"),
        'no kind "Sauce"': resource("Sauce", "x"),
        "apiVersion must be": {**resource("Tenant", "x"), "apiVersion": "v1"},
        "must be a mapping": "text",
        "ISO 8601 duration": resource("RevocationPolicy", "x", deadline="30 days"),
        "exactly one of": resource("Revocation", "x", target={"source": "a", "tier": "b"}),
        "cannot be blank": resource("Revocation", "x", target={"subject": " ", "tenant": "acme"}),
        "has no value": resource("Revocation", "x", target={"subject": None, "tenant": "acme"}),
        "cannot hold its subject": resource("Revocation", "forget-c17", target={"subject": "C17"}),
        'no RevocationPolicy "p"': resource("Revocation", "x", target={"source": "open"}, policy="p"),
        "is in the future": resource("Revocation", "x", target={"source": "open"}, receivedAt="2999-01-01"),
        "spec.tenant cannot change": source("open", tenant="acme"),
        "Remove spec.readers or spec.tenant": source("x", tenant="acme", readers=["globex"]),
        "not a Revocation": source("x", supersedes=["never"]),
        "metadata.spec: unknown field": {**resource("Tenant", "x"), "metadata": {"name": "x", "spec": {}}},
        "spec.reason": resource("Revocation", "x", target={"subject": "c17"}, reason="c17 " * 500),
        "declared twice": resource("Tenant", "fine"),
    }
    for message, bad in faults.items():
        with pytest.raises(RescindError, match=message):
            site.apply(resource("Tenant", "fine"), bad)
    assert len(site.admin.get("resources", "tenants")["items"]) == 2
    assert site.admin.get("resources", "revocations")["items"] == []


def test_only_start_up_settings_reach_the_serve_config():
    def config(**spec):
        return applications([parse(resource("Model", "m", **{"base": "a/b", **spec}))], Capacity())

    assert config() == config(datastores=["other"], retrieval={"passages": 2}, maxTokens=5)
    assert config() != config(base="c/d")
    assert [(app.name, app.route_prefix) for app in config()] == [
        ("gateway", "/"),
        ("worker", None),
        ("engine-m", None),
    ]


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_model_with_no_gpu_left_says_so_and_starts_when_one_is_free(site):
    site.engines.capacity = Capacity(nodes=(1,))
    site.apply(resource("Model", "another", base="scripted"))
    assert "room for 0 of its 1" in unready(site, "model", "another", "NoFreeGPU")
    site.admin.delete("resources", "model", "assistant")
    site.wait("model", "another")
