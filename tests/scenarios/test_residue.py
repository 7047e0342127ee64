"""What is on disk before and after, and that the probes fail when they should."""

import hashlib
import shutil

import pytest
import qdrant_edge
from sqlalchemy import select

from rescind import rebuild
from rescind.errors import RescindError
from rescind.ledger import rings, schema
from rescind.ledger.leases import Wipe
from rescind_cli.waiting import condition
from tests.rig import disk
from tests.rig.api import eventually

TEXT = "The zorblat is purple."


def failure(site, name):
    eventually(lambda: site.reason("revocation", name, "Erased") == "Retrying")
    with pytest.raises(RescindError, match="no receipt yet"):
        site.admin.envelope(name)
    return condition(site.get("revocation", name), "Erased")["message"]


def test_nothing_of_a_document_is_on_disk_after_its_erasure(site, request):
    site.add("open", "secret-name.txt", TEXT, ["jane@example.com"])
    (point,) = site.points()
    site.add("open", "kept.txt", "The quennel is green.")
    (wrapped,) = site.run(
        lambda tx: tx(select(schema.rings.c.wrapped).where(schema.rings.c.purpose == "source:open")).one()
    )
    folders = [site.settings.home]
    if site.settings.ledger_url:
        server = request.getfixturevalue("postgres_server")
        folders.append(server.folder / "base")

    def on_disk(needles):
        if site.settings.ledger_url:
            server.execute("ANALYZE", site.settings.ledger_url.rpartition("/")[2])
            server.execute("CHECKPOINT")
        return {needle for folder in folders for needle in disk.holding(folder, needles)}

    plain = ["zorblat", "secret-name", "jane@example.com"]
    hashes = [hashlib.new(name, TEXT.encode()) for name in ("md5", "sha1", "sha256", "blake2b")]
    plain += [form for hash in hashes for form in (hash.digest(), hash.hexdigest())]
    stored = {*disk.fragments(point.dense), wrapped}
    assert on_disk([*stored, *plain]) == stored

    site.revoke("forget", subject="jane@example.com", spec={"reason": "Jane@Example.com wrote to us"})
    assert on_disk([*stored, *plain, "Jane@Example.com"]) == set()
    assert site.run(lambda tx: (tx(select(schema.traces)).all(), rings.newest_first(tx, rings.TRACES))) == ([], [])
    assert site.receipt("forget").reason == "[subject] wrote to us"
    assert site.finds("quennel")


def test_a_plain_delete_fails_the_residue_scan(site, monkeypatch):
    site.add("northwind", "a.txt", TEXT)
    ids, name = [point.id for point in site.points()], site.collection()

    async def plain_delete(platform, *_):
        await platform.index._stop(name)
        shard = qdrant_edge.EdgeShard.load(str(site.settings.index_folder / "collections" / name))
        shard.update(qdrant_edge.UpdateOperation.delete_points(ids))
        shard.flush()
        shard.close()
        return rebuild.Rebuilt(name, name)

    with monkeypatch.context() as patch:
        patch.setattr(rebuild, "rebuild", plain_delete)
        site.revoke("ends", source="northwind", until=None)
        assert 'in every file of the index" found 1' in failure(site, "ends")
    site.wait("revocation", "ends")


def test_a_stray_copy_of_the_index_stops_the_receipt(site):
    site.add("northwind", "a.txt", TEXT)
    folder = site.settings.index_folder
    shutil.copytree(folder / "collections", folder / "just-in-case")
    site.revoke("ends", source="northwind", until=None)
    assert "found 1" in failure(site, "ends")
    shutil.rmtree(folder / "just-in-case")
    site.wait("revocation", "ends")


def test_a_scan_that_could_find_nothing_is_no_success(site):
    site.add("northwind", "a.txt", TEXT)
    scan = site.platform.index.scan

    async def blind(key, traces):
        return await scan(key, traces) & False

    site.platform.index.scan = blind
    site.revoke("ends", source="northwind", until=None)
    assert "did not find its control" in failure(site, "ends")


@pytest.mark.parametrize(
    ("skipped", "probe"), [("destroy", "asked of the ledger"), ("scrub", "Discarded wrapping keys")]
)
def test_keys_that_were_not_really_destroyed_stop_the_receipt(site, monkeypatch, skipped, probe):
    site.add("northwind", "a.txt", TEXT)
    monkeypatch.setattr(rings, skipped, lambda *_: None)
    site.revoke("ends", source="northwind", until=None)
    assert probe in failure(site, "ends")


def test_an_engine_that_cannot_show_a_clean_cache_holds_up_erased(site, caplog):
    site.add("northwind", "a.txt", TEXT)

    async def dirty():
        return Wipe(cache_bytes=1, control_found=True, clean=False)

    site.engines.of("assistant").fence._wipe = dirty
    site.revoke("ends", source="northwind", until="Blocked")
    eventually(lambda: "could not wipe itself" in caplog.text)
    eventually(lambda: condition(site.get("revocation", "ends"), "Erased").get("message", "").endswith("from: engine."))


@pytest.mark.parametrize("database", ["postgres"])
def test_an_ordinary_postgres_role_erases_and_says_what_it_could_not_check(furnished, postgres_server):
    name = postgres_server.new_database()
    postgres_server.execute(f"CREATE ROLE {name} LOGIN; ALTER DATABASE {name} OWNER TO {name}")
    site = furnished(ledger_url=postgres_server.url(name, user=name))
    site.add("northwind", "a.txt", TEXT)
    site.revoke("ends", source="northwind")
    receipt = site.receipt("ends")
    assert any("may not read PostgreSQL's files" in sentence for sentence in receipt.not_checked)
    assert any("write-ahead log" in sentence for sentence in receipt.remains)
