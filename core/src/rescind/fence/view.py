"""One process's copy of the ledger's small tables at some epoch, and the rules of access that follow from them."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from typing import cast

from rescind.errors import NotFound, Revoked
from rescind.fence import rights
from rescind.ledger.api_keys import ApiKey
from rescind.ledger.builds import Builds
from rescind.ledger.changes import Changes
from rescind.ledger.collections import Collection
from rescind.ledger.resources import Stored
from rescind.ledger.tombstones import Tombstone, Tombstones
from rescind.provenance import Provenance
from rescind.resources import Adapter, Datastore, LicenseTier, Model, Resource, Source, Tenant
from rescind.resources.content import FILES
from rescind.resources.model import Version
from rescind.tiers import Tiers
from rescind.values import now


class View:
    def __init__(self) -> None:
        self.epoch = 0
        self.tombstones = Tombstones()
        self.collections: dict[str, Collection] = {}
        self.tiers = Tiers([])
        self.stones_mark = self.works_mark = self.content_mark = object()
        """Each is another object whenever the tombstones, the protected works, or the token keys may have changed."""
        self._stored: dict[str, dict[str, Stored[Resource]]] = defaultdict(dict)
        self._candidates: dict[str, Model | None] = {}
        self._builds: dict[str, Builds] = {}
        self._keys: dict[str, ApiKey] = {}
        self._key_digests: dict[str, str] = {}
        self._readable: dict[tuple[str, str], tuple[dict[str, int], datetime | None]] = {}

    def apply(self, changes: Changes) -> None:
        for tombstone in changes.stones:
            self.tombstones.put(tombstone)
        for stored in changes.stored:
            self._stored[stored.resource.kind][stored.resource.name] = stored
            if isinstance(model := stored.resource, Model):
                self._stored[model.kind][model.name] = replace(stored, resource=model.served())
                self._candidates[model.name] = model.candidate() if model.is_held and not stored.deleted else None
        if any(isinstance(stored.resource, LicenseTier) for stored in changes.stored):
            self.tiers = Tiers(self.listed(LicenseTier))
        sources = (stored.resource for stored in changes.stored if isinstance(stored.resource, Source))
        if any(self._bears_on_keys(stored.resource) for stored in changes.stored):
            self.content_mark = object()
        if changes.stones:
            self.stones_mark = object()
        if any(source.spec.protected for source in sources):
            self.works_mark = object()
        for key in changes.keys:
            self._keys.pop(self._key_digests.get(key.id, ""), None)
        for key in changes.keys:  # only now, as a digest may have passed from one id to another
            self._keys[key.digest], self._key_digests[key.id] = key, key.digest
        self.collections.update((collection.datastore, collection) for collection in changes.active)
        self._builds.update((builds.adapter, builds) for builds in changes.adapters)
        if changes.epoch != self.epoch:
            self._readable.clear()
        self.epoch = changes.epoch

    def find[R: Resource](self, kind: type[R], name: str, deleted_too: bool = False) -> R | None:
        stored = self._stored[kind.__name__].get(name)
        return cast(R, stored.resource) if stored and (deleted_too or not stored.deleted) else None

    def require[R: Resource](self, kind: type[R], name: str) -> R:
        if resource := self.find(kind, name):
            return resource
        raise NotFound(f'There is no {kind.__name__} "{name[:64]}". Check the name, or apply it first.')

    def listed[R: Resource](self, kind: type[R]) -> list[R]:
        return [cast(R, stored.resource) for stored in self._stored[kind.__name__].values() if not stored.deleted]

    def id_of(self, resource: Resource) -> int:
        return self._stored[resource.kind][resource.name].id

    def candidate(self, model: str) -> Model | None:
        """The version that waits at its release gate. `find` gives the one that takes traffic."""
        return self._candidates.get(model)

    def marks(self, version: Version) -> list[Tombstone]:
        """The Revocations whose content is in its weights."""
        return self.tombstones.marks(version.lineage)

    def ends(self, version: Version) -> datetime | None:
        """When it retires, or must have been trained again."""
        return min(
            filter(None, [version.retires, *(one.schedule.retrain_by for one in self.marks(version))]), default=None
        )

    def builds(self, adapter: str) -> Builds:
        return self._builds.get(adapter) or Builds(adapter=adapter)

    def licenses(self, source: Source) -> list[str]:
        """Its own, and those of all that it derives from. That of a Source which is missing is unknown."""
        if not source.spec.derived_from:
            return [source.spec.license]
        return [one.spec.license if one else "NOASSERTION" for one in rights.ancestry(source, self._source).values()]

    def quote_limit(self, source: Source, *licenses: str) -> int | None:
        return rights.quote_limit(self.tiers, source, self._source, *licenses)

    def missing_parents(self, source: Source) -> list[str]:
        return [name for name, one in rights.ancestry(source, self._source).items() if one is None]

    def key(self, digest: str) -> ApiKey | None:
        key = self._keys.get(digest)
        return key if key and key.is_valid else None

    def blocking(self, provenance: Provenance) -> Tombstone | None:
        return next(iter(self.tombstones.covering(provenance)), None)

    def refusal(self, provenance: Provenance, reader: str | None) -> Revoked | None:
        """Why this may not be released to this tenant. The message names nothing: the Revocation may be another's."""
        if self.blocking(provenance):
            return Revoked("Content that this answer depends on has been revoked. Ask again.")
        if provenance.build:
            build = self.builds(provenance.adapter or "").get(provenance.build)
            if build is None or build.is_in_doubt:
                return Revoked("The adapter that this answer depends on has changed. Ask again.")
        if reader is not None and not self._grants(provenance, reader):
            return Revoked("Access to content that this answer depends on has ended. Ask again.")
        return None

    def may_read(self, reader: str, source: Source, *licenses: str) -> bool:
        allows = self.tiers.of(*self.licenses(source), *licenses).spec.allows
        return "datastore" in allows and self._is_reader(reader, source)

    def training_bar(self, tenant: str, name: str, *licenses: str) -> tuple[str, str] | None:
        """Why a Source's content may not be in this tenant's adapter: a reason and a cause."""
        if (source := self.find(Source, name)) is None:
            return "SourceMissing", f'There is no Source "{name}"'
        if found := rights.training_bar(self.tiers, tenant, source, self._source, *licenses):
            return found
        if not self._is_reader(tenant, source):
            return "SourceUnreadable", f'Tenant "{tenant}" may not read {source}, or its rights have ended'
        return None

    def readable(self, reader: str, datastore: str) -> dict[str, int]:
        """The names and ids of the Sources that a search may draw on."""
        known = self._readable.get((reader, datastore))
        if known is None or (known[1] and known[1] <= now()):
            sources = [
                source
                for source in self.listed(Source)
                if source.spec.datastore == datastore
                and source.made_for != FILES
                and self.may_read(reader, source)
                and not self.blocking(Provenance(source.name, source.spec.tenant))
            ]
            until = min((source.spec.expires for source in sources if source.spec.expires), default=None)
            known = self._readable[reader, datastore] = ({source.name: self.id_of(source) for source in sources}, until)
        return known[0]

    def _bears_on_keys(self, resource: Resource) -> bool:
        if not isinstance(resource, Source):
            return isinstance(resource, Datastore | Model | LicenseTier)
        datastore = self.find(Datastore, resource.spec.datastore)
        return bool(resource.spec.quote_limit or (datastore and datastore.spec.tokens))

    def _source(self, name: str) -> Source | None:
        return self.find(Source, name, deleted_too=True)

    def _is_reader(self, reader: str, source: Source) -> bool:
        spec, datastore = source.spec, self.find(Datastore, source.spec.datastore)
        if datastore is None or spec.protected or (spec.expires and spec.expires <= now()):
            return False
        return reader in (
            [spec.tenant] if spec.tenant else datastore.spec.readers if spec.readers is None else spec.readers
        )

    def _grants(self, provenance: Provenance, reader: str) -> bool:
        if provenance.source is None:
            is_there = provenance.adapter is None or self.find(Adapter, provenance.adapter) is not None
            return is_there and self.find(Tenant, reader) is not None
        if provenance.adapter:
            return self.training_bar(reader, provenance.source, *provenance.licenses) is None
        source = self.find(Source, provenance.source)
        return source is not None and self.may_read(reader, source, *provenance.licenses)
