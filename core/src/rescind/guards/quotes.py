"""Quote limits around one answer. One that reaches a limit is taken back to before it, and goes on another way."""

from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from rescind.errors import Invalid
from rescind.generation import Message, Piece, Prompt, Token, Usage
from rescind.guards.draft import Draft
from rescind.guards.meter import Meter, Quotable
from rescind.guards.verdicts import Finding, Findings, Pieces, said, stopped
from rescind.guards.works import Reach
from rescind.resources.model import Quotes
from rescind.retrieval import Hit

Generate = Callable[[Prompt], Pieces]

MOST_STEERS = 4
MARGIN = 24
"""Characters given up before the limit, since the letters that follow a fingerprint are charged whatever they are."""
LEAST_TEMPERATURE = 0.7
OMISSION = " […]"
INSTRUCTION = "Use your own words, and do not quote at length."


def quotable(hits: Sequence[Hit]) -> list[Quotable]:
    """A document's passages are joined in their order, as a quote can run from one into the next."""
    texts: dict[tuple[str, int], str] = {}
    for hit in sorted(hits, key=lambda one: one.position):
        if hit.quote_limit:
            texts[hit.document, hit.quote_limit] = f"{texts.get((hit.document, hit.quote_limit), '')} {hit.text}"
    return [Quotable(text, limit) for (_, limit), text in texts.items()]


@dataclass
class QuoteGuard:
    settings: Quotes
    findings: Findings
    shown: Sequence[Quotable]
    indexed: Sequence[Reach]

    def watched(self, generate: Generate, prompt: Prompt) -> Pieces:
        if self.settings.mode == "Disabled" or not (self.shown or any(one.works.limits for one in self.indexed)):
            return generate(prompt)
        return self._enforce(generate, prompt) if self.settings.mode == "Enforce" else self._observe(generate(prompt))

    async def _observe(self, pieces: Pieces) -> Pieces:
        meter, overdrawn = Meter(self.shown, self.indexed), None
        async with aclosing(pieces):
            async for piece in pieces:
                if not overdrawn and (overdrawn := meter.feed(said(piece), piece.finish is not None)):
                    self.findings.add(Finding(guard="quotes", cause=overdrawn.cause, action="observed"))
                yield piece

    async def _enforce(self, generate: Generate, prompt: Prompt) -> Pieces:
        """Once steered, an answer goes out in whole sentences, so that one that quotes can be written again."""
        draft, attempt, bridged_at = Draft(), prompt, None
        last: Piece | None = None
        for steers in range(MOST_STEERS + 1):
            meter, earlier = Meter(self.shown, self.indexed), last.usage if last else None
            if meter.feed(attempt.begun):  # the limits have changed meanwhile
                break
            try:
                async with aclosing(generate(attempt)) as pieces:
                    async for piece in pieces:
                        last = replace(piece, usage=_total(earlier, piece.usage)) if earlier else piece
                        draft.add(last, text := said(piece))
                        if overdrawn := meter.feed(text, piece.finish is not None):
                            break
                        release = draft.sentences if steers and not piece.finish else draft.release
                        for ready in release(None if piece.finish else meter.settled):
                            yield ready
                    else:
                        return
            except Invalid:
                if not steers:
                    raise
                break  # with the answer so far, the prompt no longer fits

            assert last and last.usage, "each piece has it"
            cause, is_free = overdrawn.cause, _is_free(prompt) and not draft.has_calls
            until = overdrawn.start if overdrawn.start >= draft.length else overdrawn.end - MARGIN
            for ready in draft.sentences(until) if steers else draft.words(until):
                yield ready
            draft.drop()
            if is_free and not steers:
                draft.add(_inserted(OMISSION, prompt, last), OMISSION)
                for ready in draft.release():
                    yield ready
                bridged_at = draft.length
            if not (self.settings.steer and is_free and last.usage.completion_tokens < prompt.sampling.max_tokens):
                break
            if draft.length == bridged_at:
                draft.add(_inserted(bridge := f"\n\n{self.settings.bridge}", prompt, last), bridge)
            self.findings.add(Finding(guard="quotes", cause=cause, action="steered"))
            attempt = _steered(prompt, draft.text, last.usage, steers)
        assert last
        self.findings.add(Finding(guard="quotes", cause=cause, action="stopped"))
        yield stopped(last)


def _inserted(text: str, prompt: Prompt, last: Piece) -> Piece:
    """With a token that was certain, so that the tokens still spell the text."""
    return Piece(text, usage=last.usage, tokens=() if prompt.sampling.alternatives is None else (Token(text, 0.0),))


def _is_free(prompt: Prompt) -> bool:
    """A grammar cannot be taken up in the middle."""
    return not prompt.form.response_format and prompt.form.tool_choice in ("auto", "none")


def _steered(prompt: Prompt, begun: str, used: Usage, failures: int) -> Prompt:
    """The instruction goes last, so that the engine's cache still has all before it."""
    messages, sampling = list(prompt.messages), prompt.sampling
    for at in [at for at, one in enumerate(messages) if one.role == "user" and prompt.opening is None][-1:]:
        messages[at] = Message("user", f"{messages[at].content}\n\n{INSTRUCTION}")
    if failures:  # the same prompt must now give another sentence
        seed = None if sampling.seed is None and sampling.temperature else (sampling.seed or 0) ^ failures
        sampling = replace(sampling, temperature=max(sampling.temperature, LEAST_TEMPERATURE), seed=seed)
    sampling = replace(sampling, max_tokens=sampling.max_tokens - used.completion_tokens)
    return replace(prompt, messages=tuple(messages), sampling=sampling, begun=begun)


def _total(earlier: Usage, now: Usage | None) -> Usage:
    return replace(earlier, completion_tokens=earlier.completion_tokens + (now.completion_tokens if now else 0))
