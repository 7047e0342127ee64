import json
import math
from collections import Counter
from pathlib import Path

import click

from rescind.errors import Invalid
from rescind_cli import scoring
from rescind_cli.client import Client
from rescind_cli.commands.ask import only_model
from rescind_cli.output import json_option, show


@click.command()
@scoring.paths_argument
@scoring.reader_option
@scoring.model_option
@scoring.most_option
@json_option
def tune(paths: tuple[Path, ...], tenant: str, model: str | None, most: int, as_json: bool) -> None:
    """Choose kNN-LM's lambda, k and temperature on text that has not been ingested. It changes nothing."""
    client, (texts, _) = Client.found(), scoring.read(paths)
    losses, totals = Counter[str](), Counter[str]()
    for scored in scoring.scores(client, model or only_model(client), texts, most, tenant=tenant, tune=True):
        losses.update({json.dumps(trial["settings"]): trial["loss"] for trial in scored["trials"]})
        totals.update(tokens=scored["tokens"], bare=scored["bare"], present=scored["losses"]["knn"])
    if not totals["tokens"]:
        raise Invalid("These files have no text to score.")
    best = min(losses, key=losses.__getitem__)
    sums = {"bare": totals["bare"], "present": totals["present"], "tuned": losses[best]}
    perplexity = {name: math.exp(loss / totals["tokens"]) for name, loss in sums.items()}
    said = (
        f"On {totals['tokens']:,} tokens, perplexity is {perplexity['bare']:.2f} without kNN, "
        f"{perplexity['present']:.2f} with the present settings, and {perplexity['tuned']:.2f} with these. "
        f"Put them under the Model's spec.retrieval:\n\n  knn: {best.replace(chr(34), '')}"
    )
    show({"knn": json.loads(best), "tokens": totals["tokens"], "perplexity": perplexity}, as_json, said)
