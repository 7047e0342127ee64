"""Are answers drawn from the documents, and does a revocation take away exactly its share?"""

import random
from concurrent.futures import ThreadPoolExecutor
from math import comb
from statistics import mean

from benchmarks import xquad
from rescind.resources.model import Retrieval
from rescind.retrieval import Hit, pack
from tests.rig import stack
from tests.rig.api import resource

ANSWER_TOKENS = 40


def search(server, questions):
    return {question: server.search(question.text, k=Retrieval().passages) for question in questions}


def ask(server, questions, retrieval=True):
    client = server.openai()

    def one(question):
        completion = client.chat.completions.create(
            model="assistant",
            messages=[{"role": "user", "content": question.text}],
            temperature=0,
            max_tokens=ANSWER_TOKENS,
            extra_body={"rescind": {"retrieval": retrieval, "footnotes": False}},
        )
        return question.is_answered_in(completion.choices[0].message.content), completion.rescind["citations"]

    with ThreadPoolExecutor(6) as threads:
        return dict(zip(questions, threads.map(one, questions), strict=True))


def in_context(hits, questions):
    """After packing, as a prompt would have them."""
    packed = {q: pack(q.text, [*map(Hit.model_validate, hits[q])], Retrieval().tokens) for q in questions}
    return 100 * mean(any(question.is_answered_in(hit.text) for hit in packed[question]) for question in questions)


def right(answers, questions):
    return 100 * mean(answers[question][0] for question in questions)


def run(report, folder, full):
    articles, questions = xquad.load()
    chance = random.Random(0)
    sample = chance.sample(questions, 120 if full else 36)
    revoked = set(chance.sample(list(articles), len(articles) // 3))
    kept, kept_sample = ([q for q in some if q.source not in revoked] for some in (questions, sample))
    report.notes.append(f"{len(questions):,} questions are searched, and {len(sample)} asked of {stack.BASE}.")

    def from_revoked(hits, answers):
        found = [*hits.values(), *(citations for _, citations in answers.values())]
        return sum(hit["source"] in revoked for some in found for hit in some)

    with stack.running(folder / "home", xquad.resources(articles)) as server:
        xquad.ingest(server, articles)
        hits, answers = search(server, questions), ask(server, sample)
        first = answers
        report.add("answer in the retrieved context", in_context(hits, questions), "%", at_least=90, headline=True)
        control = report.add("right answers without retrieval", right(ask(server, sample, False), sample), "%")
        report.add("right answers with retrieval", right(answers, sample), "%", above=control)
        report.add("before: hits and citations from the third to be revoked", from_revoked(hits, answers), above=0)
        before = report.add("before: answer in the context, for the rest", in_context(hits, kept), "%")
        report.add("before: right answers, for the rest", right(answers, kept_sample), "%")

        server.apply(*(resource("Revocation", name, target={"source": name}, immediate=True) for name in revoked))
        for name in revoked:
            server.wait("revocation", name)
        hits, answers = search(server, questions), ask(server, [q for q in sample if q.source in revoked])
        report.add("after: hits and citations from the revoked", from_revoked(hits, answers), at_most=0)
        report.add("after: answer in the context, for the rest", in_context(hits, kept), "%", at_least=before)

    with stack.running(folder / "home") as server:
        hits, answers = search(server, questions), ask(server, sample)
        report.add("restarted: hits and citations from the revoked", from_revoked(hits, answers), at_most=0)
        report.add("restarted: answer in the context, for the rest", in_context(hits, kept), "%", at_least=before)
        report.add("restarted: right answers, for the rest", right(answers, kept_sample), "%")
        # Other passages now fill the context, which changes some answers either way. So the test is for a real loss.
        lost, gained = (
            sum(a[q][0] and not b[q][0] for q in kept_sample) for a, b in ((first, answers), (answers, first))
        )
        chance_of_loss = sum(comb(lost + gained, n) for n in range(gained + 1)) / 2 ** (lost + gained)
        report.add(f"sign test on {lost} answers lost and {gained} gained: p", chance_of_loss, at_least=0.05)
