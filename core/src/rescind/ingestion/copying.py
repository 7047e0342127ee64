"""A stored document as it would go into another Source, with the vectors that it has already."""

from dataclasses import dataclass, field
from typing import Any

from rescind import anonymity, sealing
from rescind.errors import NotFound, Unavailable
from rescind.fence import Hold
from rescind.ingestion.documents import Document
from rescind.ingestion.uploads import Ingested
from rescind.ledger import catalog
from rescind.ledger.writing import Draft
from rescind.platform import Platform
from rescind.reading import passages_of
from rescind.resources import Source
from rescind.values import now


@dataclass(frozen=True)
class Copy:
    version: int
    metadata: dict[str, Any] = field(default_factory=dict)
    batch: str | None = None


async def document(platform: Platform, hold: Hold, source: Source, copy: Copy) -> Document:
    opened = await platform.ledger.run(catalog.open_versions, [copy.version])
    if not opened:
        raise NotFound("The file has been erased.")
    (original,), key = opened, platform.digest_key
    hold.depend([original.provenance])
    await hold.cleared()
    stored = (await passages_of(platform, opened, with_vectors=True))[copy.version]
    if len(stored.passages) < original.version.chunks:
        raise Unavailable("The index has lost this file's text. Upload it again.")
    details = original.details.model_copy(update={"metadata": copy.metadata, "batch": copy.batch, "added_at": now()})
    origin = sealing.digest(key, "origin", f"{source.name}/{original.version.document}")
    draft = Draft(
        digest=original.digest,
        origin=origin,
        name=origin,
        subjects=tuple(anonymity.subject_digest(key, subject) for subject in details.subjects),
        details=details,
        license=next(iter(original.provenance.licenses), None),
        document=original.version.document,
    )
    label = Ingested(filename=details.filename, result="failed")
    return Document(label, draft, stored.passages, (stored.embedding, stored.vectors))
