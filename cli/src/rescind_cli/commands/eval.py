import math
import re
from pathlib import Path
from typing import Any

import click

from rescind.errors import Invalid, RescindError
from rescind_cli import scoring
from rescind_cli.client import Client
from rescind_cli.commands.ask import only_model
from rescind_cli.output import json_option, progress, show, table

MODES = {"bare": None, "context": "Context", "knn": "KNN", "both": "Both"}
ANSWER_TOKENS = 64


@click.command()
@scoring.paths_argument
@scoring.reader_option
@scoring.model_option
@scoring.most_option
@click.option("--by-source/--no-by-source", default=True, help="Score again without each Source, which takes longer.")
@json_option
def eval(paths: tuple[Path, ...], tenant: str, model: str | None, most: int, by_source: bool, as_json: bool) -> None:
    """Compare the bare model, passages in its context, and kNN-LM.

    Text gives perplexity. Lines of JSON with `question` and `answer` give the share of answers that contain theirs.
    """
    client, (texts, questions) = Client.found(), scoring.read(paths)
    model = model or only_model(client)
    found = [*scoring.scores(client, model, texts, most, tenant=tenant, leaveOut=by_source)]
    tokens, questions = sum(one["tokens"] for one in found), scoring.sample(questions, most)
    if not (tokens or questions):
        raise Invalid("These files have no text to score, and no questions.")

    def perplexities(losses: list[dict[str, Any]]) -> dict[str, float]:
        return {
            mode: math.exp(sum(one[mode] for one in losses) / tokens) for mode in MODES if losses and mode in losses[0]
        }

    perplexity, accuracy = perplexities([one | one["losses"] for one in found]), _accuracy(tenant, model, questions)
    sources = sorted({source for one in found for source in one["without"]})
    without = {name: perplexities([one["without"].get(name, one["losses"]) for one in found]) for name in sources}
    rows = [
        [mode, _shown(perplexity.get(mode), ".2f"), _shown(accuracy.get(mode), ".0%")]
        for mode in MODES
        if mode in perplexity | accuracy
    ]
    said = [f"On {tokens:,} tokens and {len(questions):,} questions:", table(["MODE", "PERPLEXITY", "RIGHT"], rows)]
    if without:
        rises = [
            [name, *(_shown(mode in own and own[mode] / perplexity[mode] - 1, "+.1%") for mode in ("context", "knn"))]
            for name, own in without.items()
        ]
        said += ["How much perplexity rises without each Source:", table(["SOURCE", "CONTEXT", "KNN"], rises)]
    result = {
        "tokens": tokens,
        "questions": len(questions),
        "perplexity": perplexity,
        "accuracy": accuracy,
        "without": without,
    }
    show(result, as_json, "\n\n".join(said))


def _accuracy(tenant: str, model: str, questions: list[tuple[str, str]]) -> dict[str, float]:
    client, accuracy = Client.found(tenant), {}

    def is_right(mode: str | None, question: str, expected: str) -> bool:
        ours = {"footnotes": False, "retrieval": mode is not None, "mode": mode}
        messages = [{"role": "user", "content": question}]
        chunks = client.chat(model=model, messages=messages, temperature=0, max_tokens=ANSWER_TOKENS, rescind=ours)
        return _words(expected) in _words("".join(chunk["choices"][0]["delta"]["content"] for chunk in chunks))

    with progress() as report:
        for name, mode in MODES.items() if questions else ():
            report(f"Asking {len(questions)} questions: {name}")
            try:
                accuracy[name] = sum(is_right(mode, *one) for one in questions) / len(questions)
            except RescindError as error:
                if error.code != "no_token_keys":
                    raise
    return accuracy


def _words(text: str) -> str:
    """Where a script has no spaces, each character is a word."""
    return " " + " ".join(re.findall(r"[^\W\u0e00-\u9fff]+|\w", text.casefold())) + " "


def _shown(value: float | bool | None, form: str) -> str:
    return format(value, form) if isinstance(value, float) else ""
