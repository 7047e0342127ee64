"""The quality classifier: its certified repair, and its life as an artifact."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rescind.classifier import logistic
from rescind.classifier.trained import Classifier
from rescind.ledger import parts
from tests.rig.adapters import lines
from tests.rig.api import source
from tests.rig.repeats import prose
from tests.weights.conftest import free, spam

FEW = 24


def optimum(rows, labels):
    """Undamped Newton steps from nothing, with no code of the product's."""
    shares, weights = np.where(labels, 0.5 / labels.sum(), 0.5 / (~labels).sum()), np.zeros(rows.shape[1])
    for _ in range(40):
        chances = 1 / (1 + np.exp(-rows @ weights))
        gradient = rows.T @ (shares * (chances - labels)) + logistic.PENALTY * weights
        hessian = (rows.T * shares * chances * (1 - chances)) @ rows + logistic.PENALTY * np.eye(len(weights))
        weights -= np.linalg.solve(hessian, gradient)
    assert np.linalg.norm(gradient) < 1e-14
    return weights


def with_outliers(seed, size, outliers):
    """Each outlier is alone in having some word, and has the wrong label. They come second, so none is held out."""
    lots = np.random.default_rng(seed)
    rates = lots.gamma(2, 1, (2, FEW - 1)) * (np.arange(FEW - 1) >= outliers)
    good, poor = (lots.poisson(rate, (size, FEW - 1)).astype(np.uint8) for rate in rates)
    for at in range(outliers):
        good[1 + at], good[1 + at, at] = poor[at], 255
    return Classifier.fitted(dict(enumerate(good)), dict(enumerate(poor, size)))


@settings(max_examples=60)
@given(st.integers(0, 999), st.integers(30, 200), st.integers(1, 8), st.sampled_from([1, 2, 4, logistic.REPAIR_STEPS]))
def test_the_bound_holds_at_every_step_and_the_result_is_within_a_millionth_of_a_retrain(seed, size, outliers, steps):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"FEATURES": FEW, "SAMPLED": 48, "REPAIR_STEPS": steps}.items():
            patch.setattr(logistic, name, value)
        whole = with_outliers(seed, size, outliers)
        repaired, said = whole.without(range(1, 1 + outliers))
        objective = repaired.objective()
        exact, early = optimum(objective.rows, objective.labels), objective.repaired(whole.weights)
    assert np.linalg.norm(early.weights - exact) <= early.bound
    assert np.linalg.norm(repaired.weights - exact) <= said.bound < 1e-6 < 0.1 < np.linalg.norm(whole.weights - exact)
    assert (said.removed, said.method) == (outliers, "Repaired" if early.bound <= logistic.TOLERANCE else "Retrained")
    assert said.method == "Retrained" or steps > 2


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_it_is_kept_repaired_with_a_receipt_and_deleted_when_too_little_is_left(site, rescind, export):
    def kept():
        (part,) = site.run(parts.of, parts.CLASSIFIERS)
        assert site.call(site.platform.vault.whole(parts.CLASSIFIERS)) == {part.id}
        return part.id, Classifier.load(site.call(site.platform.vault.get(parts.CLASSIFIERS, part.id)))

    def sifted(name):
        return [row["text"] for row in export(name, "--good", "fine", "--poor", "junk")]

    site.apply(free("web"), source("junk"), source("fine"))
    site.ingest("junk", {"all.jsonl": lines({"text": spam(seed)} for seed in range(25))})
    records = [{"text": prose(seed, 40), "subjects": ["jane"] * (seed < 5)} for seed in range(25)]
    site.ingest("fine", {"all.jsonl": lines(records)})
    site.ingest("web", {"a.txt": prose(100, 40), "b.txt": spam(99)})
    assert sifted("first") == [prose(100, 40)]
    first, before = kept()
    assert rescind("revoke", "--subject", "jane", "--dry-run", "-o", "json")["artifacts"]["quality classifier"] == 1

    site.revoke("forget", subject="jane")
    receipt, (second, after) = site.receipt("forget"), kept()
    ((said,), (files,)) = receipt.classifiers, [one for one in receipt.artifacts if one.kind == "quality classifier"]
    assert (said.method, said.removed, len(after.counts), files.count) == ("Repaired", 5, 45, 1) and second != first
    assert [(one.sought, one.found, one.control_found) for one in files.probes] == [(1, 0, True)] * 2
    rest = [dict(zip(after.versions[kind], after.counts[kind], strict=True)) for kind in (after.labels, ~after.labels)]
    assert np.linalg.norm(after.weights - Classifier.fitted(*rest).weights) < 1e-6 < said.moved
    assert said.moved == pytest.approx(np.linalg.norm(after.weights - before.weights))
    assert "evidence only" in " ".join(rescind("receipt", "show", "forget").split())
    assert sifted("second") == [prose(100, 40)] and kept()[0] == second

    site.add("junk", "more.txt", spam(50))
    assert sifted("third") and len(kept()[1].counts) == 46
    site.revoke("ends", source="junk")
    assert site.receipt("ends").classifiers[0].method == "Deleted" and not site.run(parts.of, parts.CLASSIFIERS)
