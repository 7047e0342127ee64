"""What a receipt says. It holds counts and opaque names, never content, and names no tenant but its target."""

import hashlib
import json
import secrets
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from rescind.findings import Artifact, Change, Quality, Repaired, Suppressed, Unlearned
from rescind.values import Value

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "https://rescind.dev/receipt/v1"

Outcome = Literal["Erased", "NothingMatched", "Withdrawn", "JournalOverridden"]


class Times(Value):
    received: datetime | None = None
    blocked: datetime | None = None
    erased: datetime | None = None
    signed: datetime
    deadline: datetime | None = None


class Inclusion(Value):
    position: int
    proof: list[str]
    checkpoint: str


class Receipt(Value):
    revocation: str
    installation: str
    outcome: Outcome
    target: dict[str, Any] = {}
    reason: str | None = None
    policy: str | None = None
    times: Times
    delays: list[str] = []
    """Legal holds, and extensions of the deadline."""
    searched: list[str] = []
    artifacts: list[Artifact] = []
    versions: list[Change] = []
    quality: Quality | None = None
    adapters: list[Unlearned] = []
    classifiers: list[Repaired] = []
    suppression: list[Suppressed] = []
    """What was done about base weights, from which nothing was erased."""
    distance: list[str] = []
    """How the installation now differs from one that never had the content."""
    derived: list[str] = []
    remains: list[str] = []
    not_checked: list[str] = []
    nonce: str = Field(default_factory=lambda: secrets.token_hex(16))
    """A log cannot forget. This keys the receipt's digest there, so that the log alone confirms no guess."""
    log: Inclusion | None = None


def statement(receipt: Receipt) -> dict[str, Any]:
    about = canonical([receipt.installation, receipt.revocation, receipt.target])
    return in_toto(PREDICATE_TYPE, {f"revocation/{receipt.revocation}": hashlib.sha256(about).hexdigest()}, receipt)


def in_toto(type: str, subjects: Mapping[str, str], said: Value) -> dict[str, Any]:
    return {
        "_type": STATEMENT_TYPE,
        "subject": [{"name": name, "digest": {"sha256": digest}} for name, digest in subjects.items()],
        "predicateType": type,
        "predicate": said.plain(),
    }


def log_entry(said: dict[str, Any]) -> bytes:
    """The digest of a statement less its own place in the log."""
    predicate = {field: value for field, value in said["predicate"].items() if field != "log"}
    return hashlib.sha256(canonical({**said, "predicate": predicate})).digest()


def canonical(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()
