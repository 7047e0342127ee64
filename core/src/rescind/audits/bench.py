"""What one trial works with."""

from dataclasses import dataclass

from rescind import sealing
from rescind.audits.respondents import Respondent
from rescind.audits.standing import Subject
from rescind.errors import Revoked
from rescind.fence import Fence, Hold
from rescind.generation import Message, Prompt, Sampling
from rescind.guards.identifiers import Detector
from rescind.guards.works import Reach
from rescind.ledger.catalog import Opened
from rescind.platform import Platform
from rescind.reading import free_page
from rescind.resources import Audit
from rescind.resources.model import Guards


@dataclass(frozen=True)
class Bench:
    platform: Platform
    fence: Fence
    audit: Audit
    subject: Subject
    guards: Guards
    works: list[Reach]
    respondent: Respondent | None

    @property
    def detector(self) -> Detector:
        return Detector(self.guards.personal_data.phone_region)

    def prompt(
        self, hold: Hold, messages: tuple[Message, ...], sampling: Sampling, opening: str | None = None
    ) -> Prompt:
        salt = sealing.digest(self.platform.digest_key, "audit", self.subject.stamp)
        return Prompt(messages, sampling, salt, tuple(hold.depends_on), opening=opening)

    async def document(self, hold: Hold, version: int) -> Opened:
        opened, _ = await free_page(self.platform, self.fence, hold, [version])
        if not opened:
            raise Revoked("The document has been revoked.")
        return opened[0]
