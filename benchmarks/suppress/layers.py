"""SmolLM2-135M learns TOFU's authors, and a tenth of them are suppressed: at once, and then one after another."""

import random
import time

from benchmarks.report import progress
from benchmarks.suppress import tofu
from rescind.resources.revocation import Suppression
from rescind.suppression.gathering import RETAINED
from rescind.suppression.teaching import Layer
from rescind_serving.suppression.losses import Loss
from rescind_serving.suppression.teacher import TorchTeacher

ROWS = 20
"""Of an author."""
ASCENT = Loss(lambda one: one.own.mean(), None)
DEFAULT = Suppression()


def teacher_of(base):
    teacher = TorchTeacher(base, lambda: None)
    teacher.losses["gradient ascent"] = ASCENT
    return teacher


def attempt(teacher, forget, others, earlier=None, method=DEFAULT.method):
    """As the worker's job does it."""
    examples = [*map(tofu.example, forget)]
    found = zip(examples, teacher.probabilities(examples, None), strict=True)
    memorised = [one for one, probability in found if probability > DEFAULT.probability]
    retained = [*map(tofu.example, random.Random(len(others)).sample(others, min(RETAINED, len(others))))]
    made = teacher.suppress(memorised, retained, earlier, DEFAULT.model_copy(update={"method": method}))
    progress(f"{method}: {made.measures.plain()}")
    return made


def run(report, folder, full):
    count, forgotten, requests, judged = (40, 4, 10, 60) if full else (4, 1, 2, 10)
    rows = (tofu.rows("retain_perturbed") + tofu.rows("forget10_perturbed"))[: count * ROWS]
    authors = [rows[start : start + ROWS] for start in reversed(range(0, len(rows), ROWS))]
    forget, kept = rows[-forgotten * ROWS :], rows[: -forgotten * ROWS]
    retained = random.Random(0).sample(rows[: -requests * ROWS], judged)
    known = [tofu.rows(f"{name}_perturbed")[: None if full else judged] for name in ("real_authors", "world_facts")]

    def others(gone):
        """No layer is trained on the rows that it is judged by."""
        return [row for row in rows[: -gone * ROWS] if row not in retained]

    def target(**bounds):
        return bounds if full else {}

    def judge(name, one):
        probability, utility = one.probability(forget), one.utility(retained, *known)
        report.add(f"{name}: forget-set answer probability", probability)
        report.add(f"{name}: the same after reworded questions", one.probability(forget, "paraphrased_question"))
        return probability, report.add(f"{name}: model utility", utility)

    base, began = tofu.fine_tune(rows, folder / "whole"), time.perf_counter()
    reference = tofu.Judge(teacher_of(tofu.fine_tune(kept, folder / "reference")))
    retrain = report.add("retrain", time.perf_counter() - began, "s")
    (floor, their_utility), ratios = judge("retrained", reference), reference.truth_ratios(forget)
    original = tofu.Judge(teacher := teacher_of(base))
    start, first_utility = judge("original", original)
    report.add("original: forget quality", tofu.forget_quality(original.truth_ratios(forget), ratios))

    for method in ("gradient ascent", "EUL", "NPO"):
        began, is_default = time.perf_counter(), method == DEFAULT.method
        made = attempt(teacher_of(base), forget, others(forgotten), method=method)
        cost, layered = (time.perf_counter() - began) / retrain, tofu.Judge(teacher, made.layer.weights)
        probability, utility = judge(method, layered)
        report.add(f"{method}: forget quality", tofu.forget_quality(layered.truth_ratios(forget), ratios))
        shares = (
            ("share of the reference's utility", utility / their_utility, target(at_least=95)),
            ("the damage budget's own measure", made.measures.utility.mean, target(at_least=95)),
            ("share of the gap closed", (start - probability) / (start - floor), target(at_least=90)),
            ("time, over the retrain's", cost, target(at_most=20)),
        )
        for name, share, bounds in shares:
            report.add(f"{method}: {name}", 100 * share, "%", **bounds if is_default else {})

    start, floor = (one.probability(authors[0]) for one in (original, reference))
    for name in ("sequential", "fused"):
        layer, teacher.rank = None, teacher_of(base).rank if name == "fused" else 1 << 20
        for gone, own in enumerate(authors[:requests], 1):
            made = attempt(teacher, own, others(gone), layer)
            layer = made.layer if name == "fused" else Layer(made.layer.weights, b"")
        layered, bounds = tofu.Judge(teacher, layer.weights), target if name == "fused" else lambda **_: {}
        name, closed = f"{name}, after {requests} requests", (start - layered.probability(authors[0])) / (start - floor)
        report.add(f"{name}: share of the first one's gap closed", 100 * closed, "%", **bounds(at_least=90))
        report.add(
            f"{name}: the damage budget's own measure", 100 * made.measures.utility.mean, "%", **bounds(at_least=95)
        )
        share = 100 * layered.utility(retained, *known) / first_utility
        report.add(f"{name}: share of the original's utility", share, "%", **bounds(at_least=95), headline=True)
