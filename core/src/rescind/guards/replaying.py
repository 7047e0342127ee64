"""A finished text through the guards, as if an engine wrote it."""

import asyncio

from rescind.errors import Invalid
from rescind.generation import Piece, Prompt, Sampling, Usage
from rescind.guards.guarding import Guarding
from rescind.guards.verdicts import Finding, Findings, Pieces
from rescind.guards.works import Works
from rescind.letters import GRAM, STRIDE
from rescind.receipts.prose import counted
from rescind.resources.model import Guards
from rescind.values import Value

PIECE = 4


class Replayed(Value):
    stopped: bool
    guards: list[Finding]
    quotes: str | None = None


async def replay(settings: Guards, works: Works, text: str, prompt: str) -> Replayed:
    """There is no model to steer, so a quote past its limit stops the text."""
    findings = Findings()
    unsteered = settings.model_copy(update={"quotes": settings.quotes.model_copy(update={"steer": False})})
    guarding = Guarding(unsteered, works, findings)

    async def generate(_: Prompt) -> Pieces:
        for count, at in enumerate(range(0, len(text), PIECE), 1):
            yield Piece(text[at : at + PIECE], usage=Usage(0, 0, count))
            if count % 256 == 0:
                await asyncio.sleep(0)
        yield Piece("", "stop", Usage(0, 0, 0))

    try:
        guarding.repetition.screened([prompt], may_refuse=True)
    except Invalid:
        return Replayed(stopped=True, guards=findings)
    async for _ in guarding.watched(generate, Prompt((), Sampling(len(text)), "")):
        pass
    replayed = Replayed(stopped=any(one.action == "stopped" for one in findings), guards=findings)
    if settings.quotes.mode != "Disabled" and not replayed.stopped and all(one.guard != "quotes" for one in findings):
        replayed.quotes = (
            f"No literal match above {max(works.limits.values())} characters against the "
            f"{counted(len(works.limits), 'work')} indexed. "
            f"Runs of under {GRAM + STRIDE - 1} letters and digits can be missed."
            if works.limits
            else "No works are indexed, so nothing was compared."
        )
    return replayed
