"""Grace, withdrawal, holds, deadlines and shared rebuilds."""

from datetime import datetime, timedelta

import pytest

from rescind.errors import RescindError
from rescind.values import now
from rescind_cli.waiting import holds
from tests.rig.api import eventually, resource, source


def policy(name="default", **spec):
    return resource("RevocationPolicy", name, **spec)


def erasure_waits(site, name, reason):
    return eventually(lambda: site.reason("revocation", name, "Erased") == reason)


def test_a_tier_revoked_by_mistake_comes_back_whole(site):
    site.add("open", "a.txt", "The zorblat is purple.")
    before = site.search("zorblat")
    site.revoke("oops", tier="public-domain", immediate=False, until="Blocked")
    erasure_waits(site, "oops", "Grace")
    assert site.search("zorblat") == []
    site.admin.post("revocations", "oops", "withdrawal")
    assert site.search("zorblat") == before
    assert not holds(site.wait("revocation", "oops", "Stalled"), "Blocked")
    assert site.receipt("oops").outcome == "Withdrawn"

    site.revoke("oops", tier="public-domain", until="Stalled")  # as a GitOps tool would apply it again
    assert site.search("zorblat") == before
    site.wait("source", "open")


def test_erasure_follows_the_grace_and_cannot_then_be_withdrawn(site):
    site.apply(policy(grace="PT1S"))
    site.add("open", "a.txt", "The zorblat is purple.")
    site.revoke("ends", source="open", immediate=False)
    times = site.receipt("ends").times
    assert times.erased - times.received >= timedelta(seconds=1)
    with pytest.raises(RescindError, match="erasure has begun"):
        site.admin.post("revocations", "ends", "withdrawal")


def test_deleting_a_revocation_restores_nothing(site):
    site.apply(policy(grace="PT1S"))
    site.add("open", "a.txt", "The zorblat is purple.")
    site.revoke("ends", source="open", immediate=False, until=None)
    site.admin.delete("resources", "revocation", "ends")
    assert not site.finds("zorblat")
    eventually(lambda: site.admin.get("log")["checkpoint"].splitlines()[1] == "1")
    assert site.points() == []


def test_a_hold_delays_erasure_but_not_the_block_and_outlives_its_policy(site):
    hold = {"name": "case-12", "target": {"source": "northwind"}}
    site.apply(policy("legal", holds=[hold]))
    site.add("northwind", "a.txt", "The zorblat is purple.", ["jane"])
    site.add("open", "b.txt", "The quennel is green.", ["john"])
    site.admin.delete("resources", "policy", "legal")
    site.revoke("forget", subject="jane", until="Blocked")
    erasure_waits(site, "forget", "Held")
    site.revoke("unrelated", subject="john")
    site.apply(policy("legal"))
    site.restart()
    assert (site.finds("zorblat"), len(site.points()), site.reason("revocation", "forget")) == (False, 1, "Held")

    site.apply(policy("legal", holds=[{**hold, "released": True}]))
    site.wait("revocation", "forget")
    assert site.points() == []
    assert site.receipt("forget").delays == ["Erasure waited for the end of 1 legal hold."]


def test_a_hold_keeps_replaced_versions_through_a_rebuild(site):
    site.apply(policy("legal", holds=[{"name": "case", "target": {"subject": "jane"}}]))
    for text in ("First draft.", "Second draft."):
        site.add("open", "held.txt", text, ["jane"])
        site.add("open", "free.txt", f"Another {text}")
    site.add("northwind", "a.txt", "The zorblat is purple.")
    site.revoke("ends", source="northwind")
    assert len(site.points()) == 3


@pytest.mark.parametrize(("deadline", "due"), [("P30D", "2026-03-02"), ("P1M", "2026-02-28")])
def test_a_deadline_runs_from_receipt_and_can_be_extended_on_record(site, deadline, due):
    hold = {"name": "case", "target": {"source": "open"}}
    site.apply(policy(deadline=deadline, holds=[hold]))
    site.add("open", "a.txt", "The zorblat is purple.")
    spec = {"receivedAt": "2026-01-31"}
    assert site.revoke("late", source="open", spec=spec, until="Overdue")["status"]["deadline"].startswith(due)

    site.revoke("late", source="open", spec={**spec, "extensions": [{"by": "P90Y", "reason": "complex"}]}, until=None)
    eventually(lambda: not holds(site.get("revocation", "late"), "Overdue"))
    with pytest.raises(RescindError, match="extension of the deadline cannot change"):
        site.revoke("late", source="open", spec={**spec, "extensions": [{"by": "P1D", "reason": "other"}]})
    site.apply(policy(holds=[{**hold, "released": True}]))
    site.wait("revocation", "late")
    assert "The deadline was extended by P90Y: complex" in site.receipt("late").delays


def test_the_most_urgent_tier_sets_the_policy_and_grace_never_risks_the_deadline(site):
    site.apply(policy("urgent", deadline="PT10H"), resource("LicenseTier", "high-risk", policy="urgent"))
    site.add("open", "a.txt", "One.", ["jane"])
    site.add("northwind", "b.txt", "Two.", ["jane"])
    status = site.revoke("forget", subject="jane", immediate=False, until="Blocked")["status"]
    deadline, erase_after = (datetime.fromisoformat(status[field]) for field in ("deadline", "eraseAfter"))
    assert deadline - now() < timedelta(hours=10)
    assert deadline - erase_after == timedelta(hours=5)


def test_erasures_wait_to_share_a_rebuild_until_they_cover_a_fifth(site):
    site.apply(policy(grace="PT0S", rebuildWindow="P1D"))
    documents = [result["document"] for result in site.ingest("open", {f"{n}.txt": f"Text {n}." for n in range(10)})]
    for number in range(2):
        site.revoke(f"r{number}", documents=[documents[number]], immediate=False, until="Blocked")
        erasure_waits(site, f"r{number}", "SharingRebuild")
    site.revoke("r2", documents=[documents[2]], immediate=False)
    for number in range(2):
        site.wait("revocation", f"r{number}")
    assert (len(site.points()), site.collection()[-2:]) == (7, "-2")


def test_a_hold_on_a_tier_does_not_end_when_a_licence_is_edited(site):
    site.add("open", "a.txt", "The zorblat is purple.")
    site.apply(policy("legal", holds=[{"name": "case", "target": {"tier": "public-domain"}}]))
    site.apply(source("open", "MIT"))
    site.revoke("ends", source="open", until=None)
    erasure_waits(site, "ends", "Held")


def test_an_expiry_long_past_still_gets_its_grace(site):
    site.apply(source("open", "CC0-1.0", expires="2017-01-01"))
    (revocation,) = eventually(lambda: site.admin.get("resources", "revocations")["items"])
    erasure_waits(site, revocation["metadata"]["name"], "Grace")
