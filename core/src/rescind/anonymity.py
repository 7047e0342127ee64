"""Resources as they may be stored: no subject id in a target, nor where someone repeated it in free text."""

import re
import unicodedata
from typing import Any, cast

from rescind import licences, sealing
from rescind.errors import Invalid
from rescind.provenance import normal_subject
from rescind.resources import Resource, Revocation, RevocationPolicy, Target, parse

UNCLEAR = "LicenseRef-Unclear-"
NAMES_SUBJECT = "name_holds_subject"


def subject_digest(key: bytes, subject: str) -> str:
    return sealing.digest(key, "subject", normal_subject(subject))


def own_licence(key: bytes, written: str) -> str:
    """A document's licence as the ledger keeps it. What is not clearly a licence may be a person's name."""
    if expression := licences.read(written).expression:
        return expression
    for joint in (" OR ", " AND "):
        if joint in written and "(" not in written:
            return "(" + joint.join(own_licence(key, part) for part in written.split(joint)) + ")"
    return UNCLEAR + sealing.digest(key, "licence", normal_subject(written))


def anonymous[R: Resource](resource: R, key: bytes) -> R:
    resource = resource.model_copy(deep=True)
    names = [resource.name, *(text for label in (resource.metadata.labels or {}).items() for text in label)]
    reasons: list[Any]
    if isinstance(resource, Revocation):
        targets, reasons = [resource.spec.target], [resource.spec, *resource.spec.extensions]
    elif isinstance(resource, RevocationPolicy):
        targets, reasons = [hold.target for hold in resource.spec.holds], [*resource.spec.holds]
        names += [hold.name for hold in resource.spec.holds]
    else:
        return resource
    if subjects := [normal_subject(subject) for target in targets for subject in target.subject or ()]:
        pattern = re.compile(rf"(?<![^\W_])({'|'.join(map(re.escape, subjects))})(?![^\W_])", re.IGNORECASE)
        if any(pattern.search(normal_subject(name)) for name in names):
            raise Invalid(
                f"A {resource.kind}'s names and labels go into logs, so they cannot hold its subject's id.",
                NAMES_SUBJECT,
            )
        resource.metadata.annotations = None  # kubectl keeps the whole manifest there
        for entry in (*reasons, *(kept for target in targets for kept in target.except_ or ())):
            entry.reason = entry.reason and _redacted(entry.reason, pattern)
    for target in targets:
        _digest_subjects(target, key)
    return cast(R, parse(resource.plain()))  # what is stored must pass the same limits when it is read


def _redacted(text: str, pattern: re.Pattern[str]) -> str:
    redacted = pattern.sub("[subject]", unicodedata.normalize("NFKC", text))
    return pattern.sub("[subject]", normal_subject(redacted)) if pattern.search(normal_subject(redacted)) else redacted


def _digest_subjects(target: Target, key: bytes) -> None:
    if target.is_personal:
        digests = {*(target.subject_digest or ()), *(subject_digest(key, subject) for subject in target.subject or ())}
        target.subject, target.subject_digest = None, sorted(digests)
