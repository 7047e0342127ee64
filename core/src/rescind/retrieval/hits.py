"""A passage that was found, with all that a citation needs."""

from typing import Any

from pydantic import Field

from rescind.fence import View
from rescind.ledger.catalog import Opened
from rescind.passages import Passage
from rescind.provenance import document_name
from rescind.resources import Source
from rescind.values import Value


class Described(Value):
    source: str
    document: str
    filename: str
    id: str | None = None
    title: str | None = None
    url: str | None = None
    license: str
    """The Source's."""
    document_license: str | None = None
    tier: str
    attribution: str | None = None
    metadata: dict[str, Any] = {}


class Hit(Described):
    page: int | None = None
    section: str | None = None
    score: float
    text: str
    quote_limit: int | None = None
    is_limited_in_search: bool = Field(False, exclude=True)
    position: int = Field(0, exclude=True)
    """Orders the passages of one document."""


def described(view: View, source: Source, opened: Opened) -> dict[str, Any]:
    details, tier = opened.details, view.tiers.of(*view.licenses(source), *opened.provenance.licenses)
    # A stricter tier may ask for no credit, but the other licence still does.
    needs_credit = tier.spec.attribution or view.tiers.of(source.spec.license).spec.attribution
    author = details.metadata.get("author")
    credits = [", ".join(map(str, author)) if isinstance(author, list) else author, source.spec.attribution]
    return {
        "source": source.name,
        "document": document_name(opened.version.document),
        "filename": details.filename,
        "id": details.id,
        "title": details.title,
        "url": details.url,
        "license": source.spec.license,
        "document_license": details.license,
        "tier": tier.name,
        "attribution": "; ".join(map(str, filter(None, credits))) or source.name if needs_credit else credits[1],
        "metadata": details.metadata,
    }


def hit(view: View, opened: Opened, point: int, passage: Passage, score: float) -> Hit:
    source, own = view.require(Source, opened.version.source), opened.provenance.licenses
    return Hit(
        **described(view, source, opened),
        page=passage.page,
        section=" > ".join(passage.section) or None,
        score=round(score, 4),
        text=passage.text,
        quote_limit=view.quote_limit(source, *own),
        is_limited_in_search=view.tiers.of(*view.licenses(source), *own).spec.limits_search,
        position=point,
    )
