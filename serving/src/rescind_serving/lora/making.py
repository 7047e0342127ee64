"""The core's `Maker`, with torch behind it. That is imported only when there is something to compute."""

from collections.abc import Callable

from rescind.adapters.importing import Converted
from rescind.adapters.making import Maker
from rescind.adapters.training import Learner
from rescind.fence import Fence
from rescind.platform import Platform
from rescind.resources.adapter import Training
from rescind.suppression.making import Suppressor
from rescind.suppression.teaching import Teacher


def maker(platform: Platform, fence: Fence, has_gpu: bool = False) -> Maker:
    def learner(base: str, settings: Training) -> Learner:
        from rescind_serving.lora.learner import PeftLearner

        return PeftLearner(base, settings, has_gpu)

    def convert(config: bytes, weights: bytes, base: str, most_rank: int) -> Converted:
        from rescind_serving.lora import converting

        return converting.convert(config, weights, base, most_rank)

    def teacher(base: str, check: Callable[[], None]) -> Teacher:
        from rescind_serving.suppression.teacher import TorchTeacher

        return TorchTeacher(base, check, has_gpu)

    return Maker(platform, fence, learner, convert, Suppressor(platform, fence, teacher).work)
