import json
import subprocess
import sys

import pytest
import yaml
from click.testing import CliRunner

from rescind import limits
from rescind_cli.main import COMMANDS, main

MANIFEST = """\
apiVersion: rescind.dev/v1alpha1
kind: Source
metadata: {name: press}
spec:
  datastore: library
  license: MIT
  attribution: Café Press
  expires: 2100-01-01
"""


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "a.txt": "The zorblat is purple.",
        "sub/b.md": "Ask Jane Roe.",
        "c.png": "x",
        ".git/d.txt": "x",
    }.items():
        (tmp_path / "docs" / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / "docs" / name).write_text(text)
    return tmp_path / "docs"


def test_from_a_folder_to_a_receipt_that_verifies_with_the_server_down(rescind, site, folder, tmp_path):
    assert "2 added" in rescind("ingest", folder, "--source", "northwind", "--subject", "Jane")
    assert "2 unchanged" in rescind("ingest", "docs", "--source", "northwind")
    listed = rescind("get", "documents", "-o", "json")["items"]
    assert [(one["filename"], one["subjects"], one["tier"]) for one in listed] == [
        ("a.txt", ["jane"], "high-risk"),
        ("sub/b.md", ["jane"], "high-risk"),
    ]
    (hit,) = rescind("search", "zorblat", "--tenant", "acme", "-k", 1, "-o", "json")
    assert hit.keys() >= {"source", "document", "filename", "score", "text"}
    assert "[1] a.txt (northwind" in rescind("ask", "zorblat?", "--tenant", "acme")

    preview = rescind("revoke", "--source", "northwind", "--dry-run", "-o", "json")
    assert (preview["documents"], preview["artifacts"]["chunk"]) == (2, 2)
    assert "Nothing was revoked" in rescind("revoke", "--source", "northwind", input="n\n", status=1)
    assert "pass --yes" in rescind("revoke", "--source", "northwind", status=1)
    assert site.finds("zorblat")
    assert "erased and verified" in rescind(
        "revoke", "--source", "northwind", "--name", "ends", "--immediate", "--wait", input="y\n"
    )
    assert "2 chunks." in rescind("receipt", "show", "ends")
    assert "ends" in rescind("get", "revocations")

    rescind("receipt", "export", "ends", "receipt.json")
    rescind("receipt", "export", "ends", "receipt.html")
    assert (tmp_path / "receipt.html").read_text().startswith("<!doctype html>")
    (tmp_path / "key.pem").write_text(
        rescind("receipt", "key").replace("\n", "\r\n"), "utf-16"
    )  # as PowerShell saves it
    rescind("revoke", "--source", "open", "--yes", "--immediate", "--wait")
    assert "found 0 of 2" in rescind("receipt", "verify", "receipt.json", "--key", "key.pem", "--live")
    site.stop()
    assert rescind("receipt", "verify", "receipt.json", "--key", "key.pem", "-o", "json")["outcome"] == "Erased"
    envelope = tmp_path / "receipt.json"
    envelope.write_text(envelope.read_text().replace("eyJ", "eyK", 1))
    assert "changed after it was signed" in rescind("receipt", "verify", envelope, "--key", "key.pem", status=1)
    assert "Is `rescind up` running?" in rescind("get", "sources", status=1)


def test_revoke_returns_at_blocked_when_a_grace_follows_and_withdraw_lifts_it(rescind, site, folder):
    rescind("ingest", folder, "--source", "open")
    for _ in range(2):  # the second Revocation must not be taken for the withdrawn one
        name = rescind("revoke", "--source", "open", "--yes", "--wait", "-o", "json")["metadata"]["name"]
        assert not site.finds("zorblat")
        rescind("withdraw", name)
        assert site.finds("zorblat")


def test_a_misspelled_target_does_not_look_like_success(rescind, site):
    assert "NothingMatched" in rescind("revoke", "--source", "nortwind", "--yes", "--wait", status=3)
    assert "cannot be blank" in rescind("revoke", "--subject", "", "--tenant", "acme", "--yes", status=1)


def test_find_writes_a_revocation_that_holds_no_name(rescind, site, folder, tmp_path):
    rescind("ingest", folder, "--source", "open")
    assert "Found in 1 of 2" in rescind("find", "jane roe", "--write", "review.yaml")
    written = (tmp_path / "review.yaml").read_text()
    assert "jane" not in written.lower()
    assert site.finds("Roe")
    rescind("apply", "-f", "review.yaml")
    site.wait("revocation", yaml.safe_load(written)["metadata"]["name"], "Blocked")
    assert (site.finds("Roe"), site.finds("zorblat")) == (False, True)


def test_files_of_one_name_from_two_places_are_two_documents(rescind, site, folder):
    (folder / "sub" / "a.txt").write_text("The quennel is \x1b[31mgreen.")
    (folder / "big.txt").write_bytes(b"x" * (limits.FILE_BYTES + 1))
    output = rescind("ingest", "docs/a.txt", "docs/sub/a.txt", "docs/big.txt", "--source", "open", status=1)
    assert "big.txt: not ingested, because it is larger than 48 MiB" in output
    assert (site.finds("zorblat"), site.finds("quennel")) == (True, True)
    assert "\ufffd[31m" in rescind("search", "quennel", "--tenant", "acme")


def test_an_edit_replaces_its_document_after_the_folder_has_moved(rescind, site, folder):
    rescind("ingest", folder, "--source", "open")
    moved = folder.rename(folder.with_name("moved"))
    assert "2 unchanged" in rescind("ingest", moved, "--source", "open")
    (moved / "a.txt").write_text("The quennel is green.")
    assert "1 replaced" in rescind("ingest", moved, "--source", "open")
    assert not site.finds("zorblat")


def test_an_encoding_that_is_not_unicode_is_noted_or_asked_for(rescind, site, folder):
    (folder / "west.txt").write_text("Ask Müller.", "cp1252")
    (folder / "east.txt").write_text("Спросите Ивана.", "cp1251")
    assert "was read as cp1252" in rescind("ingest", "docs/west.txt", "--source", "open")
    assert "--encoding" in rescind("ingest", "docs/east.txt", "--source", "open", status=1)
    rescind("ingest", "docs/east.txt", "--source", "open", "--encoding", "cp1251")
    assert site.finds("Müller") and site.finds("Ивана")


def test_a_dry_run_counts_what_an_ingestion_with_sidecars_then_adds(rescind, site, tmp_path):
    (folder := tmp_path / "more").mkdir()
    (folder / "a.txt").write_text("The ferry leaves at dawn. " * 200)
    (folder / "a.txt.metadata.json").write_text('{"metadata": {"year": 2026}}')
    (folder / "b.csv").write_text("text,year\nThe zorblat is purple.,2020\nThe quennel is green.,2021")
    (folder / "b.metadata.json").write_text("{}")
    estimate = rescind("ingest", folder, "--source", "open", "--dry-run", "-o", "json")
    assert (site.points(), [one["filename"] for one in estimate["failed"]]) == ([], ["b.metadata.json"])
    assert "describes no file" in rescind("ingest", folder, "--source", "open", "--metadata", "team=x", status=1)
    assert (estimate["documents"], estimate["chunks"]) == (3, len(site.points()))
    hits = rescind("search", "a", "--tenant", "acme", "--filter", "year>2020", "--filter", "team=x", "-o", "json")
    assert {hit["metadata"]["year"] for hit in hits} == {2026, "2021"}


def test_a_manifest_reads_the_same_however_it_was_saved(rescind, tmp_path):
    path = tmp_path / "press.yaml"
    assert "source/press created" in rescind("apply", "-f", "-", input=MANIFEST)
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_bytes(f"---\n{MANIFEST}---\n".replace("\n", "\r\n").encode(encoding))
        assert "unchanged" in rescind("apply", "-f", path)
    path.write_text(json.dumps(rescind("get", "sources", "-o", "json")))
    assert rescind("apply", "-f", path).count("unchanged") == 3
    assert "deleted" in rescind("delete", "source", "press")


def test_a_malformed_manifest_names_its_line(rescind, tmp_path):
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))
    faults = {
        MANIFEST * 2: 'line 9: "apiVersion" is given twice',
        "spec:\n\tkey: 1": "line 2",
        "": "no resources",
        bomb: "limit of 4 MiB",
    }
    for text, message in faults.items():
        (tmp_path / "bad.yaml").write_text(text)
        assert message in rescind("apply", "-f", tmp_path / "bad.yaml", status=1)


def test_a_key_is_printed_alone_and_needs_no_tenant_option(rescind, site):
    key = rescind("key", "create", "acme").strip()
    site.add("open", "a.txt", "The zorblat is purple.")
    assert (
        "purple"
        in CliRunner().invoke(main, ["search", "zorblat"], env={"RESCIND_URL": site.url, "RESCIND_API_KEY": key}).output
    )
    assert 'no Tenant "akme"' in rescind("key", "create", "akme", status=1)


def test_no_command_imports_the_servers_libraries_before_it_needs_them():
    imports = "; ".join(f"import rescind_cli.commands.{name}" for name in COMMANDS)
    loaded = subprocess.check_output([sys.executable, "-c", f"{imports}; import sys; print(*sys.modules)"], text=True)
    assert "httpx" in loaded.split()
    assert not {"sqlalchemy", "numpy", "ray", "torch", "isodate", "psutil"} & set(loaded.split())
