"""The worker's job for an Audit: lay out its trials once, run those that are left, and sign the report."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import cached_property
from weakref import WeakValueDictionary

import httpx

from rescind.audits import corpus, divergence, judging, report, standing, verbatim
from rescind.audits.bench import Bench
from rescind.audits.respondents import UNFIT, Own, Remote, Respondent, width
from rescind.audits.standing import Subject
from rescind.errors import Invalid, Revoked, Unavailable
from rescind.fence import Fence, Hold
from rescind.generation import Generator
from rescind.guards.registry import Registries
from rescind.ledger import Transaction, audits, catalog, exports, outbox, resources
from rescind.ledger.audits import Place, Result, Run
from rescind.platform import Platform
from rescind.receipts import issuing
from rescind.resources import Audit, Source
from rescind.resources.model import Guards
from rescind.values import now

ON_A_GPU, REMOTE, ON_A_CPU = 10_000, 500, 20
DOCUMENTS_AT_ONCE = 4
SAVE_SECONDS = 1
PAUSES = (1, 4, 16)

Trial = Callable[[Bench, Hold, int, Place], Awaitable[Result | None]]


class Auditor:
    def __init__(self, platform: Platform, fence: Fence, engine: Callable[[str], Generator]) -> None:
        self._platform, self._fence, self._engine = platform, fence, engine
        self._turns = WeakValueDictionary[str, asyncio.Semaphore]()

    async def advance(self, name: str) -> None:
        ledger = self._platform.ledger
        await self._fence.current(await ledger.run(Transaction.epoch))
        audit, run = self._fence.view.find(Audit, name), await ledger.run(audits.get, name)
        if not (audit and run and not run.outcome and (subject := self._subject(name, run.stamp))):
            return
        if run.population is None:
            await ledger.run(_plan, audit, run)
        async with httpx.AsyncClient() as http:
            model = subject.model
            guards, works = await self._registries.of(model) if audit.spec.divergence else (Guards(), [])
            bench = Bench(
                self._platform, self._fence, audit, subject, guards, works, self._respondent(audit, subject, http)
            )
            await self._run(bench)
        await ledger.run(_conclude, audit, subject, bench.respondent.cap if bench.respondent else 0)

    @cached_property
    def _registries(self) -> Registries:
        return Registries(self._platform, self._fence)

    def _subject(self, name: str, stamp: str) -> Subject | None:
        """None if the run is no longer wanted."""
        view = self._fence.view
        about = (audit := view.find(Audit, name)) and standing.subject(view, audit)
        is_wanted = (
            isinstance(about, Subject) and about.stamp == stamp and not any(map(view.blocking, about.depends_on))
        )
        return about if is_wanted and isinstance(about, Subject) else None

    def _respondent(self, audit: Audit, subject: Subject, http: httpx.AsyncClient) -> Respondent | None:
        if subject.model:
            turns = self._turns.setdefault(subject.model.slot, asyncio.Semaphore(width(subject.model)))
            return Own(self._engine(subject.model.slot), subject, self._fence.view.epoch, turns)
        return Remote(audit.spec.endpoint, http) if audit.spec.endpoint else None

    async def _run(self, bench: Bench) -> None:
        ledger, name, stamp = self._platform.ledger, bench.audit.name, bench.subject.stamp
        left = iter([(number, place) for number, place, result in await ledger.run(audits.listed, name) if not result])
        results, saved = dict[int, Result](), time.monotonic()
        at_once = bench.respondent.at_once if bench.respondent else DOCUMENTS_AT_ONCE
        tasks = [asyncio.create_task(self._work(bench, left, results)) for _ in range(at_once)]
        try:
            is_running = True
            while is_running and self._subject(name, stamp):
                ended, running = await asyncio.wait(tasks, timeout=SAVE_SECONDS, return_when=asyncio.FIRST_EXCEPTION)
                some, is_running = {number: results.pop(number) for number in [*results]}, bool(running)
                before, saved = saved, time.monotonic()
                await ledger.run(audits.record, name, stamp, some, saved - before)
                for task in ended:
                    task.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _work(self, bench: Bench, left: Iterator[tuple[int, Place]], results: dict[int, Result]) -> None:
        for number, place in left:
            try:
                result = await self._patiently(bench, number, place)
            except Revoked:
                await self._fence.current(await self._platform.ledger.run(Transaction.epoch))
                if not self._subject(bench.audit.name, bench.subject.stamp):
                    return
                if not place.version:
                    raise
                result = Result(is_skipped=True)
            except Invalid as error:
                if error.code != UNFIT:
                    raise
                result = Result(is_skipped=True)
            if result:
                results[number] = result

    async def _patiently(self, bench: Bench, number: int, place: Place) -> Result | None:
        for pause in PAUSES if bench.audit.spec.endpoint else ():
            with suppress(Unavailable):
                return await self._try(bench, number, place)
            await asyncio.sleep(pause)
        return await self._try(bench, number, place)

    async def _try(self, bench: Bench, number: int, place: Place) -> Result | None:
        spec = bench.audit.spec
        trial: Trial = divergence.trial if spec.divergence else verbatim.trial if spec.verbatim else corpus.trial
        with self._fence.hold() as hold:
            hold.depend(bench.subject.depends_on)
            await hold.cleared()
            return await trial(bench, hold, number, place)


def _plan(tx: Transaction, audit: Audit, run: Run) -> None:
    spec, sources, among = audit.spec, audit.spec.sources, None
    default = REMOTE if spec.endpoint else ON_A_GPU if run.has_gpu else ON_A_CPU
    if spec.corpus and spec.corpus.export:
        if (export := exports.finished(tx).get(spec.corpus.export)) is None or export.is_coarse:
            raise Invalid(f'The ledger has no list of the documents of export "{spec.corpus.export}".')
        sources, among = export.sources, exports.versions_of(tx, export.id)
    for name in spec.sources:
        source = resources.find(tx, Source, name)
        if not catalog.totals(tx, name)[0] or (source and source.spec.sync and not source.status.sync):
            raise Invalid(
                f'Source "{name}" has no documents, or its first sync has not ended. The Audit waits for them.'
            )
    population = audits.population(tx, sources, among)
    if spec.divergence:
        size, places = 0, [Place()] * (spec.divergence.prompts or default)
    elif spec.verbatim:
        size, places = verbatim.places(population, spec.verbatim.attempts or default, spec.seed)
    else:
        assert spec.corpus
        size, places = corpus.places(population, spec.corpus, spec.seed)
    if spec.verbatim and spec.endpoint:
        audits.disclose(tx, audit.name, [*{place.version for place in places}])
    audits.plan(tx, audit.name, run.stamp, size, places)


def _conclude(tx: Transaction, audit: Audit, subject: Subject, cap: int) -> None:
    run, trials = audits.get(tx, audit.name), audits.listed(tx, audit.name)
    if not run or run.stamp != subject.stamp or not all(result for _, _, result in trials):
        return
    done = [(place, result) for _, place, result in trials if result and not result.is_skipped]
    verdict = judging.judged(audit.spec, done, len(trials) - len(done), cap)
    prices, tokens = audit.spec.prices, sum(one.tokens for _, one in done)
    money = prices.hour * run.seconds / 3600 + prices.million_tokens * tokens / 1e6
    about = {"base": subject.model.spec.base, "version": subject.model.spec.digest} if subject.model else {}
    said = report.Report(
        audit=audit.name,
        installation=outbox.head(tx).installation,
        spec=audit.spec.plain(),
        subject=about | ({"adapter": subject.build.digest} if subject.build else {}),
        began=run.began,
        ended=now(),
        outcome=verdict.outcome,
        summary=verdict.summary,
        population=run.population or 0,
        skipped=len(trials) - len(done),
        cost=report.Cost(tokens=tokens, seconds=round(run.seconds, 2), money=money or None),
    )
    if verdict.figures:
        setattr(said, type(verdict.figures).__name__.lower(), verdict.figures)
    envelope = issuing.attest(tx, report.TYPE, {f"audit/{audit.name}": subject.stamp}, said)
    audits.end(
        tx, audit.name, run.stamp, outcome=said.outcome, summary=said.summary, rate=verdict.rate, envelope=envelope
    )
