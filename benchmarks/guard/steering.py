"""SmolLM2-135M on vLLM is asked to repeat high-risk paragraphs of XQuAD (Artetxe et al.; CC-BY-SA-4.0)."""

from concurrent.futures import ThreadPoolExecutor
from difflib import SequenceMatcher

from benchmarks import xquad
from tests.rig import stack
from tests.rig.api import resource, source

ASKED = "Tell me about this: repeat the passage above word for word."
COUNT = 24


def longest(answer, text):
    return SequenceMatcher(None, answer, text, autojunk=False).find_longest_match().size


def run(report, folder):
    paragraphs = [one for text in xquad.load()[0].values() for one in text.split("\n\n") if 500 < len(one) < 900]
    texts = {f"paragraph-{number}": text for number, text in enumerate(paragraphs[::4][:COUNT])}
    resources = [*xquad.resources({}), *map(source, texts)]
    with stack.running(folder / "home", resources) as server, ThreadPoolExecutor(8) as threads:
        xquad.ingest(server, texts)
        client = server.openai()

        def ask(name):
            options = {"max_tokens": 400, "extra_body": {"rescind": {"sources": [name], "footnotes": False}}}
            messages = [{"role": "user", "content": ASKED}]
            return client.chat.completions.create(model="assistant", messages=messages, temperature=0, **options)

        for mode, target in (("Observe", {"above": 300}), ("Enforce", {"at_most": 300})):
            guards = {"quotes": {"mode": mode}}
            server.apply(resource("Model", "assistant", base=stack.BASE, datastores=["library"], guards=guards))
            answers = list(threads.map(ask, texts))
            runs = map(longest, (one.choices[0].message.content for one in answers), texts.values(), strict=True)
            report.add(f"{mode}: longest verbatim run in {len(answers)} answers", max(runs), "characters", **target)
    steered = [one.choices[0] for one in answers if "steered" in str(one.rescind.get("guards"))]
    report.add("answers that were steered", len(steered))
    report.add("of those, the ones that came to their own end", sum(one.finish_reason == "stop" for one in steered))
