"""Revocation against work that is under way, and against parts that stop."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import openai
import psycopg
import pytest

from rescind import admission, rebuild
from rescind.errors import RescindError, Unavailable
from rescind.fence import Fence
from rescind.ledger import collections, leases, rings, writing
from rescind.resources import parse
from rescind.revocation import artifacts
from rescind.worker import Worker
from rescind_cli.waiting import condition, holds
from rescind_operator.driver import LocalDriver
from rescind_operator.reconcilers import revocation as reconciler
from tests.rig import disk
from tests.rig.api import eventually, resource, source
from tests.rig.site import ENCODERS


class Pause:
    """Stops the first matching call of an async method, before or after it, until it is let go."""

    def __init__(self, owner, method, matches=lambda *_: True, after=False):
        self.reached, self.released = threading.Event(), threading.Event()
        original = getattr(owner, method)

        async def paused(*args, **kwargs):
            if self.reached.is_set() or not matches(*args):
                return await original(*args, **kwargs)
            result = await original(*args, **kwargs) if after else None
            self.reached.set()
            while not self.released.is_set():
                await asyncio.sleep(0.01)
            return result if after else await original(*args, **kwargs)

        setattr(owner, method, paused)

    @classmethod
    def at(cls, site, operation, after=False):
        return cls(site.platform.ledger, "run", lambda called, *_: called is operation, after)


def stream(site, question, tenant="acme", tokens=50_000, **more):
    messages = [{"role": "user", "content": question}]
    return site.openai(tenant).chat.completions.create(
        model="assistant", messages=messages, stream=True, max_tokens=tokens, **more
    )


def test_a_dependent_stream_is_cut_and_an_unrelated_one_finishes(site):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    dependent = stream(site, "zorblat")
    unrelated = stream(site, "hello", tokens=600, extra_body={"rescind": {"retrieval": False}})
    next(dependent)
    engine = site.engines.of("assistant").backend
    assert any("purple" in str(prompt) for prompt in engine.cache)
    site.revoke("ends", source="northwind")
    with pytest.raises(openai.APIError) as raised:
        list(dependent)
    assert raised.value.code == "content_revoked"
    assert [chunk.choices[0].finish_reason for chunk in unrelated][599:] == ["length"]
    assert not any("purple" in str(prompt) for prompt in engine.cache)
    eventually(lambda: engine.running == 0)


def test_the_gateway_cuts_a_stream_even_if_the_engine_goes_on(site):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    site.engines.running["engine-assistant"].generate = partial(
        site.engines.of("assistant").backend.generate, weights=None
    )
    dependent = stream(site, "zorblat")
    site.revoke("ends", source="northwind", until="Blocked")
    with pytest.raises(openai.APIError, match="revoked"):
        list(dependent)


def test_a_stream_is_cut_for_a_subject_that_was_tagged_after_it_began(site):
    site.add("open", "a.txt", "The zorblat is purple.")
    dependent = stream(site, "zorblat")
    site.add("open", "a.txt", "The zorblat is purple.", ["jane"])
    site.revoke("forget", subject="jane")
    with pytest.raises(openai.APIError, match="revoked"):
        list(dependent)


def test_removing_a_reader_goes_through_the_fence_and_erases_nothing(site):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    dependent = stream(site, "zorblat")
    site.apply(source("northwind", readers=["globex"]))
    with pytest.raises(openai.APIError, match="Access to content"):
        list(dependent)
    assert (site.finds("zorblat", "acme"), site.finds("zorblat", "globex")) == (False, True)


@pytest.mark.parametrize("stage", ["before begin", "after begin", "before write", "after write", "after commit"])
def test_nothing_comes_back_from_an_ingestion_that_was_under_way(site, stage):
    when, step = stage.split()
    if step == "write":
        pause = Pause(site.platform.index, "write", after=when == "after")
    else:
        pause = Pause.at(site, getattr(writing, step), after=when == "after")
    with ThreadPoolExecutor() as threads:
        ingesting = threads.submit(site.ingest, "northwind", {"a.txt": "The zorblat is purple."})
        assert pause.reached.wait(60)
        site.revoke("ends", source="northwind", until="Blocked")
        eventually(lambda: site.reason("revocation", "ends", "Erased") == "Draining")
        pause.released.set()
        assert ingesting.result()[0]["result"] == ("added" if step == "commit" else "failed")
    site.wait("revocation", "ends")
    assert (site.finds("zorblat"), site.points()) == (False, [])


@pytest.mark.parametrize("step", [collections.reserve, collections.hold_commits, rebuild.switch_unless_held])
def test_documents_ingested_during_a_rebuild_are_kept(site, step):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    pause = Pause.at(site, step)
    site.revoke("ends", source="northwind", until=None)
    assert pause.reached.wait(60)
    committing = Pause.at(site, writing.commit, after=True)
    committing.released.set()
    with ThreadPoolExecutor() as threads:
        ingesting = threads.submit(site.add, "open", "b.txt", "The quennel is green.")
        assert committing.reached.wait(60)
        pause.released.set()
        ingesting.result()
    site.wait("revocation", "ends")
    assert (site.finds("quennel"), len(site.points())) == (True, 1)


def test_a_write_that_fails_leaves_no_vector_behind(site):
    site.add("open", "a.txt", "The quennel is green.")
    written, write = [], site.platform.index.write

    async def lost_reply(name, points):
        site.platform.index.write = write
        await write(name, points)
        written.extend(point.dense.tobytes() for point in points)
        assert disk.holding(site.settings.home, written)
        raise Unavailable("The index cannot be reached.")

    site.platform.index.write = lost_reply
    with pytest.raises(RescindError, match="cannot be reached"):
        site.ingest("open", {"b.txt": "The zorblat is purple."})
    assert (site.finds("zorblat"), site.finds("quennel")) == (False, True)
    eventually(lambda: not disk.holding(site.settings.home, written))


def test_blocked_waits_out_a_silent_lease_and_erased_waits_for_the_process(furnished):
    site = furnished(lease_seconds=3)
    site.add("northwind", "a.txt", "The zorblat is purple.")
    frozen = Fence(site.platform.ledger, site.platform.journal, "gateway", 3).holder
    site.run(leases.join, frozen, 3, True)
    site.revoke("ends", source="northwind", until="Blocked")
    assert [lease.expired for lease in site.run(leases.listed) if lease.holder.id == frozen.id] == [True]
    eventually(lambda: site.reason("revocation", "ends", "Erased") == "Draining")
    assert len(site.points()) == 1
    site.run(leases.end, frozen.id)
    site.wait("revocation", "ends")


def test_a_gateway_cut_off_from_the_ledger_holds_its_output_and_recovers(furnished):
    site = furnished(lease_seconds=1)
    site.add("northwind", "a.txt", "The zorblat is purple.")
    site.add("open", "b.txt", "The quennel is green.")
    running, ledger = stream(site, "zorblat"), site.fence._ledger

    class Unreachable:
        async def run(self, *_):
            raise Unavailable("The ledger cannot be reached.")

    site.fence._ledger = Unreachable()
    with pytest.raises(openai.APIError, match="cannot tell what is revoked"):
        list(running)
    assert httpx.get(f"{site.url}/readyz").status_code == 503
    with pytest.raises(RescindError, match="cannot tell what is revoked"):
        site.search("zorblat")

    site.run(admission.apply, [parse(resource("Revocation", "ends", target={"source": "northwind"}))])
    site.fence._ledger = ledger
    eventually(lambda: httpx.get(f"{site.url}/readyz").status_code == 200)
    assert (site.finds("zorblat"), site.finds("quennel")) == (False, True)


@pytest.mark.parametrize("reached", list(reconciler.STEPS))
def test_one_receipt_when_the_operator_dies_after_a_step_and_two_take_over(site, monkeypatch, reached):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    step, done = reconciler.STEPS[reached], threading.Event()

    async def then_hang(*args):
        verdict = await step(*args)
        if verdict.holds and not done.is_set():
            done.set()
            await asyncio.Event().wait()
        return verdict

    monkeypatch.setitem(reconciler.STEPS, reached, then_hang)
    revocation = resource("Revocation", "ends", target={"source": "northwind"}, immediate=True)
    site.run(admission.apply, [parse(revocation)])  # as by a gateway that died before it took the first step
    assert done.wait(60)
    site.call(site.driver.aclose())
    assert not holds(site.get("revocation", "ends"), reached)
    starting = [site.begin(LocalDriver(site.platform, site.engines).start()) for _ in range(2)]
    site.driver, second = (driver.result() for driver in starting)
    site.wait("revocation", "ends")
    site.call(second.aclose())
    assert site.admin.get("log")["checkpoint"].splitlines()[1] == "1"
    assert site.receipt("ends").artifacts[1].count == 1


@pytest.mark.parametrize("artifact", [1, 2])
def test_an_erasure_that_is_taken_up_again_still_knows_what_to_look_for(site, monkeypatch, artifact):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    monkeypatch.setattr(artifacts.ARTIFACTS[artifact], "erase", artifacts.ARTIFACTS[artifact].erase)
    pause = Pause(artifacts.ARTIFACTS[artifact], "erase", after=True)
    site.revoke("ends", source="northwind", until=None)
    assert pause.reached.wait(60)
    site.call(site.worker.aclose())

    async def another():
        return Worker(
            site.platform, await site.platform.join("worker"), ENCODERS, site.take_shares, site.make, site.engines.of
        ).start()

    site.worker = site.call(another())
    site.wait("revocation", "ends")
    _, chunks, keys = site.receipt("ends").artifacts
    assert (chunks.count, keys.count, [probe.sought for probe in chunks.probes]) == (1, 1, [1, 1])


def test_a_hold_that_arrives_during_the_rebuild_still_saves_the_content(site):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    pause = Pause.at(site, rebuild.switch_unless_held)
    site.revoke("ends", source="northwind", until=None)
    assert pause.reached.wait(60)
    site.apply(resource("RevocationPolicy", "legal", holds=[{"name": "case", "target": {"source": "northwind"}}]))
    pause.released.set()
    eventually(lambda: "legal/case" in condition(site.get("revocation", "ends"), "Erased")["message"])
    assert len(site.points()) == 1


def test_the_key_of_an_abandoned_write_is_destroyed_like_any_other(site):
    async def failing(*_):
        del site.platform.index.write
        raise Unavailable("The index cannot be reached.")

    site.platform.index.write = failing
    with pytest.raises(RescindError):
        site.ingest("open", {"a.txt": "The zorblat is purple."}, ["jane"])
    eventually(lambda: site.collection().endswith("-2"))
    assert site.run(rings.newest_first, "source:open")
    site.revoke("forget", subject="jane")
    assert not site.run(rings.newest_first, "source:open")


@pytest.mark.parametrize("database", ["postgres"])
def test_an_erasure_that_waits_for_a_database_dump_stops_no_search(site):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    site.add("open", "b.txt", "The quennel is green.")
    with psycopg.connect(site.settings.ledger_url) as dump:
        dump.execute("LOCK TABLE rings IN ACCESS SHARE MODE")
        site.revoke("ends", source="northwind", until=None)
        eventually(lambda: site.reason("revocation", "ends", "Erased") == "Retrying")
        assert site.finds("quennel")
    site.wait("revocation", "ends")


def test_an_engine_that_was_wrongly_taken_for_gone_wipes_itself_on_its_return(site):
    engine = site.engines.of("assistant")
    site.add("northwind", "a.txt", "The zorblat is purple.")
    site.openai().chat.completions.create(
        model="assistant", messages=[{"role": "user", "content": "zorblat"}], max_tokens=1
    )
    site.call(engine.fence.aclose())
    site.run(leases.end, engine.fence.holder.id)
    site.revoke("ends", source="northwind")
    assert engine.backend.cache

    async def come_back():
        fence = engine.fence
        fence._tasks = [asyncio.create_task(fence._follow()), asyncio.create_task(fence._keep_wiped())]

    site.call(come_back())
    eventually(lambda: not engine.backend.cache)
