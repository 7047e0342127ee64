"""A finished text through the guards, as if an engine wrote it."""

import asyncio
from collections.abc import Sequence

from rescind.errors import Invalid
from rescind.generation import Piece, Prompt, Sampling, Usage
from rescind.guards.guarding import Guarding
from rescind.guards.verdicts import Finding, Findings, Pieces
from rescind.guards.works import Reach
from rescind.letters import GRAM, STRIDE
from rescind.receipts.prose import counted
from rescind.resources.model import Guards
from rescind.values import Value

PIECE = 4


class Replayed(Value):
    stopped: bool
    guards: list[Finding]
    quotes: str | None = None


def unsteered(settings: Guards) -> Guards:
    """There is no model to steer, so a quote past its limit stops the text."""
    return settings.model_copy(update={"quotes": settings.quotes.model_copy(update={"steer": False})})


async def released(guarding: Guarding, text: str) -> str:
    async def generate(_: Prompt) -> Pieces:
        for count, at in enumerate(range(0, len(text), PIECE), 1):
            yield Piece(text[at : at + PIECE], usage=Usage(0, 0, count))
            if count % 256 == 0:
                await asyncio.sleep(0)
        yield Piece("", "stop", Usage(0, 0, 0))

    return "".join([piece.text async for piece in guarding.watched(generate, Prompt((), Sampling(len(text)), ""))])


async def replay(settings: Guards, works: Sequence[Reach], text: str, prompt: str) -> Replayed:
    findings, limits = Findings(), [limit for reach in works for limit in reach.works.limits.values()]
    guarding = Guarding(unsteered(settings), works, findings)
    try:
        guarding.repetition.screened([prompt], may_refuse=True)
    except Invalid:
        return Replayed(stopped=True, guards=findings)
    await released(guarding, text)
    replayed = Replayed(stopped=any(one.action == "stopped" for one in findings), guards=findings)
    if settings.quotes.mode != "Disabled" and not replayed.stopped and all(one.guard != "quotes" for one in findings):
        replayed.quotes = (
            f"No literal match above {max(limits)} characters against the "
            f"{counted(len(limits), 'work')} indexed. "
            f"Runs of under {GRAM + STRIDE - 1} letters and digits can be missed."
            if limits
            else "No works are indexed, so nothing was compared."
        )
    return replayed
