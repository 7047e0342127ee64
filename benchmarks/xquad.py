"""XQuAD's English part (Artetxe, Ruder and Yogatama; CC-BY-SA-4.0) as 48 Sources."""

import json
import re
from dataclasses import dataclass

from benchmarks.report import public
from tests.rig import stack
from tests.rig.api import resource, source


@dataclass(frozen=True)
class Question:
    source: str
    text: str
    answer: str

    def is_answered_in(self, text):
        return _words(self.answer) in _words(text)


def _words(text):
    return " " + " ".join(re.findall(r"\w+", text.casefold())) + " "


def load():
    articles, questions = {}, []
    for number, article in enumerate(json.loads(public("qa/xquad.en.json").read_text())["data"]):
        name = f"article-{number}"
        articles[name] = "\n\n".join(paragraph["context"] for paragraph in article["paragraphs"])
        asked = (qa for paragraph in article["paragraphs"] for qa in paragraph["qas"])
        questions += [Question(name, qa["question"], qa["answers"][0]["text"]) for qa in asked]
    return articles, questions


def resources(articles):
    return [
        resource("Tenant", "acme"),
        resource("Datastore", "library", readers=["acme"]),
        resource("Model", "assistant", base=stack.BASE, datastores=["library"], guards={}),
        *(source(name, "CC-BY-SA-4.0") for name in articles),
    ]


def ingest(server, articles):
    for name, text in articles.items():
        server.add(name, f"{name}.txt", text)
