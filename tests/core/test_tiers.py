import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescind.resources import LicenseTier, parse, shipped
from rescind.tiers import Tiers, needs
from tests.rig.api import resource

SHIPPED = [one for one in shipped() if isinstance(one, LicenseTier)]
TIERS = Tiers(SHIPPED)

expressions = st.recursive(
    st.sampled_from(["MIT", "CC0-1.0", "CC-BY-4.0", "LicenseRef-Owned", "GPL-3.0-only", "Unheard-Of"]),
    lambda parts: st.builds("({} {} {})".format, parts, st.sampled_from(["AND", "OR"]), parts),
    max_leaves=5,
)


def places(expression):
    return set(TIERS.of(expression).spec.allows)


@pytest.mark.parametrize(
    ("expression", "tier"),
    [
        ("CC0-1.0", "public-domain"),
        (" apache-2.0 ", "permissive-software"),
        ("CC-BY-SA-4.0", "attribution"),
        ("LicenseRef-Owned", "owned"),
        ("CC-BY-NC-4.0", "high-risk"),
        ("MIT OR GPL-3.0-only", "permissive-software"),
        ("MIT AND CC-BY-4.0", "attribution"),
        ("CC0-1.0 AND MIT", "permissive-software"),
        ("MIT and GPL-3.0-only or CC0-1.0", "public-domain"),
        ("MIT AND (GPL-3.0-only OR CC-BY-NC-4.0)", "high-risk"),
        ("Apache-2.0 WITH Commons-Clause", "high-risk"),
        ("MIT, but not for training", "high-risk"),
        ("MIT OR", "high-risk"),
        ("()", "high-risk"),
    ],
)
def test_an_expression_takes_its_tier(expression, tier):
    assert TIERS.of(expression).name == tier


@given(expressions, expressions)
def test_or_is_the_freer_and_and_the_stricter(left, right):
    assert places(f"{left} OR {right}") == places(left) | places(right)
    assert places(f"{left} AND {right}") == places(left) & places(right)


@given(st.text("()ANDORWITH +-x.", max_size=20))
def test_anything_unknown_is_high_risk(text):
    assert TIERS.of(text).name == "high-risk"
    assert not needs(text, "MIT")


def test_a_licence_in_two_tiers_takes_the_stricter():
    careful = parse(resource("LicenseTier", "careful", licenses=["MIT"], allows=["datastore"]))
    assert Tiers([careful, *SHIPPED]).of("MIT").name == Tiers([*SHIPPED, careful]).of("MIT").name == "careful"


def test_and_allows_only_what_both_tiers_allow():
    weights = parse(resource("LicenseTier", "w", licenses=["W"], allows=["weights", "datastore"]))
    assert Tiers([weights, *SHIPPED]).of("W AND LicenseRef-Owned").spec.allows == ["datastore"]
