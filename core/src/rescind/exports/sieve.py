"""The stages of an export that read the text."""

import re
from collections.abc import Sequence

from rescind import letters, sealing
from rescind.classifier import logistic
from rescind.classifier.trained import Classifier
from rescind.exports import quality, repeats
from rescind.exports.eligibility import Cause
from rescind.exports.manifest import Examples, Order
from rescind.fence import Fence
from rescind.platform import Platform
from rescind.provenance import Provenance


class Sieve:
    def __init__(self, order: Order, most_words: int, key: bytes) -> None:
        self.seen = repeats.Seen(most_words) if order.deduplicate else None
        self.learned_from: list[Provenance] = []
        self.thresholds: dict[str, str | float | list[str]] = {**repeats.THRESHOLDS} if self.seen else {}
        strings = sorted({letters.loosely(one) for one in order.without} - {""})
        self._pattern = "|".join(map(re.escape, strings))
        self._classifier: tuple[Classifier, float] | None = None
        if strings:  # they may be people's names
            self.thresholds |= {"strings": len(strings), "stringsDigest": sealing.digest(key, "strings", self._pattern)}

    async def learn(self, platform: Platform, fence: Fence, examples: Examples) -> None:
        with fence.hold() as hold:
            classifier = await quality.classifier(platform, fence, hold, examples)
            self.learned_from, self._classifier = [*hold.depends_on], (classifier, examples.least)
        self.thresholds |= {
            "qualityGood": examples.good,
            "qualityPoor": examples.poor,
            "qualityLeast": examples.least,
            "qualityFeatures": logistic.FEATURES,
            "qualityPenalty": logistic.PENALTY,
        }
        if (accuracy := classifier.accuracy()) is not None:
            self.thresholds["qualityHeldOutAccuracy"] = accuracy

    def sift(self, texts: Sequence[str], labels: Sequence[str]) -> list[str | Cause]:
        """What is left of each text, or why nothing is. A label has whatever else goes out with it."""
        listed = self._listed([f"{label}\n{text}" for label, text in zip(labels, texts, strict=True)])
        return [Cause.LITERAL if is_listed else self._rest(text) for text, is_listed in zip(texts, listed, strict=True)]

    def _listed(self, texts: Sequence[str]) -> list[bool]:
        if not self._pattern:
            return [False] * len(texts)
        import pyarrow.compute  # its patterns take the same time however many strings there are

        folded = pyarrow.array(map(letters.loosely, texts), pyarrow.large_string())
        return list(pyarrow.compute.match_substring_regex(folded, self._pattern).to_pylist())

    def _rest(self, text: str) -> str | Cause:
        if self._classifier and self._classifier[0].score(text) < self._classifier[1]:
            return Cause.QUALITY
        return (self.seen.new_part(text) or Cause.DUPLICATE) if self.seen else text
