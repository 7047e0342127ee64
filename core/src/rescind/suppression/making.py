"""The worker's job: one layer for all the Revocations that are due in a base, published only within its budget."""

import asyncio
import hashlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from statistics import fmean
from typing import Any

from rescind import sealing
from rescind.adapters.planning import Example
from rescind.adapters.workshop import NICENESS, Outdated
from rescind.errors import Invalid, describe
from rescind.fence import Fence, Hold
from rescind.findings import Estimate, Pair, Suppressed
from rescind.ledger import Transaction, parts, tombstones
from rescind.ledger.parts import Lineage
from rescind.ledger.tombstones import Fused, Stage
from rescind.platform import Platform
from rescind.revocation import suppressing
from rescind.revocation.suppressing import Case
from rescind.suppression import gathering
from rescind.suppression.teaching import STRAGGLERS, UNTRAINABLE, Attempt, Layer, Teacher, Teachers

MEMORISED = 0.5
"""Without lineage, only a text this likely is taken to have been learned."""
SLACK = 1.25
"""For what a layer loses when it is cut to its rank, and for a Revocation that shares it with others."""
LEAST_EFFECT = 0.75


@dataclass(frozen=True)
class Request:
    case: Case
    examples: list[Example]
    before: list[float]
    said: Suppressed


@dataclass(frozen=True)
class Suppressor:
    platform: Platform
    fence: Fence
    teachers: Teachers

    async def work(self, names: list[str]) -> dict[str, str]:
        """Returns an error for each that must be tried again."""
        ledger, errors, failed = self.platform.ledger, dict[str, str](), set[str]()
        while batch := _batch([one for one in await ledger.run(_cases, names) if one.base not in failed]):
            await self.fence.current(await ledger.run(Transaction.epoch))
            try:
                with self.fence.hold() as hold:
                    await Workshop(self, hold, batch).run()
            except Outdated:
                await asyncio.sleep(0.1)
            except Exception as error:
                failed.add(batch[0].base)
                errors |= {one.tombstone.name: describe(error) for one in batch}
        if await ledger.run(suppressing.sweep, True):
            await self.platform.vault.remove_strays(parts.LAYERS)
        return errors


class Workshop:
    def __init__(self, suppressor: Suppressor, hold: Hold, cases: Sequence[Case]) -> None:
        self._platform, self._fence, self._teachers = suppressor.platform, suppressor.fence, suppressor.teachers
        self._hold, self._cases, self._base, self._is_stopped = hold, cases, cases[0].base, False
        assert cases[0].tombstone.schedule.suppression
        self._settings = cases[0].tombstone.schedule.suppression
        self._thread = ThreadPoolExecutor(1, "layer", os.nice, (NICENESS,))

    async def run(self) -> None:
        platform, fence, hold, cases = self._platform, self._fence, self._hold, self._cases
        hold.on_tombstones = self._look
        try:
            teacher = await self._compute(self._teachers, self._base, self._check)  # first, as it cannot be stopped
            texts = [await gathering.forgotten(platform, fence, hold, case) for case in cases]
            retained = await gathering.retained(platform, fence, hold, cases[0].exports)
            self._look()
            requests = [await self._screened(teacher, *one) for one in zip(cases, texts, strict=True)]
            await self._publish([(one.case, one.said) for one in requests if not one.examples], None)
            if memorised := [one for one in requests if one.examples]:
                await self._settle(teacher, memorised, retained)
        except Invalid as error:
            if error.code != UNTRAINABLE:
                raise
            await self._publish([(case, case.said(outcome=UNTRAINABLE)) for case in self._cases], None)
        finally:
            self._is_stopped = True
            await asyncio.to_thread(self._thread.shutdown)

    async def _screened(self, teacher: Teacher, case: Case, text: gathering.Forgotten) -> Request:
        def least(example: Example) -> float:
            return max(self._settings.probability, 0 if text.known >= {*example.versions} else MEMORISED)

        found = zip(text.examples, await self._compute(teacher.probabilities, text.examples, None), strict=True)
        known = [(example, probability) for example, probability in found if probability > least(example)]
        said = case.said(outcome="NotMemorised", read=len(text.examples), unread=text.unread, memorised=len(known))
        return Request(case, [example for example, _ in known], [probability for _, probability in known], said)

    async def _settle(self, teacher: Teacher, requests: Sequence[Request], retained: Sequence[Example]) -> None:
        """If they cannot be suppressed together, each is tried alone."""
        earlier = next(reversed(await self._platform.ledger.run(_layers, self._base)), None)
        forget = [example for one in requests for example in one.examples]
        attempt = await self._compute(teacher.suppress, forget, retained, await self._read(earlier), self._settings)
        after = iter(attempt.after)
        verdicts = [(one.case, self._judged(one, attempt, [*islice(after, len(one.examples))])) for one in requests]
        if all(said.outcome == "Suppressed" for _, said in verdicts):
            fused = await self._store(attempt.layer, earlier, [*forget, *retained])
            digests = {"before": earlier and earlier.digest, "after": fused.digest}
            await self._publish([(one, said.model_copy(update=digests)) for one, said in verdicts], fused)
        elif len(requests) == 1:
            await self._publish(verdicts, None)
        else:
            for one in requests:
                await self._settle(teacher, [one], retained)

    def _judged(self, request: Request, attempt: Attempt, after: Sequence[float]) -> Suppressed:
        target, measures = self._settings.probability, attempt.measures
        passes = {
            "OverBudget": measures.utility.mean >= request.case.floor,
            "Ineffective": fmean(after) <= SLACK * target and max(after) <= SLACK * STRAGGLERS * target,
            "WouldUndo": measures.earlier_effect is None or measures.earlier_effect >= LEAST_EFFECT,
        }
        outcome = next((name for name, does in passes.items() if not does), "Suppressed")
        probability = Pair.model_validate({"before": Estimate.of(request.before), "after": Estimate.of(after)})
        found = {"outcome": outcome, "probability": probability, "measures": attempt.measures}
        return request.said.model_copy(update=found)

    async def _read(self, fused: Fused | None) -> Layer | None:
        vault = self._platform.vault
        files = (fused.weights, fused.statistics) if fused else ()
        return Layer(*[await vault.get(parts.LAYERS, id) for id in files]) if files else None

    async def _store(self, layer: Layer, earlier: Fused | None, examples: Sequence[Example]) -> Fused:
        seen = await self._platform.ledger.run(parts.versions_of, earlier.weights) if earlier else set()
        lineage = Lineage(dict.fromkeys([*seen, *(version for one in examples for version in one.versions)]))
        vault, files = self._platform.vault, (layer.weights, layer.statistics)
        weights, statistics = [await vault.add(parts.LAYERS, self._base, lineage, data) for data in files]
        digest = sealing.digest(self._platform.digest_key, "layer", hashlib.sha256(layer.weights).hexdigest())
        return Fused(number=earlier.number + 1 if earlier else 1, weights=weights, statistics=statistics, digest=digest)

    async def _publish(self, verdicts: Sequence[tuple[Case, Suppressed]], fused: Fused | None) -> None:
        await self._fence.current(await self._platform.ledger.run(Transaction.epoch))
        self._check()
        said = {case.tombstone.name: one for case, one in verdicts}
        self._cases = [one for one in self._cases if one.tombstone.name not in said]
        if not await self._platform.ledger.run(_publish, self._base, said, fused):
            raise Outdated
        await self._platform.journal.settle()

    async def _compute[T](self, work: Callable[..., T], *args: Any) -> T:
        self._check()
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *args)

    def _look(self) -> None:
        """No erasure waits for a training but by its own choice."""
        known = self._fence.view.tombstones
        stones = [known.open.get(case.tombstone.name) for case in self._cases]
        is_wanted = all(stone and self._base not in stone.standings for stone in stones)
        covering = (stone for provenance in self._hold.beneath for stone in known.covering(provenance))
        self._is_stopped |= not is_wanted or any(stone.stage == Stage.ERASING for stone in covering)

    def _check(self) -> None:
        """From any thread."""
        if self._is_stopped or self._hold.is_cut:
            raise Outdated


def _cases(tx: Transaction, names: Sequence[str]) -> list[Case]:
    return [case for name in names for case in suppressing.cases(tx, tombstones.require(tx, name))]


def _batch(cases: Sequence[Case]) -> list[Case]:
    def kind(case: Case) -> object:
        return case.base, case.tombstone.schedule.suppression

    return [one for one in cases if kind(one) == kind(cases[0])]


def _layers(tx: Transaction, base: str) -> list[Fused]:
    return tombstones.of_base(tx, base).layers(base)


def _publish(tx: Transaction, base: str, verdicts: dict[str, Suppressed], fused: Fused | None) -> bool:
    """Under the same lock as a withdrawal, the start of an erasure, and another trainer's sweep."""
    tx.lock()
    stones = [tombstones.require(tx, name) for name in verdicts]
    if any(one.stage != Stage.BLOCKED or base in one.standings for one in stones):
        return False
    if fused:
        is_next = fused.number == max((one.number for one in _layers(tx, base)), default=0) + 1
        if not is_next or len(parts.keys(tx, [fused.weights, fused.statistics])) < 2:
            return False
    for stone in stones:
        suppressing.conclude(tx, stone, base, verdicts[stone.name], fused)
    return True
