"""From one file to the documents in it, cut into passages and ready for the ledger."""

import io
import json
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

import yaml
from pydantic import ValidationError

from rescind import anonymity, formats, letters, limits, sealing, text
from rescind.errors import Invalid, RescindError, TooLarge
from rescind.formats import File, Parsed, records
from rescind.index import MOST_CHUNKS, Vector
from rescind.ingestion import chunking
from rescind.ingestion.uploads import About, Ingested, Upload
from rescind.ledger.catalog import Details
from rescind.ledger.writing import Draft
from rescind.passages import Passage
from rescind.provenance import normal_subject
from rescind.resources import Source
from rescind.resources.content import FILES, Embedding
from rescind.tiers import Tiers
from rescind.values import now, problems

TITLE_CHARACTERS = 300
TIER_FORBIDS = "tier_forbids"


@dataclass
class Incoming:
    name: str
    origin: str
    stream: IO[bytes]
    about: About = field(default_factory=About)
    sidecar: bytes | None = None
    encoding: str | None = None

    @classmethod
    def of(cls, upload: Upload) -> Incoming:
        origin = upload.origin or upload.filename
        return cls(upload.filename, origin, io.BytesIO(upload.content), upload, upload.sidecar, upload.encoding)


@dataclass
class Document:
    label: Ingested
    """What to say of it, but for the outcome."""
    draft: Draft
    passages: Sequence[Passage]
    embedded: tuple[Embedding, Sequence[Vector]] | None = None
    fingerprints: bytes | None = None
    """Of a protected work, which has no passages."""


@dataclass
class Reader:
    source: Source
    licenses: Sequence[str]
    """With those that it inherits."""
    tiers: Tiers
    key: bytes
    budget: int
    tokenize: chunking.Tokenize
    contents: dict[str, set[str]] = field(default_factory=dict)
    """For each file that was read to its end, the origins of the documents that it has now."""

    def read(self, incoming: Incoming) -> Iterator[Document | Ingested]:
        file = File(incoming.name, incoming.stream, incoming.encoding)
        origins, is_sound, parsed = set[str](), True, None
        try:
            given = [incoming.about, _sidecar(incoming.sidecar)]
            for parsed in [formats.read_whole(file)] if self.source.made_for == FILES else formats.read(file):
                label = Ingested(filename=incoming.name, record=parsed.place, result="failed")
                try:
                    yield self._document(incoming, file, parsed, given, label, origins)
                except (Invalid, TooLarge) as error:
                    is_sound &= error.code == TIER_FORBIDS or (not parsed.error and parsed.place is not None)
                    yield failed(label, error)
            if parsed is None:
                raise Invalid("it has no text")
        except (Invalid, TooLarge) as error:
            yield failed(Ingested(filename=incoming.name, result="failed"), error)
        else:
            if is_sound:  # a record that cannot be read may be any of those that seem to have gone
                self.contents[container(self.key, self.source, incoming.origin)] = origins

    def _document(
        self, incoming: Incoming, file: File, parsed: Parsed, given: list[About], label: Ingested, origins: set[str]
    ) -> Document | Ingested:
        if parsed.error:
            raise Invalid(parsed.error)
        parsed.pages = [text.clean(page) for page in parsed.pages]
        body = " ".join(unicodedata.normalize("NFKC", " ".join(parsed.pages)).split())
        place = self._place(incoming, parsed, _merged(given).id, body)
        origin = sealing.digest(self.key, "origin", f"{self.source.name}/{place}")
        if origin in origins:
            if "id" in parsed.about:
                raise Invalid("an earlier record has the same id")
            return label.model_copy(update={"result": "unchanged"})
        origins.add(origin)

        said = [*given, _about(parsed.about, "its fields are")]
        is_protected = self.source.spec.protected  # no licence governs its fingerprints
        licenses = list(dict.fromkeys(about.license for about in said if about.license and not is_protected))
        tier = self.tiers.of(*self.licenses, *licenses)
        if "datastore" not in tier.spec.allows and not is_protected:
            origins.remove(origin)  # so that an earlier version, under a freer licence, is no longer served
            raise Invalid(f"its licence is {tier.name}, which may not enter a datastore", TIER_FORBIDS)
        details = self._details(incoming, file, parsed, _merged(said))
        if len(body) > limits.DOCUMENT_CHARACTERS:
            raise TooLarge(limits.TOO_MUCH_TEXT)
        passages = [] if is_protected else list(chunking.passages(parsed, self.budget, self.tokenize))
        if not (body if is_protected else passages):
            raise Invalid("it has no text")
        if len(passages) > MOST_CHUNKS:
            raise TooLarge(f"it makes more than {MOST_CHUNKS:,} chunks. Split it")
        is_free = parsed.place is None and self.source.made_for is None
        draft = Draft(
            digest=sealing.digest(self.key, "text", body),
            origin=origin,
            name=sealing.digest(self.key, "filename", incoming.name if is_free else place),
            subjects=tuple(anonymity.subject_digest(self.key, subject) for subject in details.subjects),
            details=details,
            container=container(self.key, self.source, incoming.origin),
            license=_all_of([anonymity.own_licence(self.key, one) for one in licenses]),
        )
        notes = [*file.notes, *filter(None, map(self.tiers.note, licenses))]
        prints = letters.fingerprints(self.key, body) if is_protected else None
        return Document(label.model_copy(update={"notes": notes or None}), draft, passages, fingerprints=prints)

    def _place(self, incoming: Incoming, parsed: Parsed, id: str | None, body: str) -> str:
        """A record's id tells it from the others of its file. A file's own id follows it under any name."""
        if parsed.place is None:
            return f"id:{id}" if id else incoming.origin
        return f"{incoming.origin}#{parsed.about.get('id') or json.dumps([body, parsed.about], sort_keys=True)}"

    def _details(self, incoming: Incoming, file: File, parsed: Parsed, about: About) -> Details:
        return Details(
            filename=incoming.name,
            id=about.id,
            title=" ".join(text.clean(about.title or parsed.title or "").split())[:TITLE_CHARACTERS] or None,
            url=about.url,
            license=about.license,
            subjects=sorted({normal_subject(subject) for subject in about.subjects}),
            metadata={} if self.source.spec.protected else about.metadata,
            read_by=", ".join(dict.fromkeys([*file.settings, f"chunk tokens={self.budget}"])),
            size=sum(len(page.encode()) for page in parsed.pages)
            if parsed.place
            else incoming.stream.seek(0, io.SEEK_END),
            added_at=now(),
            turns=() if self.source.spec.protected else parsed.turns,
        )


def container(key: bytes, source: Source, origin: str) -> str:
    return sealing.digest(key, "container", f"{source.name}/{origin}")


def failed(label: Ingested, cause: RescindError) -> Ingested:
    return label.model_copy(update={"result": "failed", "error": str(cause), "code": cause.code})


def _sidecar(data: bytes | None) -> About:
    """A sidecar that cannot be read fails its file, which would otherwise go in without its subjects."""
    if data is None:
        return About()
    if len(data) > limits.SIDECAR_BYTES:
        raise TooLarge(f"its sidecar is larger than {limits.SIDECAR_BYTES // 1024} KiB")
    try:
        written = text.exactly(data).strip()
        fields = json.loads(written) if written.startswith("{") and '"' in written[:200] else _yaml(written)
    except Invalid as error:
        raise Invalid(f"its sidecar cannot be read: {error}") from None
    except ValueError, TypeError, yaml.YAMLError, RecursionError:
        raise Invalid("its sidecar is not valid JSON or YAML") from None
    if not isinstance(fields := fields or {}, dict):
        raise Invalid("its sidecar is not a mapping of fields such as title and subjects")
    return _about(records.present(fields), "its sidecar is")


def _yaml(written: str) -> Any:
    """With no type but null, so that `007` and `no` stay as they were written."""

    def plain(node: Any) -> Any:
        if isinstance(node, yaml.MappingNode):
            if len(fields := {key.value: plain(value) for key, value in node.value}) < len(node.value):
                raise Invalid("it gives a field twice")
            return fields
        if isinstance(node, yaml.SequenceNode):
            return [*map(plain, node.value)]
        return None if node is None or node.tag.endswith(":null") else node.value

    if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(written)):  # they can unfold without end
        raise Invalid("it has YAML aliases")
    return plain(yaml.compose(written))


def _about(fields: Any, what: str) -> About:
    try:
        return About.model_validate(fields)
    except ValidationError as error:
        raise Invalid(f"{what} not valid: {problems(error)}") from None


def _merged(said: Sequence[About]) -> About:
    """The last word wins, except that subjects add up, and so do the terms of licences."""
    own = {
        name: next(filter(None, (getattr(one, name) for one in said[::-1])), None) for name in ("id", "title", "url")
    }
    return About.model_construct(
        None,
        **own,
        license=_all_of([one.license for one in said if one.license]),
        subjects=[subject for one in said for subject in one.subjects],
        metadata={name: value for one in said for name, value in one.metadata.items()},
    )


def _all_of(licenses: list[str]) -> str | None:
    distinct = list(dict.fromkeys(licenses))
    return " AND ".join(f"({one})" for one in distinct) if len(distinct) > 1 else next(iter(distinct), None)
