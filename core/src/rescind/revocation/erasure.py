"""The worker's side of a revocation: erase every kind of artifact, then probe for each beneath the fence."""

from collections.abc import Sequence

from rescind import binding
from rescind.errors import RescindError
from rescind.fence import Fence
from rescind.findings import Artifact, Change, Quality
from rescind.ledger import Transaction, catalog, collections, erasing, rings, tombstones
from rescind.ledger.tombstones import Evidence, Stage
from rescind.platform import Platform
from rescind.retrieval import Retriever
from rescind.revocation import copies, lineage
from rescind.revocation.artifacts import ARTIFACTS
from rescind.revocation.quality import MEASURE, QualityCheck
from rescind.revocation.scope import Scope
from rescind.values import now


class Eraser:
    def __init__(self, platform: Platform, fence: Fence, retriever: Retriever) -> None:
        self._platform, self._fence = platform, fence
        self._quality = QualityCheck(platform, fence, retriever)

    async def erase(self, names: list[str]) -> dict[str, str]:
        """Returns why, for each Revocation that is not erased yet."""
        platform, errors, scopes = self._platform, {}, []
        await platform.ledger.run(collections.end_switches)
        for name in await self._with_companions(names):
            scope, holds = await platform.ledger.run(_scope, name)
            if holds:
                errors[name] = f"A legal hold covers part of the target: {', '.join(holds)}."
            elif scope.tombstone.stage == Stage.ERASING:
                scopes.append(scope)
        if not scopes:
            return errors

        measured: dict[frozenset[str], Evidence] = {}
        surveys = [await self._survey(scope, measured) for scope in scopes]
        for scope in (one for one in scopes if one.tombstone.selector.serves_on):
            await lineage.guard(platform, self._fence, scope.tombstone.name)
        for artifact in ARTIFACTS:
            await artifact.erase(platform, scopes)
        probes = [await artifact.verify(platform, scopes) for artifact in ARTIFACTS]

        epoch = await platform.ledger.run(Transaction.epoch)
        await self._fence.current(epoch)
        afterwards = {sample: await self._measure(sample) for sample in {tuple(survey.sample) for survey in surveys}}
        finished = []
        for scope, survey, *own in zip(scopes, surveys, *probes, strict=True):
            name = scope.tombstone.name
            if failed := [probe for found in own for probe in found if probe.failed]:
                fault = f"found {failed[0].found}" if failed[0].found else "did not find its control"
                errors[name] = f'The probe "{failed[0].looked_at}" {fault}. The erasure is being repeated.'
                await platform.ledger.run(tombstones.note, name, Evidence(has_failed=True))
                continue
            artifacts = [
                Artifact(
                    kind=artifact.kind, count=survey.counts.get(artifact.kind, 0), method=artifact.method, probes=found
                )
                for artifact, found in zip(ARTIFACTS, own, strict=True)
            ]
            ledger = Change(what="Ledger epoch", before=str(scope.tombstone.blocked_epoch - 1), after=str(epoch))
            quality = _quality(survey.found_before, afterwards[tuple(survey.sample)])
            evidence = Evidence(artifacts=artifacts, changes=[*scope.changes, ledger], quality=quality, erased_at=now())
            finished.append((scope, evidence))
        await platform.ledger.run(_finish, finished)
        return errors

    async def _with_companions(self, names: list[str]) -> list[str]:
        """Erasures that began in one transaction share a rebuild, whichever of their jobs came first."""
        await self._fence.current(await self._platform.ledger.run(Transaction.epoch))
        begun = [stone for stone in self._fence.view.tombstones.open.values() if stone.stage == Stage.ERASING]
        epochs = {stone.wipe_epoch for stone in begun if stone.name in names}
        return [stone.name for stone in begun if stone.wipe_epoch in epochs]

    async def _survey(self, scope: Scope, measured: dict[frozenset[str], Evidence]) -> Evidence:
        """Taken once, before the first attempt, since a later one finds less."""
        ledger, tombstone = self._platform.ledger, scope.tombstone
        known = await ledger.run(tombstones.evidence, tombstone.name)
        if known.counts:
            return known
        if (datastores := frozenset(scope.datastores)) not in measured:
            sample = await self._quality.sample(scope.datastores)
            measured[datastores] = Evidence(sample=sample, found_before=await self._measure(sample))
        alike = await self._compare(scope)
        survey = Evidence(
            compared=alike.compared,
            near_copies=alike.near_copies,
            counts={artifact.kind: await artifact.count(self._platform, scope) for artifact in ARTIFACTS},
            erased_earlier=await ledger.run(erasing.erased_earlier, tombstone.selector),
            copies=await copies.exact(self._platform, self._fence.view, scope),
            sample=measured[datastores].sample,
            found_before=measured[datastores].found_before,
        )
        await ledger.run(tombstones.note, tombstone.name, survey)
        return survey

    async def _compare(self, scope: Scope) -> Evidence:
        try:
            return await copies.near(self._platform, self._fence.view, scope)
        except RescindError:
            return Evidence()

    async def _measure(self, sample: Sequence[int]) -> list[bool | None]:
        """An erasure never waits for this: not for a missing collection, nor for an embedding model that is gone."""
        try:
            return await self._quality.measure(sample)
        except RescindError:
            return [None] * len(sample)


def _quality(before: Sequence[bool | None], after: Sequence[bool | None]) -> Quality | None:
    pairs = [(first, second) for first, second in zip(before, after, strict=True) if None not in (first, second)]
    if not pairs:
        return None
    found_before, found_after = (sum(map(bool, side)) / len(pairs) for side in zip(*pairs, strict=True))
    return Quality(measure=MEASURE, sample=len(pairs), before=found_before, after=found_after)


def _scope(tx: Transaction, name: str) -> tuple[Scope, list[str]]:
    tombstone, evidence = tombstones.require(tx, name), tombstones.evidence(tx, name)
    if holds := binding.holds_on(tx, tombstone.selector):
        tombstones.note(tx, name, Evidence(holds=sorted({*evidence.holds, *holds})))
    versions = [] if holds else catalog.matching(tx, tombstone.selector)
    return Scope(tombstone, versions, evidence.has_failed), holds


def _finish(tx: Transaction, finished: list[tuple[Scope, Evidence]]) -> None:
    """One commit closes the tombstones and destroys the traces, so a repeated attempt always has them."""
    for scope, evidence in finished:
        name = scope.tombstone.name
        erasing.mark_erased(tx, scope.tombstone, scope.versions)
        erasing.drop_traces(tx, scope.ids)
        tombstones.note(tx, name, evidence)
        tombstones.change(tx, tombstones.require(tx, name).model_copy(update={"stage": Stage.ERASED}))
    rings.scrub(tx)
