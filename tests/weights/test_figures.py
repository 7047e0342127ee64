"""The arithmetic of plans and audits, against published figures and plain definitions."""

import json
import math
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from rescind import plots, sampling
from rescind.audits import verbatim
from rescind.exports.repeats import Seen
from rescind_cli.main import main
from tests.rig.repeats import prose

GIVEN = (
    "--parameters 7e9 --training-tokens 15.6e12 --flops 3.4e14 --gpu-hour 2.5 --gpus 1000 --content-tokens 1e9 "
    "--chunk-tokens 250 --dimensions 768 --links 32 --key-dimensions 2048 --unlearnings 400 --loss 0.01"
)


def plan(arguments, status=0):
    result = CliRunner().invoke(main, ["plan", *arguments.split()], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_a_plan_gives_the_worked_figures_and_calls_them_estimates():
    said = plan(GIVEN)
    for figure in ("$1.338 million", "22.30", "7.168 GB", "4.096 TB", "1.795%", "$35.74", "3,012", "estimates"):
        assert figure in said
    assert "38,416" in plan("--prevalence 0.5") and "67.019%" in plan("--loss 0.001")
    assert json.loads(plan("--parameters 8e9 -o json"))["places"]["weights"]["revoking"] == pytest.approx(1.529e6, 1e-3)


@pytest.mark.parametrize("bad", ["--gpus 0", "--loss 2", "--parameters nan", "--flops inf", "--margin 0"])
def test_a_plan_names_the_input_that_makes_no_sense(bad):
    assert bad.split()[0].strip("-") in plan(bad, status=1)


@given(st.integers(1, 60).flatmap(lambda of: st.tuples(st.integers(0, of), st.just(of))))
def test_each_end_of_an_interval_leaves_the_tail_that_it_should(sample):
    (count, of), rate = sample, sampling.rate(*sample)

    def chance(counts, share):
        return sum(math.comb(of, one) * share**one * (1 - share) ** (of - one) for one in counts)

    assert rate.low == 0 if count == 0 else chance(range(count, of + 1), rate.low) == pytest.approx(0.025)
    assert rate.high == 1 if count == of else chance(range(count + 1), rate.high) == pytest.approx(0.025)


def test_large_samples_have_the_intervals_of_the_normal_approximation():
    assert sampling.rate(19_208, 38_416).high == pytest.approx(0.505, abs=2e-5)
    assert sampling.rate(0, 3012).high == pytest.approx(1 - 0.025 ** (1 / 3012))


def test_many_things_seen_once_suggest_more_to_find():
    assert sampling.richness([9, 5, 7]) == (3, 3)
    low, high = sampling.richness([1] * 20 + [2] * 4)
    assert 24 < low < 24 + 38 < high


@given(st.lists(st.integers(1, 9), max_size=8), st.integers(1, 80))
def test_no_passage_is_tried_twice_before_each_has_been_tried(sizes, attempts):
    population = [(str(number), number + 1, number + 1, chunks) for number, chunks in enumerate(sizes)]
    total, places = verbatim.places(population * 2, attempts, 0)
    first = [(one.version, one.chunk) for one in places[:total]]
    assert (total, len(places), len({*first})) == (sum(sizes), attempts * bool(sizes), min(attempts, total))
    assert all(0 <= one.chunk < sizes[one.version - 1] for one in places)


def test_a_run_is_exact_but_for_spacing_and_is_found_anywhere():
    assert verbatim.longest_run("Oh. the cat\nsat, down", "A dog and the  cat sat, Down") == len("the  cat sat,")
    assert verbatim.longest_run("他说天下大势分久必合", "话说天下大势，分久") == 5
    assert verbatim.longest_run("", "anything") == 0


def test_repeats_go_and_nothing_else_does():
    seen, texts = Seen(100_000), [prose(seed, 5 + seed % 90) for seed in range(2000)]
    assert [*map(seen.new_part, texts)] == texts
    near = texts[89].replace(texts[89].split()[40], "changed").upper()
    assert not any(map(seen.new_part, [*texts, near]))
    fresh = prose(5000, 60)
    assert seen.new_part(f"{fresh}\n\n{texts[30]}\n\nThe end.") == f"{fresh}\n\nThe end."
    assert seen.paragraphs_cut == 1


def test_plots_are_well_formed_at_the_extremes():
    figures = [
        plots.survival("<a>", [(0, 1.0)], 150),
        plots.survival("b", [(0, 1.0), (12, 0.5), (900, 0.0001)], 150),
        plots.intervals("c", {"<none>": sampling.rate(0, 10_000), "all": sampling.rate(3, 3)}),
    ]
    for figure in map(ElementTree.fromstring, figures):
        assert all(0 <= float(one.get("x")) <= 640 for one in figure.iter("text"))
