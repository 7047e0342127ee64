"""Where a piece of content came from, and the selectors by which tombstones and holds cover it."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

DOCUMENT_NAME = r"^doc-[0-9a-f]{12}$"
STOPPED, MARKED = "stopped", "marked"
BASE, EXPORT, TIER = "base:", "export:", "tier:"
"""What the names in a lineage begin with."""


def document_name(document: int) -> str:
    return f"doc-{document:012x}"


def document_id(name: str) -> int:
    return int(name.removeprefix("doc-"), 16)


def normal_subject(subject: str) -> str:
    """One spelling for the ways in which people type or paste the same identifier."""
    visible = "".join(c for c in unicodedata.normalize("NFKC", subject) if unicodedata.category(c) != "Cf")
    return re.sub(r"\s+", " ", visible.casefold()).strip()


def stopping(lineage: Sequence[str]) -> tuple[str, ...]:
    """The terms of the tombstones that stop weights with this lineage."""
    return tuple(f"{STOPPED}:{one}" for one in lineage)


def marking(lineage: Sequence[str]) -> tuple[str, ...]:
    """And of all that reach them."""
    return (*stopping(lineage), *(f"{MARKED}:{one}" for one in lineage))


@dataclass(frozen=True)
class Provenance:
    """What a piece of output depends on. Subjects are keyed digests."""

    source: str | None = None
    tenant: str | None = None
    document: int | None = None
    subjects: tuple[str, ...] = ()
    weights: tuple[str, ...] = ()
    """Terms, from `stopping` or `marking`."""
    licenses: tuple[str, ...] = ()
    """The document's own, beside its Source's."""
    adapter: str | None = None
    """If the content reaches the output through this Adapter."""
    build: int | None = None

    def terms(self) -> list[str]:
        named = {"source": self.source, "tenant": self.tenant, "document": self.document}
        if self.adapter or self.build:
            named |= {"adapter": self.adapter, "build": self.build}
        terms = [f"{kind}:{name}" for kind, name in named.items() if name is not None]
        terms += self.weights
        return [*terms, *(f"subject:{one}" for one in self.subjects), *(f"license:{one}" for one in self.licenses)]


@dataclass(frozen=True)
class Selector:
    """Covers whatever has one of its terms, less what `within`, `kept` and `exempt` leave out."""

    sources: tuple[str, ...] = ()
    tenants: tuple[str, ...] = ()
    documents: tuple[int, ...] = ()
    subjects: tuple[str, ...] = ()
    weights: tuple[str, ...] = ()
    """The exports and tiers that it reaches, and the bases of the Models that were trained on those."""
    serves_on: bool = False
    """Whether such Models are only marked."""
    licenses: tuple[str, ...] = ()
    adapters: tuple[str, ...] = ()
    """Those that are retired."""
    builds: tuple[int, ...] = ()
    """The builds of adapters that had seen any of the content when the tombstone was laid."""
    within: str | None = None
    kept: tuple[int, ...] = ()
    exempt: tuple[str, ...] = ()

    def terms(self) -> list[str]:
        named = {
            "source": self.sources,
            "tenant": self.tenants,
            "document": self.documents,
            "subject": self.subjects,
            MARKED if self.serves_on else STOPPED: self.weights,
            "license": self.licenses,
            "adapter": self.adapters,
            "build": self.builds,
        }
        return [f"{kind}:{name}" for kind, names in named.items() for name in names]

    def spares(self, provenance: Provenance) -> bool:
        """Whether content that has one of this selector's terms is left out all the same."""
        if provenance.build in self.builds or provenance.adapter in self.adapters:
            return False
        outside = self.within is not None and provenance.tenant != self.within
        return outside or provenance.document in self.kept or provenance.source in self.exempt
