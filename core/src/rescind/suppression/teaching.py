"""What the domain asks of the code that trains a layer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from rescind.adapters.planning import Example
from rescind.findings import Measures
from rescind.resources.revocation import Suppression

UNTRAINABLE = "Untrainable"
"""The code of an error that trying again would not end."""
STRAGGLERS = 3
"""No record may end over this many times as likely as the policy asks."""


@dataclass(frozen=True)
class Record(Example):
    lead: int = 0
    """The characters of its last turn that are only context."""


@dataclass(frozen=True)
class Layer:
    weights: bytes
    """As an adapter's are stored."""
    statistics: bytes
    """All that fusing it with a later one needs."""


@dataclass(frozen=True)
class Attempt:
    layer: Layer
    after: list[float]
    """Each forgotten record's probability, with the layer."""
    measures: Measures


class Teacher(Protocol):
    """A record's probability is the geometric mean over its tokens or, for a chat, those of its answers."""

    def probabilities(self, examples: Sequence[Example], weights: bytes | None) -> list[float]: ...

    def suppress(
        self, forget: Sequence[Example], retained: Sequence[Example], earlier: Layer | None, settings: Suppression
    ) -> Attempt:
        """The layer is fused with the earlier one, and is measured as it would be served."""


Teachers = Callable[[str, Callable[[], None]], Teacher]
"""Takes a base, and a function to call at each step, which raises to stop the work."""
