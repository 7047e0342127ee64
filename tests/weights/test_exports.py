"""What goes into a training corpus, and what stays out."""

import json
import random

import pyarrow.parquet
import pytest

from rescind.errors import RescindError
from rescind.exports import writing
from rescind.receipts import dsse
from tests.rig.adapters import lines
from tests.rig.api import resource, source
from tests.rig.repeats import prose
from tests.weights.conftest import free, rows, spam


def texts(found):
    return sorted(row["text"] for row in found)


def manifest(folder):
    return json.loads(dsse.unverified_payload((folder / "manifest.json").read_text()))["predicate"]


@pytest.mark.parametrize(("database", "seed"), [("sqlite", 0), ("sqlite", 1), ("postgres", 2)])
def test_exactly_the_text_that_nothing_speaks_against_is_exported(site, export, tmp_path, seed):
    """Each Source and each document is clean, or has a fault drawn by lot."""
    lots, clean, count = random.Random(seed), set(), 0
    faults = [
        *({"license": one} for one in ("CC-BY-NC-4.0", "MIT AND LicenseRef-Deal", "free to use", "LicenseRef-Owned")),
        *({"derivedFrom": one} for one in (["northwind"], ["synthetic"], ["open", "northwind"], ["open"])),
        *({"acquisition": None}, {"expires": "2099-01-01"}, {"tenant": "acme"}, {"protected": True}),
    ]
    specs = {f"s{n}": spec for n, spec in enumerate([*lots.sample(faults, 7), *[{}] * 4])}
    site.apply(free("synthetic", derivedFrom=["northwind"]))
    site.apply(*(free(name, **{"license": lots.choice(["MIT", "CC-BY-4.0"]), **spec}) for name, spec in specs.items()))
    doomed = []
    site.add("open", "personal.txt", "About Jo.", ["jo"])
    for name, spec in specs.items():
        own = [{"license": "CC-BY-NC-4.0"}, {"license": "all mine"}, {"subjects": ["jane"]}, {"license": "CC0-1.0"}, {}]
        for number in range(2 if spec else 8):
            text, fields, count = prose(count, 30), lots.choice(own), count + 1
            document = site.add(name, f"{number}.jsonl", lines([{"text": text, **fields}]))
            fate = lots.choice(["revoked", "copy revoked", "copy tagged", *["kept"] * 5])
            if fate.startswith("copy"):
                document = site.add("northwind", f"{count}.txt", text, ["joe"] * (fate == "copy tagged"))
            doomed += [document] * fate.endswith("revoked")
            if not spec and name != "s7" and fields in own[3:] and fate == "kept":
                clean.add(text)
    site.revoke("erased", documents=doomed[::2])
    site.revoke("blocked", "Blocked", immediate=False, documents=doomed[1::2])
    site.revoke("whole", "Blocked", immediate=False, source="s7")
    assert texts(export("mixed")) == sorted(clean) and clean
    said = manifest(tmp_path / "mixed")
    assert said["considered"] - sum(stage["removed"] for stage in said["funnel"]) == len(clean)


def test_tiers_add_up_and_the_files_are_whole_signed_and_credited(site, rescind, export, tmp_path, monkeypatch):
    code = "".join(
        f"def f{n}(x):\n    if x > {n}:\n        return x * {n}\n    return {n}\n\n" for n in range(90)
    ).strip()
    site.apply(free("old"), free("code", "MIT"), free("wiki", "CC-BY-4.0", attribution="The\nWiki"))
    documents = {
        name: site.add(name, "a.txt", text) for name, text in {"old": "Old.", "code": code, "wiki": "New."}.items()
    }
    assert texts(export("one", "--up-to", "public-domain")) == ["Old."]
    assert texts(export("two", "--up-to", "permissive-software")) == ["Old.", code]
    assert texts(export("only", "--source", "wiki")) == ["New."]
    assert "may not be in weights" in rescind("export", tmp_path / "no", "--up-to", "high-risk", status=1)
    assert "already" in rescind("export", tmp_path / "no", "--name", "two", status=1)
    assert "not empty" in rescind("export", tmp_path / "two", status=1)

    monkeypatch.setattr(writing, "SHARD_DOCUMENTS", 1)
    monkeypatch.setattr("rescind.reading.PAGE_VERSIONS", 1)
    folder = tmp_path / "All 2027"
    assert "exports: [all-2027]" in rescind("export", folder)
    said = manifest(folder)
    for shard in said["shards"]:
        assert pyarrow.parquet.read_table(folder / shard["file"])["document"].to_pylist() == shard["documents"]
    assert len(said["shards"]) == sum(said["extractors"].values()) == 3 and said["thresholds"]["repeatShare"]
    assert f"{documents['wiki']} | The Wiki | CC-BY-4.0\n" in (folder / "ATTRIBUTION.txt").read_text()

    (key := tmp_path / "key.pem").write_text(site.public_keys())
    assert "authentic" in rescind("verify", folder, "--key", key)
    (folder / "data/more.parquet").write_text("")
    assert "not part" in rescind("verify", folder, "--key", key, status=1)
    (folder / said["shards"][0]["file"]).write_text("")
    assert "was changed" in rescind("verify", folder, "--key", key, status=1)
    assert [one["documents"] for one in rescind("get", "exports", "-o", "json")["items"]] == [1, 2, 1, 3]


def test_repeats_listed_strings_and_poor_text_are_left_out(site, rescind, export, tmp_path):
    site.apply(free("web"), source("junk"), source("fine"))
    site.ingest("junk", {"all.jsonl": lines({"text": spam(seed)} for seed in range(25))})
    site.ingest("fine", {"all.jsonl": lines({"text": prose(seed, 40)} for seed in range(25))})
    kept, named = prose(100, 40), f"{prose(101, 40)} By Zoë\nO’Hara (a+b)."
    site.ingest("web", {"a.txt": kept, "b.txt": kept.upper(), "c.txt": named, "d.txt": spam(99)})
    assert (len(export("all", "--keep-duplicates")), len(export("once"))) == (4, 3)
    others = "".join(f"{prose(seed, 3)}\r\n" for seed in range(5000, 9000))
    (tmp_path / "names.txt").write_text(f"{others}\r\nzoe o'hara (a+b) \r\n", "utf-16")
    found = export("sifted", "--without", tmp_path / "names.txt", "--good", "fine", "--poor", "junk")
    assert [text.lower() for text in texts(found)] == [kept.lower()]
    said = manifest(tmp_path / "sifted")
    assert [stage["removed"] for stage in said["funnel"][-3:]] == [1, 1, 1] and "zoe" not in json.dumps(said).lower()
    assert "20 documents of each kind" in rescind(
        "export", tmp_path / "no", "--good", "web", "--poor", "junk", status=1
    )


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_revocation_in_mid_export_ends_it_and_the_receipt_owns_up_to_the_files(site, rescind, tmp_path):
    site.apply(free("web"))
    document, _ = site.add("web", "a.txt", "The zorblat is purple."), site.add("web", "b.txt", "The rest.")
    for name, until in (("first", "Blocked"), ("second", "Ready")):
        id = site.admin.post("exports", name="broken")["id"]
        assert not site.admin.post("exports", id, "parts")["isLast"]
        site.revoke(name, until, immediate=until == "Ready", documents=[document])
        with pytest.raises(RescindError, match=r"Revocation.* Run it again"):
            site.admin.post("exports", id, "parts")
        if until == "Blocked":
            rescind("withdraw", name)
    assert "2 unfinished exports" in site.receipt("second").remains[0]
    rescind("export", tmp_path / "broken", "--format", "jsonl")
    assert texts(rows(tmp_path / "broken")) == ["The rest."]


def test_an_export_with_nothing_in_it_says_why_and_a_tenant_gets_none(site, rescind, tmp_path):
    site.apply(resource("LicenseTier", "high-risk", allows=["datastore", "weights"]), free("deal", "LicenseRef-Deal"))
    site.add("deal", "a.txt", "Risky."), site.add("open", "b.txt", "Free.")
    said = rescind("export", tmp_path / "none", status=1)
    assert "1 whose tier is not allowed" in said and "1 with no acquisition record" in said
    assert not any((tmp_path / "none").iterdir())
    key = site.admin.post("keys", tenant="acme")["key"]
    with pytest.raises(RescindError, match="administrator"):
        type(site.admin)(site.url, key).post("exports", name="mine")
