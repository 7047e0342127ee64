import gc
import json
import os
import zlib
from collections import defaultdict
from contextlib import ExitStack

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from rescind.settings import NO_TELEMETRY, Settings

# Threads that spin would starve the tests beside them, and those would starve Ray's workers, which yield by default.
os.environ.update(NO_TELEMETRY, OMP_WAIT_POLICY="PASSIVE", OPENBLAS_NUM_THREADS="1", RAY_worker_niceness="0")

from rescind_cli.main import main
from tests.rig import adapters, data, postgres
from tests.rig.api import resource, source
from tests.rig.site import Site

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

BASICS = [
    resource("Tenant", "acme"),
    resource("Tenant", "globex"),
    resource("Datastore", "library", readers=["acme", "globex"]),
    source("northwind"),
    source("open", "CC0-1.0"),
    resource("Model", "assistant", base="scripted", datastores=["library"], maxTokens=100_000),
]


DATABASES = ["sqlite", "postgres"]
ON_BOTH = ("test_ledger.py", "test_residue.py", "test_restores.py")


def pytest_addoption(parser):
    parser.addoption("--both-databases", action="store_true", help="run each scenario on SQLite and on PostgreSQL")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that share large servers run in order in one process, so that no two engines start at once."""
    if not config.getoption("--both-databases"):
        items[:] = on_one_database(items)
    for item in items:
        if item.path.parent.name in ("cluster", "stack"):
            item.add_marker(pytest.mark.xdist_group("servers"))
    gc.freeze()  # or going through all that was imported stops a test's process for longer than a short lease


def on_one_database(items):
    """The cases of a test take the databases in turn, unless it names them itself."""
    cases = defaultdict(dict)
    for item in items:
        case = dict(getattr(getattr(item, "callspec", None), "params", {}))
        is_named = any("database" in str(mark.args[0]) for mark in item.iter_markers("parametrize"))
        if (database := case.pop("database", None)) and not is_named and item.path.name not in ON_BOTH:
            cases[item.function][database] = [*cases[item.function].get(database, ()), item]
    left_out = {
        pair[(number + zlib.crc32(function.__name__.encode())) % 2]
        for function, by_database in cases.items()
        for number, pair in enumerate(zip(*by_database.values(), strict=True))
        if len(pair) == len(DATABASES)
    }
    return [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def postgres_server():
    with postgres.running("fsync=off") as server:
        yield server


@pytest.fixture(params=DATABASES)
def database(request):
    return request.param


@pytest.fixture
def new_settings(request, database, tmp_path):
    def new(name="home", **more):
        server = request.getfixturevalue("postgres_server") if database == "postgres" else None
        return Settings(tmp_path / name, **{"ledger_url": server and server.url(server.new_database()), **more})

    return new


@pytest.fixture
def new_site(new_settings):
    """Makes an installation that has not started."""
    with ExitStack() as sites:

        def new(settings=None, **more):
            site = Site(settings or new_settings(**more))
            sites.callback(site.close)
            return site

        yield new


@pytest.fixture
def furnished(new_site):
    """Makes a running installation with two Tenants, two shared Sources and a Model."""

    def furnish(**more):
        site = new_site(**more).start()
        site.apply(*BASICS)
        site.wait("model", "assistant")
        site.call(site.fence.current(site.run(lambda tx: tx.epoch())))
        return site

    return furnish


@pytest.fixture
def site(furnished):
    return furnished()


@pytest.fixture
def rescind(site):
    """Runs a command against the site, and checks its exit status."""

    def run(*arguments, status=0, input=None):
        environment = {"RESCIND_URL": site.url, "RESCIND_API_KEY": site.key}
        result = CliRunner().invoke(main, list(map(str, arguments)), input, environment, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "json" in arguments else result.output

    return run


@pytest.fixture
def public():
    return lambda name: data.path(name) or pytest.skip(data.absent(name))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return adapters.tiny_base(tmp_path_factory.mktemp("tiny"))
