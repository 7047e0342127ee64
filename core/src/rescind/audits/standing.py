"""What an Audit is about, and what a release gate makes of its Audits, as one process's view has it."""

import hashlib
import json
from dataclasses import dataclass

from rescind.adapters import standing as adapters
from rescind.adapters.standing import Bar
from rescind.fence import View
from rescind.ledger.builds import Build
from rescind.provenance import Provenance, marking, stopping
from rescind.resources import Adapter, Audit, Model, Source

AUDITING, FAILED = "Auditing", "AuditFailed"


@dataclass(frozen=True)
class Subject:
    """The newest version of what is probed. An endpoint or a corpus has none."""

    stamp: str
    model: Model | None = None
    adapter: Adapter | None = None
    build: Build | None = None

    @property
    def depends_on(self) -> list[Provenance]:
        own = adapters.provenances(self.adapter, self.build) if self.adapter and self.build else []
        return [Provenance(weights=stopping(self.model.spec.lineage)), *own] if self.model else []

    def of_finding(self, subjects: tuple[str, ...]) -> Provenance:
        weights = marking(self.model.spec.lineage) if self.model else ()
        if not (self.adapter and self.build):
            return Provenance(subjects=subjects, weights=weights)
        tenant, name = self.adapter.spec.tenant, self.adapter.name
        return Provenance(tenant=tenant, subjects=subjects, weights=weights, adapter=name, build=self.build.id)


def subject(view: View, audit: Audit) -> Subject | Bar:
    spec, model, adapter, build = audit.spec, None, None, None
    if spec.adapter:
        if (adapter := view.find(Adapter, spec.adapter)) is None:
            return Bar("AdapterMissing", f'There is no Adapter "{spec.adapter}". Apply it.')
        if (build := adapters.newest(view, adapter)) is None:
            return Bar("Waiting", f"{adapter} has no weights that may be served.")
        model = view.require(Model, adapter.spec.model)
    elif spec.model and (model := view.candidate(spec.model) or view.find(Model, spec.model)) is None:
        return Bar("ModelMissing", f'There is no Model "{spec.model}". Apply it.')
    if bar := _bar_of_sources(view, audit, adapter):
        return bar
    version = model and [model.spec.digest, model.spec.guards.plain(), model.spec.max_tokens]
    said = json.dumps([spec.plain(), version, build and build.digest])
    return Subject(hashlib.sha256(said.encode()).hexdigest(), model, adapter, build)


def gate(view: View, gated: Model | Adapter) -> Bar | None:
    """Why its newest version may not take traffic. A failure is given only when no Audit has more to do."""
    bars = [bar for name in gated.spec.release_gate if (bar := _verdict(view, gated, name))]
    return min(bars, key=lambda bar: (bar.reason != AUDITING, bar.reason == FAILED), default=None)


def _verdict(view: View, gated: Model | Adapter, name: str) -> Bar | None:
    if (audit := view.find(Audit, name)) is None:
        return Bar("AuditMissing", f'There is no Audit "{name}". Apply it.')
    if not audit.spec.corpus and getattr(audit.spec, gated.kind.lower()) != gated.name:
        return Bar("AuditMisfit", f"{audit} is about something else. Give it spec.{gated.kind.lower()}: {gated.name}.")
    if isinstance(about := subject(view, audit), Bar):
        return Bar("AuditCannotRun", f"{audit} cannot run: {about.message}")
    if audit.status.stamp != about.stamp or audit.status.outcome is None:
        return Bar(AUDITING, f"Waiting for {audit}.")
    return None if audit.status.outcome == "Passed" else Bar(FAILED, f"It did not pass {audit}.")


def _bar_of_sources(view: View, audit: Audit, adapter: Adapter | None) -> Bar | None:
    for name in audit.spec.sources:
        if (source := view.find(Source, name)) is None:
            return Bar("SourceMissing", f'There is no Source "{name}". Apply it.')
        if source.spec.protected:
            return Bar("SourceProtected", f"{source} keeps no text. Put the works in a Source with `readers: []`.")
        owner = source.spec.tenant
        if tombstone := view.blocking(Provenance(name, owner)):
            return Bar("SourceRevoked", f'Revocation "{tombstone.name}" covers {source}. Take it off the list.')
        if owner and (audit.spec.endpoint or (adapter and adapter.spec.tenant != owner)):
            return Bar("SourcePrivate", f"{source} is a tenant's own, and goes to no endpoint or other's Adapter.")
    return None
