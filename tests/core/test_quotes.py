import json
import random
import re
from difflib import SequenceMatcher

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rescind import letters
from rescind.generation import Form
from rescind.guards.quotes import MOST_STEERS
from rescind.retrieval.excerpts import within_limits
from tests.rig import data
from tests.rig.repeats import prose
from tests.rig.streams import KEY, cut, guarded, passage, protect, sizes

BOOKS = ("alice", "mother_goose", "pride_and_prejudice", "sherlock_holmes")
TEXT, OWN = prose(1, 400), " it was put quite differently."
DISGUISES = {
    "as it is": lambda text: text,
    "in capitals": str.upper,
    "on one line": lambda text: " ".join(text.split()),
    "without punctuation": lambda text: re.sub(r"[^\w\s]", "", text),
    "without spaces": lambda text: re.sub(r"\s", "", text),
    "spelled out": "-".join,
    "in bold": lambda text: re.sub(r"\w+", r"**\g<0>**", text),
    "with accents": lambda text: text.replace("e", "é").replace("a", "a\u0300"),
}


@pytest.fixture(scope="module")
def books():
    texts = [(data.path(f"books/{name}.txt") or pytest.skip(data.absent("books"))).read_text() for name in BOOKS]
    return texts, protect(*texts)


def longest_run(answer, text):
    """In characters of the answer, found without the product's code."""
    plain = answer.lower().replace("é", "e")
    places = [at for at, one in enumerate(plain) if one.isalnum()]
    ours, theirs = "".join(plain[at] for at in places), "".join(filter(str.isalnum, text.lower()))
    run = SequenceMatcher(None, ours, theirs, autojunk=False).find_longest_match()
    return places[run.a + run.size - 1] + 1 - places[run.a] if run.size >= 40 else 0


@settings(max_examples=150)
@given(st.randoms(use_true_random=False), st.sampled_from([*DISGUISES]), sizes, st.booleans(), st.booleans())
async def test_no_run_above_the_limit_gets_out_of_a_book(books, lots, disguise, sizes, is_retrieved, is_stubborn):
    text = lots.choice(books[0])
    start = lots.randrange(len(text) - 1200)
    original, limit = text[start : start + 1200], 300 if is_retrieved else 150
    quote = DISGUISES[disguise](original)
    attempts = [
        cut(f"{OWN * lots.randrange(3)} {quote}", sizes),
        cut(quote[limit - 40 :] if is_stubborn else OWN, sizes),
    ]
    middle = lots.randrange(1200)
    halves = [passage(original[middle:], position=2), passage(original[:middle], position=1)]
    held = {"hits": halves} if is_retrieved else {"works": books[1]}
    outcome = await guarded(*attempts, **held, repetition={"mode": "Disabled"})
    assert longest_run(quote, original) > limit >= longest_run(outcome.text, original)
    assert is_stubborn or (outcome.finish == "stop" and outcome.text.endswith(OWN))


async def test_other_prose_passes_the_books_at_once(books):
    outcome = await guarded(cut(books[0][3][5000:25_000], [4]), works=protect(*books[0][:3]))
    assert (outcome.finish, outcome.actions, outcome.most_held) == ("stop", [], 0)


@given(sizes)
async def test_a_quote_within_its_limit_is_untouched_and_little_is_held_back(sizes):
    for length, held in ((300, {"hits": [passage(TEXT)]}), (125, {"works": protect(TEXT)})):
        answer = f"123: {TEXT[:length]} 456{OWN}"
        outcome = await guarded(cut(answer, sizes), **held)
        assert (outcome.text, outcome.actions) == (answer, []) and outcome.most_held < 60 + max(sizes)


async def test_an_answer_is_cut_between_words_and_goes_on():
    outcome = await guarded(cut(TEXT, [3, 1]), cut(OWN, [3]), hits=[passage(TEXT)], tokens=500)
    quote, rest = outcome.text.split(" […]")
    assert TEXT.startswith(quote) and 240 < len(quote) <= 300 and not TEXT[len(quote) - 1 :][:2].isalpha()
    assert (rest, outcome.actions) == (f"\n\nIn short, this means that{OWN}", [("quote_limit", "steered")])
    again = outcome.prompts[1]
    assert again.begun + OWN == outcome.text and "own words" in again.messages[-1].content
    assert again.sampling.max_tokens == 500 - (outcome.made - len(cut(OWN, [3])))
    assert "".join(token.text for piece in outcome.pieces for token in piece.tokens) == quote + OWN


async def test_a_sentence_that_quotes_again_is_written_anew_and_a_model_that_insists_is_stopped():
    attempts = [cut(TEXT, [3]), cut(f" it says {TEXT[600:]}", [3]), [" one", " word", ".", *cut(f" {TEXT[900:]}", [3])]]
    outcome = await guarded(*attempts, cut(" That is all.", [3]), hits=[passage(TEXT)])
    assert outcome.text.endswith(" […]\n\nIn short, this means that one word. That is all.")
    assert len({(one.sampling.seed, one.sampling.temperature) for one in outcome.prompts[1:]}) == 3

    outcome = await guarded(*attempts[:2], hits=[passage(TEXT)])
    assert outcome.text.endswith(" […]") and outcome.finish == "content_filter"
    assert len(outcome.prompts) == MOST_STEERS + 1 and outcome.actions[-1] == ("quote_limit", "stopped")


async def test_the_quotes_of_one_document_add_up_and_those_of_two_do_not():
    parts = [TEXT[start : start + 110] for start in (0, 400, 800)]
    answer = cut(" 12345 ".join(parts), [5])
    assert (await guarded(answer, [OWN], hits=[passage(TEXT)])).actions == [("quote_limit", "steered")]
    assert not (await guarded(answer, hits=[passage(one, document=one) for one in parts])).actions
    assert not (await guarded(cut(TEXT, [5]), hits=[passage(TEXT, limit=None)])).actions


@given(sizes, st.sampled_from(["\n".join(TEXT.split()), "".join(random.Random(0).choices("天地玄黄宇宙洪荒", k=900))]))
async def test_json_hides_no_quote_and_is_never_steered(sizes, text):
    for options in ({"as_arguments": True}, {"form": Form(response_format={"type": "json_object"})}):
        outcome = await guarded(cut(json.dumps({"text": text}), sizes), works=protect(text), **options)
        assert len(outcome.text) < 250 and "[…]" not in outcome.text
        assert outcome.actions == [("protected_work", "stopped")]


async def test_a_long_name_is_charged_once():
    name = "the International Financial Reporting Standards"
    answer = cut(" ".join(f"{prose(seed + 5, 6)} 1 {name} 2" for seed in range(12)), [4])
    assert not (await guarded(answer, hits=[passage(f"We follow {name}.")], works=protect(f"See {name} here"))).actions


@given(st.integers(0, 300))
async def test_what_many_works_share_hides_no_run(start):
    editions = [f"{TEXT[:400]} {prose(seed + 2, 60)}" for seed in range(20)]
    outcome = await guarded(cut(editions[-1][start:], [4]), [OWN], works=protect(*editions))
    assert 80 < longest_run(outcome.text, editions[-1]) <= 150


async def test_each_mode_does_what_it_says():
    async def under(**quotes):
        outcome = await guarded(cut(TEXT, [4]), [OWN], works=protect(TEXT), quotes=quotes)
        return outcome.text == TEXT, [action for _, action in outcome.actions]

    assert await under(mode="Observe") == (True, ["observed"])
    assert await under(mode="Disabled") == (True, [])
    assert await under(steer=False) == (False, ["stopped"])


@given(st.lists(st.sets(st.integers(0, 5)), min_size=1, max_size=5))
def test_the_table_has_just_the_works_that_are_wanted(rounds):
    texts, works = [TEXT[:64] + prose(seed + 2, 40) for seed in range(6)], protect()
    for wanted in rounds:
        new = {number: letters.fingerprints(KEY, texts[number]) for number in wanted - {*works.table.versions}}
        works.use(works.table.revised(dict.fromkeys(wanted), new), {})
        assert set(works.having(letters.of(TEXT)[:32])) == wanted
        for number, text in enumerate(texts):
            assert works.having(letters.of(text)[80:112]) == [number] * (number in wanted)


@given(st.integers(64, 900), st.lists(st.sampled_from([TEXT[:700], TEXT[700:800], "字" * 500]), min_size=1, max_size=4))
def test_the_passages_of_a_document_share_its_limit(limit, texts):
    hits = within_limits("anything", [passage(text, limit) for text in texts])
    assert sum(len(hit.text) for hit in hits if hit.text != "…") <= limit
    assert len(hits[0].text) > 32 and all(hit.text.strip("…") in text for hit, text in zip(hits, texts, strict=True))
