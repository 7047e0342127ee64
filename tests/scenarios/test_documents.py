"""Real documents in, what they say of themselves, and what that means for a revocation."""

import base64
import json

import pytest

from rescind.errors import RescindError
from tests.rig import disk, documents
from tests.rig.api import resource, source, upload

PHRASES = {
    "002-trivial-libre-office-writer.pdf": "consetetur sadipscing elitr",
    "REPAIR-2022-INV-001_multipage.pdf": "Gabriel Diaz",
    "codeblock.md": "forget me this weekend",
    "crazyones-pdfa.pdf": "The misfits",
    "docx-tables.docx": "Table with merged cells",
    "fake-email-attachment.eml": "this is a fake attachment",
    "fake-html-cp1252.html": "köttbullar med lingonsylt",
    "handbook-1p.docx": "supervises standing trustees",
    "mime-different-plain-html.eml": "Ray Tomlinson",
    "pdflatex-4-pages.pdf": "Huardest gefburn",
    "pdflatex-image.pdf": "Your Chapter",
    "semicolon-delimited.csv": "veniam, quis",
    "simple-table.md": "Juicy Apples",
    "test_mskanji.csv": "佐藤太郎",
    "test_wikipedia.html": "Altair 8800",
    "test_with_comment.docx": "This is a test comment",
}
STORY = (
    "The keeper of the lighthouse climbs two hundred steps each evening, trims the wick of the great lamp, and writes "
    "the weather into a book bound in green leather, before he sits down to a supper of herring and black bread."
)


def lines(*records):
    return "\n".join(map(json.dumps, records))


def send(site, name, *files):
    return site.admin.post("sources", name, "documents", files=files)["files"]


def with_sidecar(name, text, sidecar):
    return upload(name, text) | {"sidecar": base64.b64encode(sidecar).decode()}


@pytest.mark.parametrize("database", ["sqlite"])
def test_every_public_document_goes_in_and_is_found_by_a_phrase_of_its_own(site, rescind, public):
    results = rescind("ingest", public("documents"), "--source", "open", "-o", "json")
    assert {result["filename"]: result["result"] for result in results} == dict.fromkeys(PHRASES, "added")
    for name, phrase in PHRASES.items():
        assert any(hit["filename"] == name and phrase in hit["text"] for hit in site.search(phrase, k=5)), name
    tools = {one["filename"]: one["readBy"] for one in site.admin.get("documents")["documents"]}
    assert tools["test_mskanji.csv"].endswith("encoding=cp932, delimiter=',', chunk tokens=250")


def test_a_hit_names_its_title_page_and_section(site):
    files = {
        "a.pdf": documents.pdf("Gulls.", "The zorblat is purple.", title="Field guide"),
        "b.md": "# Guide\n\n## Quennels\n\n" + "They are green. " * 200,
        "scan.pdf": documents.pdf(""),
    }
    assert [result["result"] for result in site.ingest("open", files)] == ["added", "added", "failed"]
    assert site.search("zorblat")[0].items() >= {"title": "Field guide", "page": 2}.items()
    assert site.search("green quennels")[0]["section"].startswith("Guide")


def test_records_are_documents_of_their_own_and_follow_their_file(site):
    first = {"id": 1, "text": "The zorblat is purple.", "subjects": ["Jane@Example.com "], "url": "https://example.com"}
    second, third = {"id": 2, "text": "The quennel is green."}, {"text": "The marlock is red."}
    before = site.ingest("open", {"a.jsonl": lines(first, second, third, {"id": 2, "text": "Another."})})
    assert [(one["record"], one["result"]) for one in before[2:]] == [("line 3", "added"), ("line 4", "failed")]

    after = site.ingest("open", {"a.jsonl": lines({**second, "text": "The quennel is blue."}, first)})
    assert [(one["result"], one["document"]) for one in after] == [
        ("replaced", before[1]["document"]),
        ("unchanged", before[0]["document"]),
    ]
    assert (site.finds("blue"), site.finds("green"), site.finds("marlock")) == (True, False, False)
    site.ingest("open", {"a.jsonl": lines(first) + "\n{broken"})
    assert site.finds("blue"), "the line that cannot be read may be that record"

    site.revoke("forget", subject="jane@example.com")
    assert (site.finds("zorblat"), site.finds("quennel")) == (False, True)
    assert 'Revocation "forget"' in site.ingest("open", {"b.jsonl": lines(first)})[0]["error"]


def test_a_sidecar_describes_its_file_and_a_bad_one_keeps_it_out(site):
    sidecar = (
        "id: 007\nurl: null\ntitle: Zoë\nlicence: CC BY 4.0\nsubjects: a-1; b-2\nmetadata: {author: The authors}\r\n"
    )
    (first,) = send(site, "open", with_sidecar("a.txt", "The zorblat is purple.", sidecar.encode("utf-16")))
    said = {"id": "007", "title": "Zoë", "documentLicense": "CC BY 4.0", "tier": "attribution"}
    assert site.search("zorblat")[0].items() >= {**said, "attribution": "The authors"}.items()
    (moved,) = send(site, "open", with_sidecar("b.txt", "The zorblat is blue.", b'{"id": "007"}'))
    assert (moved["result"], moved["document"]) == ("replaced", first["document"])
    assert site.admin.get("documents")["documents"][0]["subjects"] == ["a-1", "b-2"]

    for bad, cause in {
        b"subject: a-1": "subject: unknown field",
        b'{"id": ': "not valid JSON",
        b"id: 1\nid: 2": "twice",
        b"- a-1": "not a mapping",
    }.items():
        assert cause in send(site, "open", with_sidecar("c.txt", "The quennel is green.", bad))[0]["error"]
    assert not site.finds("quennel")


@pytest.mark.parametrize("target", [{"license": "CC-BY-NC-4.0"}, {"license": "By the  Estate"}, {"tier": "high-risk"}])
def test_a_documents_own_licence_tightens_its_tier_and_is_revoked_with_it(site, target):
    license = "by the estate" if "Estate" in str(target) else "CC BY-NC 4.0"
    records = (
        {"id": 1, "text": "The zorblat is purple.", "license": license},
        {"id": 2, "text": "The quennel is green."},
    )
    results = site.ingest("open", {"a.jsonl": lines(*records)})
    assert bool(results[0].get("notes")) == ("estate" in license)
    assert [site.search(word)[0]["tier"] for word in ("zorblat", "quennel")] == ["high-risk", "public-domain"]
    site.revoke("ends", until="Blocked", immediate=False, **target)
    assert (
        site.ingest("open", {"a.jsonl": lines({**records[0], "license": "CC0"}, records[1])})[0]["result"] == "failed"
    )
    assert (site.finds("zorblat"), site.finds("quennel")) == (False, True)
    site.revoke("ends", **target)
    assert site.receipt("ends").artifacts[1].count == 1


def test_a_licence_in_words_is_revoked_by_its_clear_part_or_its_tier_and_can_end_a_documents_service(site):
    site.apply(
        resource("LicenseTier", "estate", licenses=["Estate terms"]),
        resource("LicenseTier", "no", licenses=["ISC"], allows=[]),
    )
    words = {"zorblat": ["CC-BY-4.0", "Our own terms"], "quennel": "Estate terms", "marlock": "MIT"}
    records = [{"id": word, "text": f"The {word} is here.", "license": license} for word, license in words.items()]
    site.ingest("open", {"a.jsonl": lines(*records)})
    site.revoke("first", license="CC-BY-4.0")
    site.revoke("second", tier="estate")
    assert [*map(site.finds, words)] == [False, False, True]
    assert "may not enter" in site.ingest("open", {"a.jsonl": lines({**records[2], "license": "ISC"})})[0]["error"]
    assert not site.finds("marlock")


def test_a_subject_can_be_tagged_later_but_not_after_their_revocation(site, rescind):
    first, second = (site.add("open", f"{word}.txt", f"The {word} is here.") for word in ("zorblat", "quennel"))
    rescind("tag", first, "--subject", "Jane@Example.com ")
    site.revoke("forget", subject="jane@example.com")
    assert (site.finds("zorblat"), site.finds("quennel")) == (False, True)
    assert f"Revoke it by its id: {second}" in rescind("tag", second, "--subject", "jane@example.com", status=1)
    assert "no document" in rescind("tag", first, "--subject", "other", status=1)


@pytest.mark.parametrize("qdrant_url", [None, "local"])
def test_a_filter_narrows_a_search_and_leaves_no_value_on_disk(furnished, qdrant_url):
    site = furnished(qdrant_url=qdrant_url)
    records = [
        {"id": n, "text": f"Zorblat number {n}.", "year": 2000 + n, "team": f"zq-team{n % 2}"} for n in range(80)
    ]
    site.ingest("open", {"a.jsonl": lines(*records)})

    def found(*parts):
        filter = {"type": "and", "filters": [dict(zip(("key", "type", "value"), part, strict=True)) for part in parts]}
        return sorted(
            int(hit["id"]) for hit in site.tenant("acme").post("search", query="zorblat", filter=filter)["hits"]
        )

    assert found(("year", "gt", 2074), ("team", "ne", "zq-team1")) == [76, 78]
    site.revoke("one", documents=[site.search("Zorblat number 76.")[0]["document"]])
    assert found(("year", "gte", 2075), ("team", "eq", "zq-team0")) == [78]
    assert not disk.holding(site.settings.home, ["zq-team"])
    assert len(site.admin.post("find", phrases=["zq-team1"])["documents"]) == 40


@pytest.mark.parametrize(
    ("copy", "said"), [(STORY, "with the same text"), (STORY.replace("trims", "cuts"), "Near copies")]
)
def test_a_copy_is_shown_once_and_outlives_the_other_sources_revocation(site, copy, said):
    site.apply(source("acme-own", tenant="acme"))
    site.add("northwind", "a.txt", STORY)
    site.ingest("acme-own", {f"{n}.txt": copy for n in range(70)} | {"other.txt": "The ferry leaves at dawn."})
    assert [hit["filename"] == "other.txt" for hit in site.search("lighthouse keeper", k=2)] == [False, True]
    site.revoke("ends", source="northwind")
    assert site.search("lighthouse keeper")[0]["source"] == "acme-own"
    assert any(said in sentence for sentence in site.receipt("ends").remains)


@pytest.mark.parametrize("theirs", [{"tenant": "globex"}, {"readers": ["globex"]}])
def test_a_receipt_says_nothing_of_a_copy_that_its_tenant_may_not_read(site, theirs):
    site.apply(source("acme-own", tenant="acme"), source("globex-own", **theirs))
    site.add("acme-own", "a.txt", STORY)
    site.ingest("globex-own", {"a.txt": STORY, "b.txt": STORY.replace("trims", "cuts")})
    site.revoke("ends", source="acme-own")
    assert not any("outside the target" in sentence for sentence in site.receipt("ends").remains)


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_follow_up_leans_on_the_conversation_and_a_new_subject_does_not(site):
    towers = {"Orrowmere lighthouse": 41, "Quillhaven clock tower": 63, "Varnholt chimney": 88}
    site.ingest("open", {f"{name}.txt": f"The {name} is {metres} metres tall." for name, metres in towers.items()})
    site.add("open", "ferry.txt", "The ferry leaves at dawn from Pier 9.")

    def best(first, second):
        turns = [("user", first), ("assistant", "It is old."), ("user", second)]
        messages = [{"role": role, "content": content} for role, content in turns]
        answer = site.openai().chat.completions.create(model="assistant", messages=messages, max_tokens=1)
        return answer.rescind["citations"][0]["filename"]

    for name in towers:
        assert best(f"Who built the {name}?", "How tall is it?") == f"{name}.txt"
        assert best(f"Who built the {name}?", "When does the ferry leave?") == "ferry.txt"


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_reranker_changes_the_order_and_a_wrong_one_is_named(site):
    texts = [
        "How many people live in Varnholt? People ask how many live in Varnholt.",
        "Varnholt has a population of 3,520.",
    ]
    site.ingest("open", {f"{n}.txt": text for n, text in enumerate(texts)})
    before = [hit["score"] for hit in site.search("How many people live in Varnholt?")]
    site.apply(resource("Datastore", "library", readers=["acme"], reranker={}))
    assert [hit["score"] for hit in site.search("How many people live in Varnholt?")] != before
    site.apply(resource("Datastore", "library", readers=["acme"], reranker={"model": "Xenova/all-MiniLM-L6-v2"}))
    with pytest.raises(RescindError, match="is not a cross-encoder"):
        site.search("Varnholt")
