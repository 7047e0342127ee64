"""What all resources share."""

from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, Final, Literal

from pydantic import AfterValidator, Field, WithJsonSchema, model_validator

from rescind.values import Name, Value, now

API_VERSION: Final = "rescind.dev/v1alpha1"
KUBERNETES_METADATA = ("namespace", "uid", "resourceVersion", "managedFields", "ownerReferences", "finalizers")


def _instant(moment: datetime) -> datetime:
    if not 2000 <= moment.year < 3000:
        raise ValueError("give a date such as 2027-03-31, or a time such as 2027-03-31T12:00:00Z")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Instant = Annotated[datetime, AfterValidator(_instant), WithJsonSchema({"type": "string", "maxLength": 40})]
Note = Annotated[str, Field(min_length=1, max_length=2000, coerce_numbers_to_str=True)]


class Metadata(Value):
    name: Name
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None
    generation: int | None = None
    creation_timestamp: datetime | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_what_kubernetes_adds(cls, given: Any) -> Any:
        """Any other unknown field is refused: it may be a spec that was indented too far."""
        return {k: v for k, v in given.items() if k not in KUBERNETES_METADATA} if isinstance(given, dict) else given


class Condition(Value):
    type: str
    status: Literal["True", "False"]
    reason: str
    message: str = ""
    last_transition_time: datetime = Field(default_factory=now)

    @property
    def holds(self) -> bool:
        return self.status == "True"


class Status(Value):
    observed_generation: int | None = None
    """The generation of the spec that this status is about."""
    conditions: list[Condition] = []
    """`Ready`; for a Revocation also `Blocked`, `Erased`, `Verified` and `Overdue`; for an Audit `Passed`; and
    `Released` behind a release gate. `Stalled` needs a person."""

    def condition(self, type: str) -> Condition | None:
        return next((condition for condition in self.conditions if condition.type == type), None)

    def holds(self, type: str) -> bool:
        return any(condition.type == type and condition.holds for condition in self.conditions)

    def record(self, type: str, holds: bool, reason: str, message: str = "") -> None:
        new = Condition(type=type, status="True" if holds else "False", reason=reason, message=message)
        old = self.condition(type)
        if old is None:
            self.conditions.append(new)
            return
        if old.status == new.status:
            new.last_transition_time = old.last_transition_time
        self.conditions[self.conditions.index(old)] = new


class Resource(Value):
    immutable: ClassVar[tuple[str, ...]] = ()
    """The fields of the spec that keep their first value."""

    api_version: Literal["rescind.dev/v1alpha1"] = API_VERSION
    kind: str
    metadata: Metadata
    spec: Value
    status: Status = Status()

    @property
    def name(self) -> str:
        return self.metadata.name

    def __str__(self) -> str:
        return f'{self.kind} "{self.name}"'
