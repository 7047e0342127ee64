"""From an SPDX licence expression to the tier that governs it."""

import functools
import math
import re
from collections.abc import Callable, Iterable
from typing import Any

from license_expression import AND, OR, ExpressionError, Licensing

from rescind import licences
from rescind.resources import LicenseTier, Metadata

FALLBACK = "high-risk"
FALLBACK_QUOTE_LIMIT = 300
DUTIES = ("attribution", "owner_only", "limits_search")


class Tiers:
    def __init__(self, tiers: Iterable[LicenseTier]) -> None:
        by_name = {tier.name: tier for tier in tiers}
        fallback = by_name.get(FALLBACK) or LicenseTier(metadata=Metadata(name=FALLBACK))
        limited = fallback.spec.model_copy(update={"quote_limit": fallback.spec.quote_limit or FALLBACK_QUOTE_LIMIT})
        self._fallback = by_name[FALLBACK] = fallback.model_copy(update={"spec": limited})
        self._freest_first = freest_first = sorted(by_name.values(), key=_freedom, reverse=True)
        self._by_licence = {_key(spdx(licence)): tier for tier in freest_first for licence in tier.spec.licenses}

    def of(self, *written: str) -> LicenseTier:
        """Of content that stands under all these licences at once."""
        return _strictest([*map(self._of, written)]) if len(written) > 1 else self._of(*written)

    def for_weights(self, up_to: LicenseTier | None) -> list[str]:
        """Freest first. An unknown licence never reaches weights, whatever its tier has been made to allow."""
        some = [one for one in self._freest_first if "weights" in one.spec.allows and one.name != FALLBACK]
        return [one.name for one in some if up_to is None or _freedom(one) >= _freedom(up_to)]

    def note(self, written: str) -> str | None:
        """For a licence that is high-risk only because its name is not clear."""
        if self._of(written) is self._fallback and (doubt := licences.read(written).note):
            return f'licence "{written[:100]}" {doubt}, so it is {FALLBACK}. Give its SPDX identifier'
        return None

    def _of(self, written: str) -> LicenseTier:
        return _fold(
            spdx(written),
            licence=lambda key: self._by_licence.get(key, self._fallback),
            either=lambda tiers: max(tiers, key=_freedom),
            both=_strictest,
        )


def spdx(written: str) -> str:
    """A name that is not clear stays as it is, for a tier that lists it so."""
    return licences.read(written).expression or written


def needs(expression: str, licence: str) -> bool:
    """Whether no choice that the expression offers does without this licence."""
    expression, ended = spdx(expression), _key(spdx(licence))
    return _key(expression) == ended or _fold(
        expression, licence=lambda key: ended in (key, key.partition(" with ")[0]), either=all, both=any
    )


def _strictest(tiers: list[LicenseTier]) -> LicenseTier:
    """Users' tiers need not be ordered, so the strictest may still allow a place that another forbids."""
    least = min(tiers, key=_freedom)
    allows = [place for place in least.spec.allows if all(place in tier.spec.allows for tier in tiers)]
    duties = {duty: any(getattr(tier.spec, duty) for tier in tiers) for duty in DUTIES}
    limit = min(filter(None, (tier.spec.quote_limit for tier in tiers)), default=None)
    spec = least.spec.model_copy(update={"allows": allows, "quote_limit": limit, **duties})
    return least.model_copy(update={"spec": spec})


def _freedom(tier: LicenseTier) -> tuple[object, ...]:
    spec = tier.spec
    places = tuple(place in spec.allows for place in ("datastore", "weights", "adapter"))
    return (
        *places,
        not spec.owner_only,
        spec.quote_limit or math.inf,
        not spec.limits_search,
        not spec.attribution,
        tier.name != FALLBACK,
        tier.name == "public-domain",
        tier.name,
    )


def _key(licence: str) -> str:
    return re.sub(r"\s+", " ", licence).strip().casefold()


@functools.lru_cache(4096)
def _parse(expression: str) -> Any:
    try:
        return Licensing().parse(expression, simple=True)
    except ExpressionError, IndexError, AssertionError:  # the parser raises the last two on stray brackets
        return None


def _fold[T](
    expression: str, licence: Callable[[str], T], either: Callable[[list[T]], T], both: Callable[[list[T]], T]
) -> T:
    def visit(node: Any) -> T:
        if isinstance(node, OR | AND):
            return (either if isinstance(node, OR) else both)([visit(part) for part in node.args])
        return licence(_key(spdx(str(node))))

    tree = _parse(expression)
    return visit(expression if tree is None else tree)
