"""A Source that follows a folder or an address."""

import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest

from rescind.errors import RescindError, Unavailable
from rescind.ingestion import syncing
from rescind_cli.waiting import condition
from tests.rig import disk, documents
from tests.rig.api import eventually, source


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "files/inner").mkdir(parents=True)
    (folder / "zq-a.txt").write_text("The zorblat is purple.")
    (folder.parent / "zq-b.txt").write_text("The quennel is green.")
    return folder.parent


@pytest.fixture
def taken(monkeypatch):
    names, take = [], syncing.take

    async def noting(platform, ingestor, share):
        await take(platform, ingestor, share)
        names.extend(entry.name for entry in share.entries)

    monkeypatch.setattr(syncing, "take", noting)
    return names


def follow(site, uri, **more):
    site.apply(source("synced", sync={"uri": str(uri), **more}))
    return site.wait("source", "synced")


def test_only_what_changed_is_read_and_what_has_gone_is_no_longer_served(site, rescind, folder, taken):
    (folder / "zq-scan.pdf").write_bytes(documents.pdf(""))
    status = follow(site, folder)["status"]
    assert (status["documents"], status["sync"]["files"], status["sync"]["failed"]) == (2, 3, 1)
    assert "zq-scan.pdf: not ingested, because its pages have no text" in rescind(
        "sync", "synced", "--status", status=1
    )
    assert not disk.holding(site.settings.home, ["zq-"]) and "zq-" not in str(status)
    document = site.search("zorblat")[0]["document"]

    (folder / "zq-scan.pdf").unlink()
    rescind("sync", "synced")
    taken.clear()
    (folder / "inner/zq-a.txt.metadata.yaml").write_text("subjects: [s-1]\ntitle: Colours")
    rescind("sync", "synced")
    assert taken == ["inner/zq-a.txt"]
    assert site.search("zorblat")[0].items() >= {"document": document, "title": "Colours"}.items()
    (folder / "zq-b.txt").unlink()
    rescind("sync", "synced")
    assert (site.finds("zorblat"), site.finds("quennel")) == (True, False)


def test_a_revoked_file_does_not_come_back_by_a_sync_under_any_name(site, rescind, folder):
    follow(site, folder)
    site.revoke("one", documents=[site.search("zorblat")[0]["document"]])
    (folder / "renamed.md").write_text("The zorblat is purple.")
    assert rescind("sync", "synced", status=1).count('because Revocation "one" covers it') == 2
    assert (site.finds("zorblat"), site.finds("quennel")) == (False, True)


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_sync_that_is_cut_short_goes_on_where_it_was(site, folder, taken, monkeypatch):
    take, failures = syncing.take, [Unavailable("A task was lost.")]

    async def fail_once(platform, ingestor, share):
        if taken and failures:
            raise failures.pop()
        await take(platform, ingestor, share)

    monkeypatch.setattr(syncing, "SHARE_FILES", 1)
    monkeypatch.setattr(syncing, "take", fail_once)
    follow(site, folder)
    assert (taken, failures) == (["inner/zq-a.txt", "zq-b.txt"], [])


def test_nothing_comes_back_when_a_source_is_revoked_in_the_middle_of_its_sync(site, folder, taken, monkeypatch):
    take, revoked = syncing.take, threading.Event()

    async def wait_after_the_first(platform, ingestor, share):
        while taken and not revoked.is_set():
            await syncing.asyncio.sleep(0.01)
        await take(platform, ingestor, share)

    monkeypatch.setattr(syncing, "SHARE_FILES", 1)
    monkeypatch.setattr(syncing, "take", wait_after_the_first)
    site.apply(source("synced", sync={"uri": str(folder)}))
    eventually(lambda: taken)
    site.revoke("ends", source="synced")
    revoked.set()
    eventually(lambda: not site.run(syncing.syncs.standing, "synced")[0])
    assert (site.points(), site.run(syncing.syncs.seen, "synced")) == ([], {})


@pytest.mark.parametrize("database", ["sqlite"])
def test_an_object_store_is_synced_on_its_schedule_and_an_empty_one_takes_nothing_away(site):
    store = fsspec.filesystem("memory")
    store.pipe("/bucket/a.txt", b"The zorblat is purple.")
    follow(site, "memory://bucket", every="PT1S")
    store.pipe("/bucket/b.parquet", documents.parquet([{"text": "The quennel is green."}]))
    eventually(lambda: site.finds("quennel"))
    store.rm("/bucket", recursive=True)
    eventually(lambda: site.reason("source", "synced") == "SyncFailed")
    assert "spec.sync.uri" in condition(site.get("source", "synced"), "Ready")["message"]
    assert site.finds("zorblat")


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_web_address_is_one_page(site, folder):
    (folder / "index.html").write_text("<p>The marlock is red. <a href='zq-b.txt'>More</a>")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        follow(site, f"http://127.0.0.1:{server.server_port}/")
        server.shutdown()
    assert (site.finds("marlock"), site.finds("quennel")) == (True, False)


@pytest.mark.parametrize("database", ["sqlite"])
@pytest.mark.parametrize("uri", ["relative/folder", "simplecache::memory://bucket"])
def test_an_address_that_is_relative_or_would_cache_files_is_refused(site, uri):
    with pytest.raises(RescindError, match="give an absolute path"):
        follow(site, uri)
