"""What each kind of target takes, and what it leaves."""

from datetime import timedelta

import openai
import pytest

from rescind.errors import RescindError
from rescind.values import now
from tests.rig.api import eventually, resource, source


def counts(receipt):
    return {artifact.kind: artifact.count for artifact in receipt.artifacts}


def everything_served(site):
    """What every read route gives out."""
    answer = site.openai().chat.completions.create(
        model="assistant", messages=[{"role": "user", "content": "zorblat quennel"}], max_tokens=60
    )
    found = site.admin.post("find", phrases=["zorblat", "quennel"])
    return [str(site.search("zorblat quennel")), answer.to_json(), str(found), str(site.admin.get("documents"))]


@pytest.mark.parametrize("qdrant_url", [None, "local-mode"])
def test_a_revoked_source_is_absent_from_every_read_route_also_after_a_restart(furnished, qdrant_url):
    site = furnished(qdrant_url=qdrant_url)
    revoked = site.add("northwind", "zorblat.txt", "The zorblat is purple.")
    site.add("open", "quennel.txt", "The quennel is green.")
    assert all("zorblat" in served and revoked in served for served in everything_served(site))

    def check():
        for served in everything_served(site):
            assert "quennel" in served
            assert not any(gone in served for gone in ("purple", "zorblat.txt", revoked))

    site.revoke("ends", source="northwind", immediate=False, until="Blocked")
    check()
    site.revoke("ends", source="northwind")
    check()
    site.restart()
    site.wait("model", "assistant")
    check()
    receipt = site.receipt("ends")
    assert counts(receipt) == {"attention cache": 1, "chunk": 1, "document key": 1}
    assert any("out of reach" in sentence for sentence in receipt.not_checked) == bool(qdrant_url)
    assert site.reason("source", "northwind") == "Revoked"


@pytest.mark.parametrize(
    "target",
    [
        {"source": "nortwind"},
        {"subject": "nobody@example.com"},
        {"documents": ["doc-000000000001"]},
        {"tenant": "akme"},
        {"license": "WTFPL"},
        {"tier": "owned"},
    ],
)
def test_a_target_that_matches_nothing_never_gets_a_receipt_of_removal(site, target):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    status = site.revoke("typo", until="Stalled", **target)["status"]
    assert {c["type"] for c in status["conditions"] if c["status"] == "True"} == {"Stalled"}
    assert site.reason("revocation", "typo") == "NothingMatched"
    receipt = site.receipt("typo")
    assert (receipt.outcome, receipt.artifacts, receipt.times.erased) == ("NothingMatched", [], None)
    assert receipt.searched
    assert site.finds("zorblat")


def test_nothing_matched_is_for_good_but_a_subject_is_still_refused(site):
    site.revoke("early", source="later", until="Stalled")
    site.revoke("person", subject="jane@example.com", until="Stalled")
    site.apply(source("later"))
    site.add("later", "a.txt", "The zorblat is purple.")
    site.revoke("early", source="later", until="Stalled")
    assert site.finds("zorblat")
    assert '"person"' in site.ingest("later", {"b.txt": "About her."}, ["jane@example.com"])[0]["error"]


def test_subject_ids_match_however_they_were_typed(site):
    site.add("open", "a.txt", "The zorblat is purple.", ["Jane@Example.com "])
    site.add("northwind", "b.txt", "The quennel is green.", ["\u200bcustomer  17"])
    site.add("open", "c.txt", "The marlock is red.", ["john@example.com"])
    site.revoke("forget", subject=["jane@example.com", "Customer 17"])
    assert [site.finds(word) for word in ("zorblat", "quennel", "marlock")] == [False, False, True]


def test_a_digest_stands_for_a_subject_in_a_manifest(site):
    site.add("open", "a.txt", "The zorblat is purple.", ["jane@example.com"])
    (digest,) = site.admin.post("digests", subjects=["JANE@example.com"])["digests"]
    site.revoke("forget", subjectDigest=digest)
    assert not site.finds("zorblat")
    assert site.apply(resource("Revocation", "forget", target={"subject": "jane@example.com"})) == ["unchanged"]


def test_a_subject_revoked_for_one_tenant_stays_with_the_others(site):
    site.apply(source("acme-crm", tenant="acme"), source("globex-crm", tenant="globex"))
    for name in ("acme-crm", "globex-crm"):
        site.add(name, "jane.txt", "The zorblat is purple.", ["jane@example.com"])
    site.add("open", "shared.txt", "The quennel is green.", ["jane@example.com"])
    site.revoke("forget", subject="jane@example.com", tenant="acme")
    assert (site.finds("zorblat", "acme"), site.finds("zorblat", "globex"), site.finds("quennel")) == (
        False,
        True,
        True,
    )
    assert site.add("globex-crm", "again.txt", "The zorblat is purple.", ["jane@example.com"])
    assert "globex" not in site.receipt("forget").model_dump_json()


def test_an_excepted_document_is_kept_and_the_receipt_says_why(site):
    invoice = site.add("open", "invoice.txt", "The zorblat is purple.", ["jane"])
    site.add("open", "letter.txt", "The quennel is green.", ["jane"])
    site.revoke("forget", subject="jane", **{"except": [{"document": invoice, "reason": "tax law"}]})
    assert (site.finds("zorblat"), site.finds("quennel")) == (True, False)
    assert f"Document {invoice} was excepted: tax law" in site.receipt("forget").remains


def test_all_versions_of_a_document_go(site):
    first = site.add("open", "a.txt", "The zorblat is purple.", ["jane"])
    assert site.add("open", "a.txt", "The quennel is green.") == first
    assert (site.finds("zorblat"), site.finds("quennel"), len(site.points())) == (False, True, 2)
    site.revoke("forget", subject="jane")
    assert (counts(site.receipt("forget"))["document key"], site.points()) == (2, [])
    assert site.ingest("open", {"old.txt": "The zorblat is purple."})[0]["result"] == "failed"


def test_named_documents_go_and_unknown_ids_are_listed(site):
    document = site.add("open", "a.txt", "The zorblat is purple.")
    site.add("open", "b.txt", "The quennel is green.")
    site.revoke("some", documents=[document, "doc-000000000001"])
    assert (site.finds("zorblat"), site.finds("quennel")) == (False, True)
    assert "These ids matched nothing: doc-000000000001." in site.receipt("some").searched


def test_a_tenant_loses_its_own_content_and_its_keys(site):
    site.apply(source("acme-crm", tenant="acme"))
    site.add("acme-crm", "a.txt", "The zorblat is purple.")
    site.add("open", "b.txt", "The quennel is green.")
    client = site.openai("acme")
    site.revoke("leaves", tenant="acme")
    with pytest.raises(openai.PermissionDeniedError):
        client.models.list()
    assert (len(site.points()), site.finds("quennel", "globex")) == (1, True)


def test_a_licence_takes_the_sources_that_cannot_do_without_it(site):
    licences = {"alone": "gpl-3.0-only", "both": "MIT AND GPL-3.0-only", "either": "MIT OR GPL-3.0-only"}
    for name, licence in licences.items():
        site.apply(source(name, licence))
        site.add(name, "a.txt", f"The word is {name}.")
    site.revoke("copyleft", license="GPL-3.0-only")
    assert {hit["source"] for hit in site.search("word")} == {"either"}


def test_a_tier_stops_the_models_trained_on_it(site):
    site.apply(resource("Model", "trained", base="scripted", trainedOn=["public-domain"]))
    site.wait("model", "trained")
    site.revoke("all-of-it", tier="public-domain")
    with pytest.raises(openai.APIStatusError, match="trained on revoked content"):
        site.openai().chat.completions.create(model="trained", messages=[{"role": "user", "content": "Hello"}])
    assert "which still hold it. They are not served." in site.receipt("all-of-it").remains[0]


@pytest.mark.parametrize("immediate", [True, False])
def test_a_revoked_document_is_refused_when_it_comes_again_in_any_form(site, immediate):
    document = site.add("open", "a.txt", "The zorblat\nis purple.")
    site.revoke("gone", documents=[document], immediate=immediate, until="Ready" if immediate else "Blocked")
    again = {"a.txt": "The zorblat\nis purple.", "b.md": "The zorblat\r\nis purple.\r\n".encode("utf-16")}
    assert [result["error"] for result in site.ingest("open", again)] == ['Revocation "gone" covers it'] * 2
    assert site.add("northwind", "a.txt", "The zorblat\nis purple."), "another Source is another grant of rights"


def test_a_revoked_source_is_retired_until_new_rights_supersede_it(site):
    files = {"a.txt": "The zorblat is purple."}
    site.ingest("northwind", files)
    site.revoke("ends", source="northwind")
    site.admin.delete("resources", "source", "northwind")
    site.apply(source("northwind"), source("renamed"), source("renewed", supersedes=["ends"]))
    with pytest.raises(RescindError, match='revoked by Revocation "ends"'):
        site.ingest("northwind", {"new.txt": "Anything."})
    assert site.ingest("renamed", files)[0]["result"] == "failed"
    assert site.ingest("renewed", files)[0]["result"] == "added"
    assert site.finds("zorblat")
    with pytest.raises(RescindError, match="supersedes cannot change"):
        site.apply(source("renamed", supersedes=["ends"]))


def test_the_same_text_under_another_grant_stays_and_the_receipt_says_so(site):
    for name in ("northwind", "open"):
        site.add(name, "a.txt", "The zorblat is purple.")
    site.revoke("ends", source="northwind")
    assert [hit["source"] for hit in site.search("zorblat")] == ["open"]
    assert "1 other document with the same text, outside the target." in site.receipt("ends").remains


def test_one_receipt_however_often_a_revocation_is_applied_or_deleted(site):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    site.admin.delete("resources", "source", "northwind")
    site.revoke("ends", source="northwind")
    assert (counts(site.receipt("ends"))["chunk"], site.points()) == (1, []), "a pruned Source's content is erased"
    first = site.admin.envelope("ends")
    site.revoke("ends", source="northwind")
    site.admin.delete("resources", "revocation", "ends")
    site.revoke("ends", source="northwind")
    assert site.admin.envelope("ends") == first
    assert site.admin.get("log")["checkpoint"].splitlines()[1] == "1"
    with pytest.raises(RescindError, match="target cannot change"):
        site.revoke("ends", source="open")


def test_a_source_revokes_itself_when_its_rights_expire(site):
    site.add("northwind", "a.txt", "The zorblat is purple.")
    site.apply(source("northwind", expires=(now() + timedelta(seconds=1)).isoformat()))
    (revocation,) = eventually(lambda: site.admin.get("resources", "revocations")["items"])
    assert revocation["spec"]["target"] == {"source": "northwind"}
    site.wait("revocation", revocation["metadata"]["name"], "Blocked")
    assert not site.finds("zorblat")


def test_the_feed_tells_each_tenant_which_copies_to_purge(site):
    site.apply(source("acme-crm", tenant="acme"))
    private, shared = (site.add(name, "a.txt", f"About {name}.", ["jane"]) for name in ("acme-crm", "open"))
    site.revoke("forget", subject="jane")
    globex = type(site.admin)(site.url, site.admin.post("keys", tenant="globex")["key"])
    page = globex.get("erased")
    assert page["documents"] == [shared]
    assert globex.get("erased", after=page["next"])["documents"] == []
    assert set(site.admin.get("erased")["documents"]) == {private, shared}


def test_a_refusal_says_so_when_an_untagged_copy_is_still_served(site):
    document = site.add("open", "a.txt", "The zorblat is purple.")
    site.revoke("forget", subject="jane", until="Stalled")
    assert (
        f"Revoke that too: {document}" in site.ingest("open", {"a.txt": "The zorblat is purple."}, ["jane"])[0]["error"]
    )


def test_the_receipt_names_what_new_rights_keep_and_no_subject(site):
    site.add("open", "a.txt", "The zorblat is purple.", ["amy@x.org"])
    request = {"subject": "amy@x.org\u200b", "spec": {"reason": "AMY@x.org asked"}}
    site.revoke("forget", immediate=False, until="Blocked", **request)
    site.apply(source("consent", supersedes=["forget"]))
    site.add("consent", "b.txt", "The quennel is green.", ["amy@x.org"])
    site.revoke("forget", **request)
    receipt = site.receipt("forget")
    assert (site.finds("quennel"), receipt.reason) == (True, "[subject] asked")
    assert any("supersede this Revocation (1 Source)" in sentence for sentence in receipt.remains)
