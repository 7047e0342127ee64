import asyncio
import threading

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import insert, text

from rescind import admission
from rescind.errors import Invalid, Unavailable
from rescind.fence import reap
from rescind.ledger import Topic, Transaction, api_keys, catalog, jobs, leases, remote, resources, schema
from rescind.ledger.database import Database
from rescind.ledger.together import Together
from rescind.processes import Processes
from rescind.provenance import Provenance, Selector
from rescind.resources import Tenant, parse
from tests.rig.api import resource


@pytest.fixture
async def ledger(new_settings):
    settings = new_settings(lease_seconds=1.5)
    settings.home.mkdir()
    ledger = await Database(settings).prepare()
    yield ledger
    await ledger.aclose()


async def test_the_migrations_give_the_declared_schema(ledger):
    assert (
        await ledger.run(lambda tx: compare_metadata(MigrationContext.configure(tx.connection), schema.metadata)) == []
    )


async def test_a_ledger_from_a_newer_release_is_refused(ledger):
    await ledger.run(lambda tx: tx(text("UPDATE alembic_version SET version_num = '9999'")).rowcount)
    with pytest.raises(Invalid, match="newer Rescind"):
        await ledger.prepare()


async def test_a_failed_operation_changes_nothing(ledger):
    def fail(tx):
        tx.advance()
        raise Invalid("No.")

    before = await ledger.run(Transaction.epoch)
    with pytest.raises(Invalid):
        await ledger.run(fail)
    assert await ledger.run(Transaction.epoch) == before


async def test_another_process_runs_operations_and_is_told_of_changes(ledger, tmp_path):
    server = await remote.serve(ledger, tmp_path / "s")
    other = remote.RemoteLedger(tmp_path / "s")
    bell = other.bell(Topic.FENCE)
    seen = await bell.wait(0, 30)
    _, key = await other.run(api_keys.create, None)
    assert await bell.wait(seen, 30) > seen
    assert [stored.digest for stored in await ledger.run(api_keys.changed, 0)] == [api_keys.digest(key)]
    await other.aclose()
    server.close()


async def test_a_lane_has_one_worker_until_its_lease_is_over(ledger):
    first, second = (leases.Holder(name, "worker", Processes.of()) for name in ("first", "second"))
    await ledger.run(leases.join, first, 60, True)
    await ledger.run(jobs.add, jobs.Kind.TIDY, "a")
    claimed = await ledger.run(jobs.claim, "rebuild", first.id)
    await ledger.run(jobs.add, jobs.Kind.ERASE, "b")
    assert await ledger.run(jobs.claim, "rebuild", second.id) == []

    await ledger.run(jobs.add, jobs.Kind.TIDY, "a")
    await ledger.run(jobs.end, claimed, first.id, {})
    assert [job.key for job in await ledger.run(jobs.claim, "rebuild", first.id)] == ["b"], "erasure goes first"
    assert await ledger.run(jobs.get, jobs.Kind.TIDY, "a"), "it was added again while it ran"
    await ledger.run(leases.renew, first.id, 0, 0)
    assert [job.key for job in await ledger.run(jobs.claim, "rebuild", second.id)] == ["b"]


@pytest.mark.parametrize("database", ["postgres"])
async def test_a_frozen_transaction_loses_the_epochs_lock(ledger):
    locked, thawed = threading.Event(), threading.Event()

    def freeze(tx):
        tx.advance()
        locked.set()
        thawed.wait(30)

    frozen = asyncio.create_task(ledger.run(freeze))
    await asyncio.to_thread(locked.wait)
    await ledger.run(Transaction.advance)
    assert not frozen.done()
    thawed.set()
    with pytest.raises(Unavailable):
        await frozen


names, numbers = st.sampled_from("ab"), st.integers(1, 4)
some = lambda values: st.lists(values, max_size=2, unique=True).map(tuple)  # noqa: E731
selectors = st.builds(
    Selector,
    some(names),
    some(names),
    some(numbers),
    some(names),
    licenses=some(names),
    within=st.none() | names,
    kept=some(numbers),
    exempt=some(names),
)


@given(selectors, st.lists(st.tuples(names, st.none() | names, some(names), names), min_size=4, max_size=4))
async def test_sql_and_the_fence_agree_on_what_a_selector_covers(ledger, selector, rows):
    documents = [
        Provenance(source, tenant, id, tags, licenses=(own,)) for id, (source, tenant, tags, own) in enumerate(rows, 1)
    ]

    def matched(tx):
        for one in documents:
            blank = {"datastore": "", "state": "live", "chunks": 1, "indexed": True, "digest": "", "epoch": 0}
            (blank["license"],) = one.licenses
            tx(
                insert(schema.versions),
                {"id": one.document, "document": one.document, "source": one.source, "tenant": one.tenant, **blank},
            )
            tx.put(schema.subjects, [{"digest": tag, "document": one.document, "late": False} for tag in one.subjects])
        found = {version.id for version in catalog.matching(tx, selector)}
        tx.connection.rollback()
        return found

    covered = {
        one.document for one in documents if set(one.terms()) & set(selector.terms()) and not selector.spares(one)
    }
    assert await ledger.run(matched) == covered


async def test_a_lease_from_another_boot_ends_only_when_that_boot_is_known_to_be_over(ledger):
    for name, processes in {"here": Processes.of(), "elsewhere": Processes("another boot", ((1, 1),))}.items():
        await ledger.run(leases.join, leases.Holder(name, "engine", processes), 0, True)
    await reap(ledger)
    assert len(await ledger.run(leases.listed)) == 2
    await reap(ledger, lambda _: True)
    assert [lease.holder.id for lease in await ledger.run(leases.listed)] == ["here"]


async def test_operations_that_come_at_once_share_an_epoch_and_not_an_error(ledger):
    def add(tx, name):
        admission.apply(tx, [parse(resource("Tenant", name))])
        if name == "t5":
            raise Invalid("refused")
        return tx.epoch()

    names, together = [f"t{number}" for number in range(20)], Together(ledger)
    epochs = await asyncio.gather(*(together.run(add, name) for name in names), return_exceptions=True)
    assert [name for name, epoch in zip(names, epochs, strict=True) if isinstance(epoch, Invalid)] == ["t5"]
    assert {tenant.name for tenant in await ledger.run(resources.listed, Tenant)} == set(names) - {"t5"}
    assert len(set(epochs)) < len(names) / 2


def test_a_process_is_gone_when_its_pod_has_another_container(monkeypatch):
    monkeypatch.setenv("RESCIND_POD_UID", "ours")
    assert Processes("an earlier container", ((1, 1),), "ours").are_gone()
    assert not Processes("another container", ((1, 1),), "theirs").are_gone()
    assert not Processes.of().are_gone()
