"""Sharded, sliced training. A first training, new records and a replay after a revocation are all this one procedure:
make the plan for the records that may be learned now, and train each stage that has no checkpoint.
"""

import asyncio
import json
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Protocol

from rescind.adapters import router, standing
from rescind.adapters.gathering import Gathered, gather
from rescind.adapters.planning import Example, Shard, Stage, plan
from rescind.adapters.workshop import Workshop
from rescind.errors import Invalid
from rescind.findings import Estimate
from rescind.ledger import builds
from rescind.ledger.parts import Lineage, Part
from rescind.resources.adapter import HeldOut, Training

REPORT_SECONDS = 1.0
SMOOTHING = 0.05
HELD_OUT_IN_A_SHARD = 256


class Learner(Protocol):
    recipe: str
    """Stands for all else that decides the bits: the base's files, the libraries' releases and the device."""

    def train(
        self, start: bytes | None, batches: Sequence[Sequence[Example]], step: Callable[[float], None]
    ) -> bytes: ...

    def losses(self, weights: bytes | None, examples: Sequence[Example], step: Callable[[], None]) -> list[float]: ...


Learners = Callable[[str, Training], Learner]


class TurnIsOver(Exception):
    """Other adapters get theirs, and this one goes on from its checkpoints."""


async def train(shop: Workshop, learners: Learners, until: float) -> None:
    ledger, name = shop.platform.ledger, shop.adapter.name
    gathered, latest = await gather(shop), standing.served(shop.fence.view, shop.adapter)
    inputs = _inputs(shop, gathered)
    if latest and latest.inputs == inputs and set(latest.parts) <= {part.id for part in shop.stored.values()}:
        return await ledger.run(builds.amend, name, latest.id, stamp=shop.run.stamp, barred=gathered.barred)
    course = await Course.of(shop, learners, gathered) if gathered.examples else None
    if course is None or not course.shards:
        if not standing.blocks(shop.fence.view, shop.adapter):  # or the policy for the meantime would be lost
            await ledger.run(builds.stand_down, name)
        why = "All are held out. Add more" if course else "Ingest some under a licence that allows adapters"
        raise Invalid(f"Its Sources have no record that it may learn. {why}.", "NoRecords")
    reporting = asyncio.create_task(_keep_reporting(shop))
    try:
        await course.finish(gathered, inputs, until)
    finally:
        reporting.cancel()


async def compare_with_retrain(shop: Workshop, learners: Learners) -> None:
    """Train everything again from nothing, in memory, and see whether that gives the bits that are being served."""
    gathered, latest = await gather(shop), shop.fence.view.builds(shop.adapter.name).latest
    if latest and latest.equals_retrain is None and latest.inputs == _inputs(shop, gathered):
        course = await Course.of(shop, learners, gathered)
        digests = [shop.digest_of(await shop.compute(router.build, course.shards))]
        for shard in course.shards:
            weights = b""
            for stage in shard.stages:
                weights = await course.learn(stage, weights or None)
            digests.append(shop.digest_of(weights))
        is_equal = shop.digest(digests) == latest.digest
        await shop.platform.ledger.run(builds.amend, shop.adapter.name, latest.id, equals_retrain=is_equal)


class Course:
    def __init__(self, shop: Workshop, learner: Learner, shards: list[Shard]) -> None:
        self._shop, self._learner, self.shards, self._settings = shop, learner, shards, shop.adapter.spec.settings
        stages = [stage for shard in shards for stage in shard.stages]
        self._published = set(shop.fence.view.builds(shop.adapter.name).published)
        sizes = [(shop.stored.get(shop.digest(stage.id)), stage.size(self._settings)) for stage in stages]
        self._done = self._earlier = sum(size for part, size in sizes if part and part.id not in self._published)
        self._due = self._done + sum(size for part, size in sizes if not part)

    @classmethod
    async def of(cls, shop: Workshop, learners: Learners, gathered: Gathered) -> Course:
        settings = shop.adapter.spec.settings
        learner = await shop.compute(learners, shop.model.spec.base, settings)
        return cls(shop, learner, await shop.compute(plan, gathered.examples, settings, learner.recipe))

    async def finish(self, gathered: Gathered, inputs: str, until: float) -> None:
        shop, checkpoints, losses = self._shop, list[list[Part]](), defaultdict[int, list[float]](list)
        learned, held_out, on_base = list[float](), list[float](), list[float]()
        for shard in self.shards:
            checkpoints.append(await self._checkpoints(shard, until))
            scores = await self._scores(shard, checkpoints[-1][-1])
            learned, held_out, on_base = (a + b for a, b in zip((learned, held_out, on_base), scores, strict=True))
            for example, loss in zip(shard.scored, scores[0], strict=True):
                for version in example.versions:
                    losses[version].append(loss)
        seen = {v: fmean(losses[v]) if v in losses else None for one in gathered.examples for v in one.versions}
        # A router's id is its build's, so it is never shared with one that a Revocation may have bound.
        routing = await shop.part(shop.digest(time.time_ns()), Lineage(seen), self._router)
        base, adapter = Estimate.of(on_base), Estimate.of(held_out)
        await shop.publish(
            routing,
            [own[-1] for own in checkpoints],
            rank=self._settings.rank,
            inputs=inputs,
            records=sum(len(shard.learned) for shard in self.shards),
            duplicates=len(gathered.examples) - len({example.gist for example in gathered.examples}),
            barred=gathered.barred,
            learned=Estimate.of(learned),
            held_out=HeldOut(base=base, adapter=adapter) if base and adapter else None,
            stages=sum(map(len, checkpoints)),
            stages_trained=sum(part.id not in self._published for own in checkpoints for part in own),
        )

    async def learn(self, stage: Stage, start: bytes | None) -> bytes:
        return await self._shop.compute(self._learner.train, start, stage.lessons(self._settings), self._step)

    async def _checkpoints(self, shard: Shard, until: float) -> list[Part]:
        shop, made = self._shop, list[Part]()
        for stage in shard.stages:

            async def make(stage: Stage = stage) -> bytes:
                if self._done > self._earlier and time.monotonic() > until:
                    raise TurnIsOver
                return await self.learn(stage, await shop.read(made[-1]) if made else None)

            made.append(await shop.part(shop.digest(stage.id), _lineage([*stage.earlier, *stage.new]), make))
        return made

    async def _scores(self, shard: Shard, last: Part) -> list[list[float]]:
        """The losses on learned records, on held-out ones, and the base's on those."""
        shop, held_out = self._shop, shard.held_out[:HELD_OUT_IN_A_SHARD]

        async def make() -> bytes:
            weights = await shop.read(last)
            asked = ((weights, shard.scored), (weights, held_out), (None, held_out))
            return json.dumps([await shop.compute(self._learner.losses, *one, shop.check) for one in asked]).encode()

        address = shop.digest(last.address, [example.id for example in held_out])
        scores: list[list[float]] = json.loads(
            await shop.read(await shop.part(address, _lineage([*shard.learned, *held_out]), make))
        )
        return scores

    async def _router(self) -> bytes:
        return await self._shop.compute(router.build, self.shards)

    def _step(self, loss: float) -> None:
        self._shop.check()
        if not math.isfinite(loss):
            raise Invalid("The loss is no longer a number. Lower spec.training.learningRate.", "Diverged")
        run, self._done = self._shop.run, self._done + self._settings.batch
        run.progress = min(100 * self._done // max(self._due, 1), 99)
        run.loss = loss if run.loss is None else run.loss + SMOOTHING * (loss - run.loss)


def _inputs(shop: Workshop, gathered: Gathered) -> str:
    records = [(example.id, example.groups, example.versions) for example in gathered.examples]
    return shop.digest(shop.adapter.spec.settings.plain(), shop.model.spec.base, records)


def _lineage(examples: Iterable[Example]) -> Lineage:
    return Lineage(dict.fromkeys(version for example in examples for version in example.versions))


async def _keep_reporting(shop: Workshop) -> None:
    while True:
        await asyncio.sleep(REPORT_SECONDS)
        await shop.report()
