import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescind.guards.identifiers import LONGEST, Detector
from tests.rig import repeats
from tests.rig.streams import cut, guarded, sizes

FOUND = {
    "4111 1111 1111 1111": "Card",
    "5500-0000-0000-0004": "Card",
    "378282246310005": "Card",
    "3782\u00a0822463\u00a010005": "Card",
    "DE89 3704 0044 0532 0130 00": "IBAN",
    "GB82WEST12345698765432": "IBAN",
    "BE68 5390 0754 7034": "IBAN",
    "536-90-4399": "SSN",
    "jürgen.o+post@mail.example.org": "Email",
    "+44 20 7946 0958": "Phone",
    "(202) 555-0143": "Phone",
}
NOT_FOUND = [
    "4111 1111 1111 1112",
    "3.4111111111111111",
    "000-12-3456",
    "2027-01-04 09:15:00",
    "a@b",
    "+1 2 3 4",
    "DE00 3704 0044",
]
AROUND = ["Use ", "\n", ", then ", " BIC, ", "号码是", ". 1) ", " (or ", "\\n", "17,", " _", "\\u662f"]
ALL = {"mask": sorted(set(FOUND.values()))}


@given(
    st.lists(st.tuples(st.sampled_from(AROUND), st.sampled_from([*FOUND, *NOT_FOUND])), min_size=1),
    sizes,
    st.booleans(),
)
async def test_just_the_identifiers_are_masked_however_the_stream_is_cut(parts, sizes, as_arguments):
    def text(hide):
        return "; ".join(around + (hide(one) if one in FOUND else one) for around, one in parts)

    options = {"as_arguments": as_arguments, "repetition": {"mode": "Disabled"}}
    outcome = await guarded(cut(text(str), sizes), personalData=ALL, **options)
    assert outcome.text == text(lambda one: re.sub(r"\w", "9" if as_arguments and one.isdecimal() else "•", one))
    assert {cause for cause, _ in outcome.actions} == {FOUND[one] for _, one in parts if one in FOUND}
    assert not any(piece.tokens for piece in outcome.pieces if "•" in str(piece))
    counted = await guarded(cut(text(str), sizes), **options)
    assert (counted.text, counted.most_held) == (text(str), 0)
    assert counted.actions == [(cause, "observed") for cause, _ in outcome.actions]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("4111 1111 1111 1111 12 27", ["4111 1111 1111 1111"]),
        ("BE68 5390 0754 7034 BIC", ["BE68 5390 0754 7034"]),
        ("+44 20 7946 0958 24 hours", ["+44 20 7946 0958"]),
        ("Tel. 030 12345678.", ["030 12345678"]),
        (json.dumps("to\njane@example.org."), ["jane@example.org"]),
    ],
)
def test_what_stands_next_to_one_does_not_hide_it(text, found):
    assert [text[one.start : one.end] for one in Detector("DE").find(text)] == found


async def test_only_the_chosen_kinds_are_masked_and_observing_masks_none():
    text = "Write to jane@example.org about 4111111111111111"
    outcome = await guarded(cut(text, [3]), personalData={"mask": ["Card"]})
    assert (outcome.text, outcome.actions) == (text[:-16] + "•" * 16, [("Email", "observed"), ("Card", "masked")])
    assert (await guarded(cut(text, [3]), personalData={**ALL, "mode": "Observe"})).text == text


@pytest.mark.parametrize("kind", repeats.good(0))
async def test_tables_and_code_come_through_with_little_held_back(kind):
    outcome = await guarded(cut(text := repeats.good(0)[kind], [4]), personalData=ALL)
    assert outcome.text == text and outcome.most_held <= LONGEST + 8
