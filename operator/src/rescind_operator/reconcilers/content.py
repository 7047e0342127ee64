"""The reconcilers of policies, tiers, Tenants, Datastores and Sources."""

import hashlib

from rescind import admission
from rescind.ledger import Topic, Transaction, catalog, holds, jobs, resources
from rescind.provenance import Provenance
from rescind.receipts.prose import counted
from rescind.resources import Datastore, LicenseTier, Metadata, Revocation, RevocationPolicy, Source, Target, Tenant
from rescind.resources.conditions import STARTING
from rescind.resources.revocation import RevocationSpec
from rescind.values import now, shown
from rescind_operator.queue import Again
from rescind_operator.reconcilers import syncing, token_keys
from rescind_operator.reconcilers.context import Context, Unready

INSPECT_SECONDS = 60.0
JOB_SECONDS = 2.0


async def policy(name: str, context: Context) -> None:
    await context.platform.journal.settle()  # a hold is not safe from a restore until then
    if resource := context.view.find(RevocationPolicy, name):
        stored = await context.platform.ledger.run(holds.listed)
        standing = [hold.name for hold in stored if hold.name.startswith(f"{name}/") and not hold.released]
        await context.report(resource, None, f"Standing holds: {', '.join(standing)}." if standing else "")


async def tier(name: str, context: Context) -> None:
    if resource := context.view.find(LicenseTier, name):
        await context.report(resource, context.missing(RevocationPolicy, resource.spec.policy))


async def tenant(name: str, context: Context) -> Again | None:
    resource = context.view.find(Tenant, name)
    keyless = await context.host.provide_key(name, resource)
    if resource:
        await context.report(resource, _revoked(context, Provenance(tenant=name)) or keyless)
    return Again(INSPECT_SECONDS) if keyless else None  # another Tenant may give its key up


async def datastore(name: str, context: Context) -> Again | None:
    ledger, resource = context.platform.ledger, context.view.find(Datastore, name)
    job = None
    if resource:
        is_new_spec = resource.status.observed_generation != resource.metadata.generation
        is_due = name not in context.view.collections
        job = await ledger.run(_prepare, name, is_new_spec, is_due)
    if (active := context.view.collections.get(name)) is None:
        if resource is None:
            return None
        starting = Unready(STARTING, "Fetching the embedding model.")
        await context.report(resource, Unready("EmbeddingFailed", job.error) if job and job.error else starting)
        return Again(INSPECT_SECONDS, Topic.JOB_ENDED)

    # A pruned Datastore is kept in order too: a restored index may hold erased vectors.
    await ledger.run(jobs.add, jobs.Kind.INSPECT, name)
    if resource is None:
        return Again(INSPECT_SECONDS)
    lost = await ledger.run(catalog.lost, name)
    unknown = context.missing(Tenant, *resource.spec.readers)
    notes = [f"The index lacks {counted(lost, 'document')}. Ingest them again."] if lost else []
    notes += [unknown.message] if unknown else []
    if resource.spec.embedding != active.embedding:
        notes.append(f'Embedding again with "{resource.spec.embedding.model}", while the old vectors serve.')
        job = job or await ledger.run(jobs.add_once, jobs.Kind.REEMBED, name)
    notes += [job.error] if job and job.error else []
    keys, note, is_busy = await token_keys.standing(resource, context)
    found = {"lost_documents": lost or None, "embedding": active.embedding.model, "tokens": keys}
    await context.report(resource, None, " ".join(filter(None, [*notes, note])), **found)
    return Again(JOB_SECONDS if is_busy or (job and not job.error) else INSPECT_SECONDS)


def _prepare(tx: Transaction, name: str, is_new_spec: bool, is_due: bool) -> jobs.Job | None:
    if is_new_spec:
        jobs.add(tx, jobs.Kind.PREPARE, name)
    elif is_due:
        jobs.add_once(tx, jobs.Kind.PREPARE, name)
    return jobs.get(tx, jobs.Kind.PREPARE, name)


async def source(name: str, context: Context) -> Again | None:
    stored = await context.platform.ledger.run(resources.get, Source, name)
    if stored is None:
        return None
    resource, spec = stored.resource, stored.resource.spec
    revoked = _revoked(context, Provenance(name, spec.tenant))
    left = (spec.expires - now()).total_seconds() if spec.expires and not revoked else None
    expired = None
    if spec.expires and left is not None and left <= 0:
        await context.platform.ledger.run(_expire, name)  # a pruned Source's rights end too
        expired = Unready("Expired", f"Its rights ended at {shown(spec.expires)}.")

    governing = context.view.tiers.of(*context.view.licenses(resource))
    forbidden = Unready(
        "TierForbids", f'Licence "{spec.license}" is {governing.name}, which may not enter a datastore.'
    )
    unready = (
        revoked
        or expired
        or context.missing(Source, *context.view.missing_parents(resource))
        or (None if "datastore" in governing.spec.allows or spec.protected else forbidden)
        or context.missing(Tenant, *filter(None, [spec.tenant]))
        or context.unready_datastore(spec.datastore)
    )
    synced = await syncing.schedule(stored, context, may_run=unready is None) if spec.sync else syncing.Standing()
    doubt = context.view.tiers.note(spec.license)
    message = " ".join(filter(None, [doubt and f"Its {doubt}.", synced.message]))
    documents, chunks = await context.platform.ledger.run(catalog.totals, name)
    found = {"tier": governing.name, "documents": documents, "chunks": chunks, "sync": synced.last}
    await context.report(resource, unready or synced.unready, message, **found)
    waits = [wait for wait in (left, synced.again_in) if wait is not None and wait > 0]
    return Again(min(*waits, INSPECT_SECONDS * 10)) if waits else None


def _revoked(context: Context, provenance: Provenance) -> Unready | None:
    tombstone = context.view.blocking(provenance)
    return Unready("Revoked", f'Revocation "{tombstone.name}" covers it.') if tombstone else None


def _expire(tx: Transaction, name: str) -> None:
    """The name follows from the Source and the date: two operators make one Revocation, and a renewal another."""
    tx.lock()
    stored = resources.get(tx, Source, name)
    if stored and (expires := stored.resource.spec.expires) and expires <= now():
        suffix = hashlib.sha256(f"{name} {expires.isoformat()}".encode()).hexdigest()[:8]
        metadata = Metadata(name=f"{name[:46]}-expired-{suffix}")
        # It counts as received now, so a mistyped year, or a restore from before a renewal, still gets its grace.
        spec = RevocationSpec(target=Target(source=name), reason=f"The rights ended at {shown(expires)}.")
        if resources.get(tx, Revocation, metadata.name) is None:
            admission.apply(tx, [Revocation(metadata=metadata, spec=spec)])
