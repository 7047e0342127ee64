"""Filters, repeats, packing and footnotes."""

import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from rescind.filters import Filter
from rescind.index.tags import TagCoder
from rescind.retrieval import Hit, footnotes, pack
from rescind.retrieval.duplicates import Shown

TAGS = TagCoder(bytes(32), "collection")
PASSAGE = (
    "Refunds are allowed within 30 days, and Orrowmere pays the postage for whatever is sent back in its own box. "
    "After that the customer gets a voucher, which can be used in any of the shops along the northern coast."
)
numbers = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-3, 3)


def matches(filter, metadata):
    tags = set(TAGS.of_metadata(metadata))

    def holds(part):
        if isinstance(part, list):
            return bool(tags.intersection(part))
        found = [*map(holds, part.parts)]
        return {"must": all(found), "should": any(found), "must_not": not any(found)}[part.kind]

    return holds(TAGS.of_filter(TypeAdapter(Filter).validate_python(filter)))


def hit(text="", **more):
    known = {"source": "s", "document": "doc-1", "filename": "a.pdf", "license": "MIT", "tier": "t", "score": 1}
    return Hit(**known | more, text=text)


@given(numbers, numbers, st.sampled_from(["eq", "ne", "gt", "gte", "lt", "lte"]))
def test_keyed_tags_compare_as_numbers_do(stored, bound, type):
    expected = getattr(operator, type.replace("te", "e"))(stored, bound)
    assert matches({"type": type, "key": "n", "value": bound}, {"n": stored}) == expected
    assert matches({"type": type, "key": "other", "value": bound}, {"n": stored}) == (type == "ne")


def test_filters_read_dates_lists_and_what_a_spreadsheet_made_text():
    metadata = {"on": "2027-03-31", "year": "2021", "teams": ["a", "b"], "final": "TRUE"}
    holding = [
        ("gt", "on", "2027-03-30T23:00:00Z"),
        ("eq", "year", 2021),
        ("in", "teams", ["b"]),
        ("eq", "final", True),
    ]
    parts = [{"type": type, "key": key, "value": value} for type, key, value in holding]
    failing = {"type": "nin", "key": "teams", "value": ["a"]}
    assert matches({"type": "and", "filters": parts}, metadata)
    assert not matches({"type": "and", "filters": [*parts, failing]}, metadata)
    assert matches({"type": "or", "filters": [failing, parts[0]]}, metadata)
    with pytest.raises(ValueError, match="takes a number, or a date"):
        matches({"type": "gt", "key": "teams", "value": "a"}, metadata)


@pytest.mark.parametrize(
    ("old", "new", "is_another"),
    [
        (", and", " and\n", False),
        ("gets", "receives", False),
        ("30", "60", True),
        ("30", "-30", True),
        ("days", "weeks", True),
        ("are allowed", "are not allowed", True),
        ("Orrowmere", "Quillhaven", True),
        ("voucher", "cheque", True),
    ],
)
def test_a_near_copy_is_shown_once_unless_it_says_something_else(old, new, is_another):
    for first, second in ((PASSAGE, PASSAGE.replace(old, new)), (PASSAGE.replace(old, new), PASSAGE)):
        shown = Shown("Is it a voucher or a cheque?")
        assert (shown.admits(first), shown.admits(second), shown.admits(second)) == (True, is_another, False)


def test_packing_keeps_the_sentence_that_answers_and_falls_back_to_whole_passages():
    filler = "Gulls circle over the water all day long. " * 20
    hits = [hit(f"{filler}The ferry leaves from Pier 9. {filler}"), hit(filler, score=0.1)]
    (packed,) = pack("Where does the ferry leave from?", hits, 40)
    assert "The ferry leaves from Pier 9." in packed.text and len(packed.text) < 180
    assert pack("Summarise what it says of the ferry.", hits, 40) == pack("Which dock has the boat?", hits, 40) == hits


@given(
    st.lists(st.text("ferry Pier.!\n北。", min_size=1).filter(str.strip), min_size=1, max_size=4), st.integers(4, 20)
)
def test_packing_invents_nothing(texts, budget):
    for packed in pack("ferry", [hit(text, document=str(n)) for n, text in enumerate(texts)], budget):
        assert all(part.strip() in texts[int(packed.document)] for part in packed.text.split("…"))


def test_a_footnote_has_pages_and_credit_and_its_title_stays_text():
    title, url = "![x](http://elsewhere.example)\n<b>", "https://example.com/a b>"
    hits = [hit(title=title, page=page, url=url, attribution="The authors") for page in (3, 1)]
    assert [line for _, line in footnotes([*hits, hit(document="doc-2", url="javascript:x()")])] == [
        r"1. !\[x\](http\://elsewhere.example) \<b\>, p. 1, 3 (The authors; MIT) <https://example.com/a%20b%3E>",
        "2. a.pdf (MIT)",
    ]
