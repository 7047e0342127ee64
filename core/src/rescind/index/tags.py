"""Metadata as keyed numbers, by which the index can filter without knowing a name or a value.

A number also gets a tag for each leading run of its digits, so a range is the few runs that make it up.
"""

import struct
from collections.abc import Iterator, Mapping
from typing import Any

from rescind import sealing
from rescind.filters import Compound, Filter, magnitude
from rescind.index.interface import Clause

DIGIT_BITS = 4
SHIFTS = range(0, 64, DIGIT_BITS)


class TagCoder:
    def __init__(self, digest_key: bytes, collection: str) -> None:
        self._key = bytes.fromhex(sealing.digest(digest_key, "tags", collection))

    def of_metadata(self, metadata: Mapping[str, Any]) -> list[int]:
        tags = set()
        for name, values in metadata.items():
            for value in values if isinstance(values, list) else [values]:
                tags.add(self._tag(name, _spelled(value)))
                if (size := magnitude(value)) is not None:
                    tags |= {self._tag(name, shift, _ordered(size) >> shift) for shift in SHIFTS}
        return sorted(tags)

    def of_filter(self, filter: Filter) -> Clause:
        if isinstance(filter, Compound):
            return Clause("must" if filter.type == "and" else "should", [*map(self.of_filter, filter.filters)])
        if filter.type.startswith(("g", "l")):
            runs = _beyond(_ordered(magnitude(filter.value) or 0.0), filter.type[0] == "g", filter.type[-1] == "e")
            return Clause("must", [[self._tag(filter.key, *run) for run in runs]])
        values = filter.value if isinstance(filter.value, list) else [filter.value]
        tags = [self._tag(filter.key, _spelled(value)) for value in values]
        return Clause("must" if filter.type in ("eq", "in") else "must_not", [tags])

    def _tag(self, *parts: object) -> int:
        return int(sealing.digest(self._key, "tag", repr(parts))[:16], 16) >> 1


def _spelled(value: Any) -> str:
    """2027 and true are the same in a CSV cell as in JSON."""
    spelled = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return spelled.lower() if spelled.lower() in ("true", "false") else spelled


def _ordered(number: float) -> int:
    """An unsigned integer that sorts as the number does."""
    (bits,) = struct.unpack(">Q", struct.pack(">d", number))
    return int(bits ^ (2**64 - 1) if bits >> 63 else bits | 1 << 63)


def _beyond(bound: int, is_above: bool, is_included: bool) -> Iterator[tuple[int, int]]:
    if is_included:
        yield 0, bound
    for shift in SHIFTS:
        run = bound >> shift
        first = run >> DIGIT_BITS << DIGIT_BITS
        for other in range(run + 1, first + (1 << DIGIT_BITS)) if is_above else range(first, run):
            yield shift, other
