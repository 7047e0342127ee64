"""The resources that take content back, and the rules by which that happens."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

import isodate
from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from rescind import limits
from rescind.provenance import DOCUMENT_NAME, normal_subject
from rescind.resources.base import Instant, Note, Resource, Status
from rescind.values import Name, Value

TARGETS = ("source", "documents", "subject", "subject_digest", "tenant", "adapter", "license", "tier")
ONE_TARGET = "give exactly one of source, documents, subject, subjectDigest, tenant, adapter, license and tier"


def after(start: datetime, duration: str) -> datetime:
    """Calendar arithmetic: a month after 31 January is the last day of February."""
    end: datetime = start + isodate.parse_duration(duration)
    return end


def checked_duration(text: str) -> str:
    try:
        valid = 2000 <= after(datetime(2000, 1, 1, tzinfo=UTC), text).year <= 2100 and text[-1] != "T"
    except ValueError, OverflowError:
        valid = False
    if not valid:
        raise ValueError("give an ISO 8601 duration of up to 100 years, such as P30D, P1M or PT24H")
    return text


def _subject(text: str) -> str:
    if not normal_subject(text):
        raise ValueError("a subject id cannot be blank")
    return text


Duration = Annotated[
    str, AfterValidator(checked_duration), WithJsonSchema({"type": "string", "pattern": "^P[-0-9.,:YMWDTHS]+$"})
]
Subject = Annotated[str, Field(max_length=500), AfterValidator(_subject)]
DocumentName = Annotated[str, Field(pattern=DOCUMENT_NAME)]
SubjectDigest = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Several = Field(min_length=1, max_length=limits.SUBJECTS)


class Kept(Value):
    document: DocumentName
    """Its id."""
    reason: Note
    """Why the document must stay. The receipt repeats it."""


class Target(Value):
    """Exactly one kind of target. Beside a subject, `tenant` limits the request to that tenant's documents."""

    source: Name | None = None
    """All that the Source holds. Its name is retired."""
    documents: list[DocumentName] | None = Field(None, min_length=1, max_length=10_000)
    """Each with all its versions."""
    subject: Annotated[list[Subject], Several, OneOrMore] | None = None
    """One person's identifiers. Rescind stores them as `subjectDigest`."""
    subject_digest: Annotated[list[SubjectDigest], Several, OneOrMore] | None = None
    """The same from `rescind digest`, so that no name need be written down."""
    tenant: Name | None = None
    """Everything that the Tenant owns. Its keys stop working."""
    adapter: Name | None = None
    """Its weights, checkpoints and router, and none of its documents. Its name is retired."""
    license: str | None = Field(None, min_length=1, max_length=500)
    """Every Source or document that cannot do without this SPDX licence."""
    tier: Name | None = None
    """Every Source in this LicenseTier, and every document whose own licence is in it."""
    except_: list[Kept] | None = Field(None, alias="except", max_length=10_000)
    """Documents about the subject that must be kept."""

    @property
    def is_personal(self) -> bool:
        return bool(self.subject or self.subject_digest)

    @model_validator(mode="before")
    @classmethod
    def _nothing_blank(cls, given: Any) -> Any:
        """Dropping a blank `subject` would turn a request about one person into one about their whole tenant."""
        for field, value in given.items() if isinstance(given, dict) else ():
            if value is None:
                raise ValueError(f"{str(field)[:64]} has no value")
        return given

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = {name.removesuffix("_digest") for name in TARGETS if getattr(self, name) is not None}
        if len(given - {"tenant"} if self.is_personal else given) != 1:
            raise ValueError(ONE_TARGET)
        if self.except_ and not self.is_personal:
            raise ValueError("only a subject's documents can be excepted")
        return self


class Hold(Value):
    name: Name
    """One that no other hold of this policy has."""
    target: Target
    """What must be preserved, documents that arrive later included. Cannot change."""
    reason: Note | None = None
    """Why, for the record."""
    released: bool = False
    """The only way to end a hold. Removing it, or its policy, does not."""


class AdapterPolicy(Value):
    action: Literal["Retrain", "Retire"] = "Retrain"
    """An imported one is always retired."""
    meanwhile: Literal["Error", "BaseModel"] = "Error"
    """What its requests get while it is out of service. An answer from the base model is marked as such."""
    verify: bool = False
    """Whether the receipt waits for a full retrain, to check that the replay gave the same bits."""


class Suppression(Value):
    method: Literal["NPO", "EUL"] = "NPO"
    """The loss on the text to forget."""
    probability: float = Field(0.15, gt=0, lt=1)
    """Training stops when that text's tokens are this likely, by their geometric mean. Give that of unseen text."""
    wait: Duration = "PT12H"
    """How long after its grace an erasure waits for the layer. Never past half of the time to the deadline."""


class RevocationPolicySpec(Value):
    deadline: Duration = "P30D"
    """How long after the request was received the receipt is due."""
    grace: Duration = "PT24H"
    """How long content stays blocked but recoverable. Never more than half of the time left to the deadline."""
    rebuild_window: Duration = "PT0S"
    """How long after its grace an erasure may wait, to share one rebuild of the index with others."""
    rebuild_threshold: float = Field(0.2, ge=0, le=1)
    """Waiting erasures start at once when they cover more than this share of a collection."""
    adapters: AdapterPolicy = AdapterPolicy()
    """What happens to an Adapter that saw the content."""
    weights: Literal["Stop", "Continue", "Suppress"] = "Stop"
    """For a Model trained on it. `Continue` guards against quotes, and `Suppress` also adds an unlearning layer."""
    suppression: Suppression = Suppression()
    """For `weights: Suppress`."""
    retrain_within: Duration = "P90D"
    """How long after the request such a Model may go on serving."""
    holds: list[Hold] = Field([], max_length=1000)
    """Legal holds. Each delays every erasure that overlaps it, whatever that erasure's policy."""


class RevocationPolicy(Resource):
    """When revoked content is erased."""

    kind: Literal["RevocationPolicy"] = "RevocationPolicy"
    spec: RevocationPolicySpec = RevocationPolicySpec()


class Extension(Value):
    by: Duration
    """An ISO 8601 duration."""
    reason: Note
    """The receipt repeats it."""


class RevocationSpec(Value):
    target: Target
    """Exactly one kind of target, which cannot change. Beside a subject, `tenant` limits it to that Tenant's own."""
    reason: Note | None = None
    """Repeated in the receipt, so leave names out."""
    immediate: bool = False
    """Erase without the policy's grace."""
    withdrawn: bool = False
    """Lift the block, for good. Possible until erasure begins."""
    allow_again: bool = False
    """For `documents`: keep no digest, so that their text can be ingested again. Cannot change."""
    received_at: Instant | None = None
    """When the request arrived, which is when the deadline starts. By default, now. Cannot change."""
    extensions: list[Extension] = Field([], max_length=100)
    """Extensions of the deadline. They can be added but not changed, and the receipt lists them."""
    policy: Name | None = None
    """By default, the most urgent policy among the tiers of the content. Cannot change."""

    @model_validator(mode="after")
    def _only_documents_come_again(self) -> Self:
        if self.allow_again and not self.target.documents:
            raise ValueError("allowAgain is only for a target of documents")
        return self


class RevocationStatus(Status):
    deadline: datetime | None = None
    """When the receipt is due, with all extensions."""
    erase_after: datetime | None = None
    """When the grace ends, and with it the time to withdraw."""


class Revocation(Resource):
    """A request to block and erase content. Deleting it restores nothing."""

    kind: Literal["Revocation"] = "Revocation"
    spec: RevocationSpec
    status: RevocationStatus = RevocationStatus()
