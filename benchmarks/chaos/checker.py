"""Judges a run from outside: by PostgreSQL's own record of commits, the tap, and what clients saw."""

import base64
import json
from collections import Counter, defaultdict
from dataclasses import dataclass

from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey

from rescind.receipts import keys

TRIGGERS = """
CREATE SCHEMA chaos;
CREATE TABLE chaos.events (kind text, name text, epoch bigint, at float8 DEFAULT extract(epoch FROM clock_timestamp()));
CREATE FUNCTION chaos.note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF TG_ARGV[0] = 'acknowledged' THEN INSERT INTO chaos.events VALUES (TG_ARGV[0], NEW.id, NEW.acknowledged);
    ELSE INSERT INTO chaos.events VALUES (TG_ARGV[0], NEW.name, NEW.epoch); END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER acknowledged AFTER INSERT OR UPDATE OF acknowledged ON leases
    FOR EACH ROW EXECUTE FUNCTION chaos.note('acknowledged');
CREATE TRIGGER buried AFTER INSERT ON tombstones FOR EACH ROW EXECUTE FUNCTION chaos.note('buried');
CREATE TRIGGER blocked AFTER UPDATE OF status ON resources FOR EACH ROW
    WHEN (NEW.status::jsonb @> '{"conditions": [{"type": "Blocked", "status": "True"}]}')
    EXECUTE FUNCTION chaos.note('blocked');
"""


@dataclass
class Findings:
    requests: int
    requests_that_saw_a_target: int
    releases: int
    seen_after_blocked: int
    released_after_acknowledgement: int


def leaks(history, events, tap):
    buried, blocked, acknowledged = {}, {}, defaultdict(list)
    for kind, name, epoch, at in sorted(events, key=lambda event: event[3]):
        if kind == "acknowledged":
            acknowledged[name].append((at, epoch))
        elif kind == "buried":
            buried[name] = epoch
        else:
            blocked.setdefault(name, at)
    covering = {secret: name for name, secrets in history.revocations.items() for secret in secrets}

    seen = [
        (began, covering[secret]) for began, secrets in history.requests for secret in secrets if secret in covering
    ]
    releases = late = 0
    for log in tap.iterdir():
        pending, known = acknowledged[log.name][::-1], 0
        for at, *secrets in (line.split() for line in log.read_text().splitlines()):
            while pending and pending[-1][0] < float(at):
                known = max(known, pending.pop()[1])
            releases += 1
            late += any(buried[covering[secret]] <= known for secret in secrets if secret in covering)
    after = sum(name in blocked and began > blocked[name] for began, name in seen)
    return Findings(len(history.requests), len(seen), releases, after, late)


def lost_and_left(history, search):
    """Acknowledged documents that are no longer found, and revoked ones that still are."""
    revoked = set().union(*history.revocations.values())
    found = {d.number for d in history.documents if any(d.secret in hit["text"] for hit in search(d.query))}
    lost = sum(bool(d.id) and d.secret not in revoked and d.number not in found for d in history.documents)
    return lost, sum(d.secret in revoked and d.number in found for d in history.documents)


def without_one_receipt(history, journal, envelope, public_key):
    """Revocations that lack exactly one signed receipt with a place of its own, or deny an acknowledged document."""
    written = Counter(
        event["body"]["name"]
        for entry in journal.glob("*.json")
        for event in json.loads(entry.read_text())["events"]
        if event["kind"] == "receipt"
    )
    (public,), held = keys.from_pem(public_key), {d.secret for d in history.documents if d.id}
    faults, positions = len(written.keys() - history.revocations.keys()), set()
    for name, secrets in history.revocations.items():
        signed = json.loads(envelope(name))
        said = json.loads(base64.b64decode(signed["payload"]))["predicate"]
        Envelope.from_dict(signed).verify([SSlibKey.from_crypto(public, keyid=keys.key_id(public))], 1)
        erased = sum(artifact["count"] for artifact in said["artifacts"] if artifact["kind"] == "document key")
        faults += written[name] != 1 or said["log"]["position"] in positions or erased < len(secrets & held)
        positions.add(said["log"]["position"])
    return faults
