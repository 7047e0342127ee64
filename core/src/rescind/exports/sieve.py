"""The stages of an export that read the text."""

import asyncio
import re
from collections.abc import Sequence

import numpy as np

from rescind import letters, sealing
from rescind.errors import Invalid
from rescind.exports import quality, repeats
from rescind.exports.eligibility import Cause
from rescind.exports.manifest import Examples, Order
from rescind.fence import Fence
from rescind.ledger import catalog
from rescind.passages import joined
from rescind.platform import Platform
from rescind.provenance import Provenance, Selector
from rescind.reading import free_page, passages_of
from rescind.resources import Source

MOST_EXAMPLES, LEAST_EXAMPLES = 5000, 20
"""Of each kind."""


class Sieve:
    def __init__(self, order: Order, most_words: int, key: bytes) -> None:
        self.seen = repeats.Seen(most_words) if order.deduplicate else None
        self.learned_from: list[Provenance] = []
        self.thresholds: dict[str, str | float | list[str]] = {**repeats.THRESHOLDS} if self.seen else {}
        strings = sorted({letters.loosely(one) for one in order.without} - {""})
        self._pattern = "|".join(map(re.escape, strings))
        self._classifier: tuple[quality.Classifier, float] | None = None
        if strings:  # they may be people's names
            self.thresholds |= {"strings": len(strings), "stringsDigest": sealing.digest(key, "strings", self._pattern)}

    async def learn(self, platform: Platform, fence: Fence, examples: Examples) -> None:
        if both := {*examples.good} & {*examples.poor}:
            raise Invalid(f'Source "{both.pop()}" is given as both good and poor. Choose one.')
        good, poor = [await self._examples(platform, fence, names) for names in (examples.good, examples.poor)]
        classifier = await asyncio.to_thread(quality.Classifier.fitted, good, poor)
        self._classifier = classifier, examples.least
        self.thresholds |= {
            "qualityGood": examples.good,
            "qualityPoor": examples.poor,
            "qualityLeast": examples.least,
            "qualityFeatures": quality.FEATURES,
            "qualityPenalty": quality.PENALTY,
            "qualityHeldOutAccuracy": round(classifier.accuracy, 4),
        }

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

    async def _examples(self, platform: Platform, fence: Fence, names: Sequence[str]) -> quality.Matrix:
        """Ids are random, so the first are a random sample."""
        for name in names:
            if fence.view.require(Source, name).spec.tenant:
                raise Invalid(f'Source "{name}" is a tenant\'s own, and may not train the classifier. Name another.')
        ids = await platform.ledger.run(catalog.live_page, 0, MOST_EXAMPLES, Selector(sources=tuple(names)))
        rows: list[quality.Matrix] = []
        while ids:
            with fence.hold() as hold:
                opened, ids = await free_page(platform, fence, hold, ids)
                self.learned_from += [one.provenance for one in opened]
                texts = [joined(one.passages) for one in (await passages_of(platform, opened)).values()]
                rows += await asyncio.to_thread(list, map(quality.features, filter(None, texts)))
        if len(rows) < LEAST_EXAMPLES:
            listed = ", ".join(names)
            raise Invalid(f"The classifier needs {LEAST_EXAMPLES} documents of each kind. {listed}: {len(rows)}.")
        return np.array(rows)
