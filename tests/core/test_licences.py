"""Licences as people write them, against the lists that others have collected."""

import json

import pytest
import yaml

from rescind import licences
from rescind.resources import LicenseTier, shipped
from rescind.tiers import Tiers, needs

TIERS = Tiers(one for one in shipped() if isinstance(one, LicenseTier))


@pytest.mark.parametrize(
    ("written", "spdx"),
    [
        ("The MIT licence", "MIT"),
        ("apache-2.0", "Apache-2.0"),
        ("Apache License, Version 2", "Apache-2.0"),
        ("BSD 2-Clause", "BSD-2-Clause"),
        ("New BSD License", "BSD-3-Clause"),
        ("CC BY-SA 4.0", "CC-BY-SA-4.0"),
        ("https://creativecommons.org/licenses/by-nc/4.0/legalcode", "CC-BY-NC-4.0"),
        ("CC0", "CC0-1.0"),
        ("GPLv3+", "GPL-3.0-or-later"),
        ("GPL-2.0", "GPL-2.0-only"),
        ("MIT License or Apache 2.0", "MIT OR Apache-2.0"),
        ("mit and LicenseRef-Ours", "MIT AND LicenseRef-Ours"),
    ],
)
def test_a_clear_name_maps_to_spdx(written, spdx):
    assert licences.read(written).expression == spdx
    assert TIERS.of(written) == TIERS.of(spdx)


@pytest.mark.parametrize(
    "written",
    [
        "BSD",
        "BSD style",
        "Apache License",
        "CC BY",
        "GPL",
        "MIT (non-commercial)",
        "not MIT",
        "MIT/GPL",
        "MIT?",
        "Free",
    ],
)
def test_an_ambiguous_name_is_high_risk_with_a_note(written):
    assert (TIERS.of(written).name, "Give its SPDX identifier" in TIERS.note(written)) == ("high-risk", True)


def test_a_second_licence_only_tightens_and_any_spelling_is_revoked():
    assert TIERS.of("CC-BY-4.0", "CC0").name == TIERS.of("CC0", "CC-BY-4.0").name == "attribution"
    assert TIERS.of("LicenseRef-Contract", "MIT").name == "high-risk"
    assert needs("Apache 2", "Apache-2.0") and needs("Apache-2.0", "apache license 2.0")


def test_no_collected_name_gets_a_freer_tier_than_its_list_gives_it(public):
    def load(name):
        return yaml.safe_load(public(f"licences/{name}").read_text())

    spdx = json.loads(public("licences/spdx_licenses.json").read_text())["licenses"]
    pairs = [(one["name"], one["licenseId"]) for one in spdx]
    pairs += [(name, one["exp"]) for one in load("cyclonedx_license_mapping.json") for name in one["names"]]
    pairs += [(one["name"], one["tag"]) for one in load("huggingface_tags.json")]
    pairs += [(name, "LicenseRef-Restricted") for name in load("common_pile_names.json")["restrictive"]]
    pairs += load("ort_declared_license_mapping.yml").items()
    differing = {name for name, theirs in pairs if TIERS.of(name).name not in ("high-risk", TIERS.of(theirs).name)}
    # The first list takes these for other licences than they name.
    assert differing <= {"Public Domain", "public domain"}
    free = [(name, theirs) for name, theirs in pairs if TIERS.of(theirs).name != "high-risk"]
    assert sum(TIERS.of(name) == TIERS.of(theirs) for name, theirs in free) > len(free) / 2
