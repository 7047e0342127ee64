"""The guards: which answers they stop, what they cost, and what is left of an answer that was steered."""

from tokenizers import Tokenizer

from benchmarks.guard import cost, loops, steering
from rescind import hub
from tests.rig import stack


def run(report, folder, full):
    tokenizer = Tokenizer.from_file(str(hub.fetch(stack.BASE, ["tokenizer.json"]) / "tokenizer.json"))
    loops.run(report, tokenizer)
    cost.run(report, tokenizer)
    if full:
        steering.run(report, folder)
