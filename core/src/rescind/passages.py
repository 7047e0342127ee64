"""A chunk's text and its place in the document, as the index holds them: sealed under the document's key."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from rescind import sealing

HEADING_CHARACTERS = 200


@dataclass(frozen=True)
class Passage:
    text: str
    page: int | None = None
    section: tuple[str, ...] = ()
    """The headings that it stands under."""
    gap: str = field(default="\n\n", compare=False)
    """The spacing between it and the passage before."""

    def heading(self, title: str | None) -> str:
        """What a reader would know on reaching it, and it does not say itself."""
        opening = self.text[: 2 * HEADING_CHARACTERS]
        parts = dict.fromkeys(
            part for part in (title, *self.section) if part and part[:HEADING_CHARACTERS] not in opening
        )
        return " > ".join(parts)[:HEADING_CHARACTERS]

    def headed(self, title: str | None) -> str:
        return "\n".join(filter(None, [self.heading(title), self.text]))

    def sealed(self, key: bytes, point: int) -> bytes:
        return sealing.seal(key, json.dumps([*vars(self).values()], ensure_ascii=False).encode(), point)

    @classmethod
    def unsealed(cls, key: bytes, sealed: bytes, point: int) -> Passage:
        text, page, section, *more = json.loads(sealing.unseal(key, sealed, point))
        return cls(text, page, tuple(section), *more)


def joined(passages: Iterable[Passage]) -> str:
    return "".join(passage.gap + passage.text for passage in passages).lstrip("\n")
