import threading

import pytest

from rescind.adapters import making
from rescind_serving.lora.learner import PeftLearner
from tests.rig.adapters import own_source
from tests.rig.api import PATIENCE, resource


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture
def tuned(furnished, tiny, monkeypatch):
    """Makes an installation with a Model that takes adapters, and a Source that may train them."""
    monkeypatch.setattr(making, "QUIET_SECONDS", 0.05)

    def make(**more):
        site = furnished(**more)
        site.apply(
            own_source("notes"), resource("Model", "tuned", base=tiny, maxTokens=100_000, engine={"adapters": {}})
        )
        site.wait("model", "tuned")
        return site

    return make


@pytest.fixture
def site(tuned):
    return tuned()


class Stages:
    """Counts the stages that are trained, and can keep one going from step to step."""

    def __init__(self):
        self.count, self.pause_at, self.paused, self.go_on = 0, None, threading.Event(), threading.Event()

    def wait(self):
        assert self.paused.wait(PATIENCE)


@pytest.fixture
def stages(monkeypatch):
    seen, train = Stages(), PeftLearner.train

    def watched(learner, start, batches, step):
        seen.count += 1
        while seen.count == seen.pause_at and not seen.go_on.wait(0.02):
            seen.paused.set()
            step(1.0)
        return train(learner, start, batches, step)

    monkeypatch.setattr(PeftLearner, "train", watched)
    yield seen
    seen.go_on.set()
