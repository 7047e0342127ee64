"""The resource that is one tenant's LoRA weights."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from rescind.findings import Estimate
from rescind.resources.base import Instant, Note, Resource, Status
from rescind.resources.content import Address
from rescind.values import Name, Value


class Training(Value):
    """With the records and the base, these decide every bit of the weights."""

    shards: int = Field(32, ge=1, le=1024)
    """Separate LoRAs, of which a router picks one for each request. Take 1 to teach a tone, and more to teach facts."""
    slices: int = Field(8, ge=1, le=64)
    """Each shard learns its records in this many stages, with a checkpoint after each."""
    rank: int = Field(8, ge=1, le=256)
    """That of each shard, on every linear layer but the output."""
    epochs: int = Field(4, ge=1, le=100)
    """How often a record is seen in its own stage."""
    rehearsals: int = Field(2, ge=0, le=100)
    """How often it is seen again in each later stage, against forgetting."""
    learning_rate: float = Field(0.005, gt=0, le=0.1)
    """AdamW's, at its peak in each stage. The default suits small models."""
    batch: int = Field(2, ge=1, le=1024)
    """Records in one step."""
    tokens: int = Field(1024, ge=32, le=32768)
    """A longer record is cut to this length, with at least half of it left for the answer."""
    held_out: float = Field(0.05, ge=0, le=0.5)
    """The share of the records that is never learned, so that quality can be measured on it."""
    seed: int = Field(0, ge=0, lt=1 << 31)
    """Assignment, order and first weights follow from this and from the records' content."""
    threads: int = Field(2, ge=1, le=256)
    """On a CPU. Their number changes the rounding."""


class Import(Value):
    uri: Address
    """A folder with `adapter_config.json` and `adapter_model.safetensors`, at any address that fsspec reaches."""
    version: Note | None = None
    """Any text. Change it to read the folder again."""
    data_as_of: Instant | None = None
    """When its training data was taken from the Sources. Needed if anything in them has ever been revoked."""


class AdapterSpec(Value):
    tenant: Name
    """Who alone may use it. Cannot change."""
    model: Name
    """The Model that serves it, which must have `engine.adapters`."""
    sources: list[Name] = Field(min_length=1, max_length=1000)
    """All that it is trained on, or that imported weights were."""
    training: Training | None = None
    """How it is trained here. Unless there is an `import`, `{}` is assumed."""
    import_: Import | None = Field(None, alias="import")
    """A PEFT adapter that was trained elsewhere. It cannot be retrained, so a Revocation retires it."""
    release_gate: list[Name] = Field([], max_length=20)
    """Audits that new weights must pass before they take traffic. The last ones serve meanwhile, unless revoked."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.training and self.import_:
            raise ValueError("give training or import, not both")
        return self

    @property
    def settings(self) -> Training:
        return self.training or Training()

    @property
    def recipe(self) -> dict[str, Any]:
        """All that bears on the weights."""
        return {name: value for name, value in self.plain().items() if name != "releaseGate"}


class HeldOut(Value):
    base: Estimate
    adapter: Estimate


class AdapterStatus(Status):
    digest: str | None = None
    """A keyed digest of the weights and router that are being served. Receipts name it."""
    progress: int | None = None
    """Of the training that is under way, in per cent."""
    loss: float | None = None
    """That of the latest steps or, once training has ended, the mean on learned records."""
    held_out: HeldOut | None = None
    """The loss on records that were never learned, without and with the adapter."""
    records: int | None = None
    """How many it learned."""
    duplicates: int | None = None
    """How many were left out because they repeat another."""
    stored_mi_b: float | None = None
    """The size of its weights, checkpoints and router."""


class Adapter(Resource):
    """One tenant's LoRA, which is never merged into the base."""

    immutable: ClassVar[tuple[str, ...]] = ("tenant",)

    kind: Literal["Adapter"] = "Adapter"
    spec: AdapterSpec
    status: AdapterStatus = AdapterStatus()
