"""Old copies of the ledger and the index, backups, and the keys that open them."""

import shutil
from dataclasses import replace
from datetime import timedelta

import pytest

from rescind import backups
from rescind.errors import RescindError
from rescind.receipts import keys, verifying
from rescind.values import now
from tests.rig import disk
from tests.rig.api import eventually, resource, source


@pytest.fixture
def stocked(site):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    site.vector = site.points()[0].dense.tobytes()
    site.add("open", "b.txt", "The quennel is green.")
    return site


@pytest.fixture
def old_ledger(stocked, request, tmp_path):
    """Copies the ledger now, and returns a function that stops the site and puts the copy back."""
    site, settings = stocked, stocked.settings
    site.stop()
    if settings.ledger_url:
        server, name = request.getfixturevalue("postgres_server"), settings.ledger_url.rpartition("/")[2]
        server.execute(f"CREATE DATABASE {name}_old TEMPLATE {name}")
    else:
        shutil.copy(settings.ledger_file, tmp_path / "old.db")
    site.start()

    def put_back():
        site.stop()
        if settings.ledger_url:
            site.settings = replace(settings, ledger_url=f"{settings.ledger_url}_old")
        else:
            shutil.copy(tmp_path / "old.db", settings.ledger_file)

    return put_back


def quiet(_):
    pass


def test_an_old_index_serves_no_revoked_text_and_is_erased_again(stocked, tmp_path):
    site = stocked
    shutil.copytree(site.settings.index_folder, tmp_path / "old")
    site.revoke("ends", source="northwind")
    site.add("open", "c.txt", "The marlock is red.")
    site.stop()
    shutil.rmtree(site.settings.index_folder)
    shutil.copytree(tmp_path / "old", site.settings.index_folder)
    assert disk.holding(site.settings.home, [site.vector])

    site.start()
    eventually(lambda: site.get("datastore", "library")["status"].get("lostDocuments") == 1)
    assert not disk.holding(site.settings.home, [site.vector])
    assert (site.finds("zorblat"), site.finds("quennel")) == (False, True)
    site.add("open", "c.txt", "The marlock is red.")
    assert site.finds("marlock")


def test_an_old_ledger_replays_revocations_holds_and_receipts_before_it_serves(stocked, old_ledger):
    site = stocked
    site.revoke("ends", source="northwind")
    receipt = site.admin.envelope("ends")
    site.apply(resource("RevocationPolicy", "legal", holds=[{"name": "case", "target": {"source": "open"}}]))
    old_ledger()

    site.start()
    assert site.admin.get("documents")["searched"] == 1
    site.wait("revocation", "ends")
    assert site.admin.envelope("ends") == receipt
    assert all(probe.get("found", 0) == 0 for probe in site.admin.post("receipts", "ends", "probes")["probes"])
    assert (site.finds("zorblat"), site.finds("quennel")) == (False, True)
    site.revoke("more", source="open", until=None)
    eventually(lambda: site.reason("revocation", "more") == "Held")


def test_a_withdrawal_is_replayed_too(stocked, old_ledger):
    stocked.revoke("oops", source="northwind", immediate=False, until="Blocked")
    stocked.admin.post("revocations", "oops", "withdrawal")
    old_ledger()
    assert stocked.start().finds("zorblat")


@pytest.mark.parametrize("damage", ["removed", "edited"])
def test_nothing_starts_on_a_broken_journal_without_a_logged_override(stocked, damage):
    site = stocked
    site.revoke("ends", source="northwind")
    site.stop()
    journal = site.settings.home / "blobs" / "journal"
    last = max(journal.iterdir())
    last.unlink() if damage == "removed" else last.write_text(last.read_text().replace("ends", "endz"))
    with pytest.raises(RescindError, match="--without-journal"):
        site.start()
    shutil.rmtree(journal)
    site.start(without_journal=True)
    assert site.receipt("journal-override:1").outcome == "JournalOverridden"
    site.restart()
    assert (site.finds("zorblat"), site.finds("quennel")) == (False, True)


def test_a_backup_restores_into_an_empty_installation_less_what_was_revoked_since(stocked, new_site, tmp_path):
    site, expiry = stocked, now() + timedelta(days=90)
    key = site.admin.post("keys", tenant="acme")["key"]
    backup = site.call(backups.back_up(site.platform, tmp_path / "backup", expiry, quiet))
    assert not disk.holding(tmp_path / "backup", ["zorblat", site.settings.master_key_file.read_text().strip()])
    site.revoke("ends", source="northwind")
    assert any(backup.id in line and f"{expiry:%Y-%m-%d}" in line for line in site.receipt("ends").remains)
    receipt, before = site.admin.envelope("ends"), site.search("quennel")
    site.stop()

    new = new_site(name="new")
    given = backups.Restoring(tmp_path / "backup", site.settings.master_key_file, site.settings.blobs)
    (tmp_path / "other.key").write_text("ab" * 32)
    with pytest.raises(RescindError, match="is not this ledger's"):
        new.call(backups.restore(new.settings, replace(given, master_key=tmp_path / "other.key"), quiet))
    with pytest.raises(RescindError, match="--without-journal"):
        new.call(backups.restore(new.settings, replace(given, journal=None), quiet))
    assert new.call(backups.restore(new.settings, given, quiet)) == backup
    with pytest.raises(RescindError, match="already"):
        new.call(backups.restore(new.settings, given, quiet))

    new.start()
    assert new.search("quennel") == before
    new.wait("revocation", "ends")
    assert new.admin.envelope("ends") == receipt
    assert not disk.holding(new.settings.home, [site.vector])
    assert [model.id for model in new.openai(key=key).models.list()] == ["assistant"]


def test_keys_rotate_and_old_receipts_still_verify(stocked):
    site = stocked
    site.revoke("ends", source="northwind")
    old_public, old_master = site.public_keys(), site.settings.master_key_file.read_text()
    for which in ("signing", "master"):
        site.admin.post("keys", which, "rotation")
    assert old_master.strip() not in site.settings.master_key_file.read_text()
    site.restart()
    assert site.finds("quennel")
    site.revoke("more", source="open")
    assert [site.receipt(name).log.position for name in ("ends", "more")] == [0, 1]
    with pytest.raises(RescindError, match="not signed with this key"):
        verifying.verify(site.admin.envelope("more"), keys.from_pem(old_public))


def test_a_missing_master_key_is_never_replaced(stocked):
    stocked.stop()
    stocked.settings.master_key_file.unlink()
    with pytest.raises(RescindError, match=r"master key .* is missing"):
        stocked.start()
    assert not stocked.settings.master_key_file.exists()


def test_a_collection_that_an_old_ledger_does_not_know_is_erased_too(stocked, old_ledger):
    site = stocked
    site.apply(resource("Datastore", "newer"), source("later", datastore="newer"))
    site.add("later", "a.txt", "The marlock is red.")
    vector = site.points("newer")[0].dense.tobytes()
    site.revoke("ends", source="later", immediate=False, until="Blocked")
    old_ledger()
    site.start().revoke("ends", source="later")
    assert not disk.holding(site.settings.home, [vector])


def test_the_feed_goes_on_from_a_cursor_that_is_newer_than_the_ledger(stocked, old_ledger):
    site = stocked
    for number in range(30):
        site.apply(resource("Tenant", f"t{number}"))
    site.revoke("ends", source="northwind")
    cursor = site.admin.get("erased")["next"]
    old_ledger()
    (document,) = (one["document"] for one in site.start().admin.get("documents")["documents"])
    site.revoke("more", source="open")
    assert document in site.admin.get("erased", after=cursor)["documents"]


def test_an_override_never_takes_the_ledger_back_to_an_older_journal(stocked):
    site, journal = stocked, stocked.settings.home / "blobs" / "journal"
    site.add("open", "c.txt", "About her.", ["jane"])
    site.revoke("forget", subject="jane")
    site.revoke("oops", source="northwind", immediate=False, until="Blocked")
    older = set(journal.iterdir())
    site.admin.post("revocations", "oops", "withdrawal")
    site.apply(source("consent", supersedes=["forget"]))
    site.add("consent", "d.txt", "The marlock is red.", ["jane"])
    site.stop()
    for entry in set(journal.iterdir()) - older:
        entry.unlink()
    site.start(without_journal=True)
    assert (site.finds("zorblat"), site.finds("marlock")) == (True, True)
