"""What may reach weights. Nothing comes back out of them, so every doubt keeps a document out."""

from collections.abc import Mapping, Sequence, Set
from enum import StrEnum

from rescind.fence import View, rights
from rescind.ledger.catalog import Opened
from rescind.provenance import Provenance
from rescind.resources import Source


class Cause(StrEnum):
    """The stages of the funnel, in order."""

    PRIVATE = "that are a tenant's own, or protected works"
    TIER = "whose tier is not allowed in weights, or not chosen"
    DERIVED = "derived from a Source with any text that may not go"
    UNACQUIRED = "with no acquisition record"
    EXPIRING = "whose rights have an expiry"
    REVOKED = "revoked, or with the text of one that is"
    PERSONAL = "about a subject, or with the text of one that is"
    UNREADABLE = "whose text the index lacks"
    LITERAL = "with a listed string"
    QUALITY = "below the quality threshold"
    DUPLICATE = "that repeat others"


def of_source(view: View, source: Source, tiers: Sequence[str], within: Mapping[str, Set[str | None]]) -> Cause | None:
    """No one knows from which of a parent's documents a text was made, so all that is `within` it counts."""

    def is_private(one: Source) -> bool:
        return bool(one.spec.tenant or one.spec.protected)

    def is_allowed(one: Source | None) -> bool:
        return one is not None and not is_private(one) and _allows(view, tiers, one.spec.license)

    line = rights.ancestry(source, lambda name: view.find(Source, name, deleted_too=True))
    inherited = [own for name in line if name != source.name for own in within.get(name, ())]
    failed = {
        Cause.PRIVATE: is_private(source),
        Cause.TIER: not is_allowed(source),
        Cause.DERIVED: not all(map(is_allowed, line.values()))
        or not all(own and _allows(view, tiers, own) for own in inherited),
        Cause.UNACQUIRED: source.spec.acquisition is None,
        Cause.EXPIRING: any(one and one.spec.expires for one in line.values()),
        Cause.REVOKED: view.blocking(Provenance(source.name)),
    }
    return next((cause for cause, has_failed in failed.items() if has_failed), None)


def of_document(view: View, opened: Opened, tiers: Sequence[str], barred: Mapping[str, Set[str]]) -> Cause | None:
    """`barred` has the Revocations of each text. A new grant of rights sets aside those that it supersedes."""
    provenance, source = opened.provenance, view.require(Source, opened.version.source)
    against = barred.get(opened.digest, set()) - {*source.spec.supersedes}
    failed = {
        Cause.TIER: not all(_allows(view, tiers, own) for own in provenance.licenses),
        Cause.REVOKED: view.blocking(provenance) or any(against),
        Cause.PERSONAL: provenance.subjects or against,
    }
    return next((cause for cause, has_failed in failed.items() if has_failed), None)


def _allows(view: View, tiers: Sequence[str], licence: str) -> bool:
    return (tier := view.tiers.of(licence)).name in tiers and "weights" in tier.spec.allows
