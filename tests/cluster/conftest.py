from contextlib import ExitStack

import pytest

from tests.conftest import BASICS
from tests.rig.cluster import control_plane, release
from tests.rig.cluster.namespace import Namespace

PLURALS = {"RevocationPolicy": "revocationpolicies"}


def plural(resource):
    return PLURALS.get(resource["kind"], f"{resource['kind'].lower()}s")


@pytest.fixture(scope="package")
def plane():
    with control_plane.running() as running:
        running.install_kuberay()
        running.run("kubectl", "apply", "--server-side", "-f", control_plane.ROOT / "crds")
        running.wait_for_definitions()
        yield running


@pytest.fixture
def namespace(plane):
    return Namespace(plane)


@pytest.fixture
def install(plane, postgres_server, tmp_path):
    """Installs the chart in a new namespace. Nothing runs yet."""
    with ExitStack() as releases:
        yield lambda **values: releases.enter_context(release.installed(plane, postgres_server, tmp_path, **values))


def furnish(installed):
    installed.apply(*BASICS)
    for resource in BASICS:
        installed.wait(plural(resource), resource["metadata"]["name"])
    return installed


@pytest.fixture(scope="module")
def cluster(plane, postgres_server, tmp_path_factory):
    """One running installation, with two Tenants, two shared Sources and a Model, for all tests of a module."""
    engines = [{"name": "cpu", "gpus": 0, "minReplicas": 1, "maxReplicas": 3, "resources": {"requests": {"cpu": 1}}}]
    with release.installed(
        plane, postgres_server, tmp_path_factory.mktemp("pods"), leaseSeconds=3, engineGroups=engines
    ) as installed:
        yield furnish(installed.start())
