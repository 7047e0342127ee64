"""The resource that serves a language model."""

import hashlib
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rescind.provenance import BASE, EXPORT, TIER
from rescind.resources.base import Instant, Resource, Status
from rescind.values import Name, Value, now

RetrievalMode = Literal["Context", "KNN", "Both"]
LAYER_RANK = 48
"""That of a fused unlearning layer. vLLM can serve it with an adapter only if they are joined by rank."""


class Knn(Value):
    lambda_: float = Field(0.9, alias="lambda", gt=0, le=1)
    """The weight on the model, beside its neighbours. 1 is exactly the bare model."""
    k: int = Field(128, ge=1, le=1024)
    """How many neighbours vote on each token."""
    temperature: float = Field(0.025, ge=0.001, le=10)
    """Divides their cosine similarities. A lower one gives the nearest more say."""


class Retrieval(Value):
    mode: RetrievalMode = "Context"
    """`Context` puts passages in the prompt. `KNN` mixes in the next tokens of a Datastore that has `tokens`."""
    knn: Knn = Knn()
    """`rescind tune` chooses these."""
    passages: int = Field(5, ge=1, le=50)
    """How many passages are retrieved for a prompt."""
    tokens: int = Field(400, ge=32)
    """The budget for their best sentences, at four bytes a token. Questions that need whole passages get those."""
    footnotes: bool = True
    """Whether a plain answer ends with a list of its sources, for chat clients that show only the text."""


Mode = Literal["Enforce", "Observe", "Disabled"]


class Repetition(Value):
    mode: Mode = "Enforce"
    """`Observe` changes nothing, and names in the response what it would have stopped."""
    refuse_prompts: bool = True
    """Whether messages that repeat a phrase 100 times are refused. Otherwise the run is cut short."""


class Quotes(Value):
    mode: Mode = "Enforce"
    """`Observe` changes nothing, and names in the response a limit that was passed."""
    steer: bool = True
    """Whether an answer that reaches a limit goes on in other words. Otherwise it ends there."""
    bridge: str = Field("In short, this means that", max_length=200)
    """The words with which it goes on. Give them in your users' language."""


class PersonalData(Value):
    mode: Mode = "Enforce"
    """`Observe` masks nothing."""
    mask: list[Literal["Card", "IBAN", "SSN", "Email", "Phone"]] = []
    """The kinds whose letters and digits are hidden. The others are only named in the response, and counted."""
    phone_region: str = Field("US", pattern=r"^[A-Z]{2}$")
    """The ISO 3166 code of the country whose telephone numbers are found without their `+` prefix."""


class Guards(Value):
    repetition: Repetition = Repetition()
    """Ends an answer that loops, before the model can leave the loop by reciting its training data."""
    quotes: Quotes = Quotes()
    """Holds an answer to the quote limits of its passages and of the protected works."""
    personal_data: PersonalData = PersonalData()
    """Detects card, bank account, social security and telephone numbers, and e-mail addresses, in answers."""


class VllmArguments(Value):
    """vLLM's own engine arguments. Only those are offered that keep no copy of a prompt where no wipe reaches."""

    dtype: Literal["auto", "bfloat16", "float16", "float32"] | None = None
    """The type of the weights and activations."""
    kv_cache_dtype: Literal["auto", "fp8", "fp8_e4m3", "fp8_e5m2"] | None = None
    """The type of the attention cache."""
    gpu_memory_utilization: float | None = Field(None, gt=0, le=1)
    """The share of each GPU's memory that the engine takes."""
    max_num_seqs: int | None = Field(None, ge=1)
    """The most requests in one step."""
    max_num_batched_tokens: int | None = Field(None, ge=16)
    """The most tokens in one step."""
    cpu_offload_gb: float | None = Field(None, ge=0)
    """How much of the weights stays in main memory, for each GPU."""
    enforce_eager: bool | None = None
    """Run without CUDA graphs."""
    enable_expert_parallel: bool | None = None
    """Spread a mixture's experts over the GPUs, in place of splitting each."""


class Slots(Value):
    slots: int = Field(8, ge=1, le=256)
    """How many adapters, or shards of them, one batch can use. Others are loaded as they are needed."""
    rank: int = Field(16, ge=1, le=256)
    """The highest rank of an adapter. An unlearning layer gets room besides."""
    cached: int = Field(64, ge=1, le=4096)
    """How many stay unsealed in memory while nothing uses them."""


class Engine(Value):
    context_tokens: int | None = Field(None, ge=256)
    """The longest prompt and answer together. By default, as long as the model and the cache allow."""
    cache_mi_b: int | None = Field(None, ge=16)
    """The size of the attention cache. By default 512 on a CPU, and what is free on a GPU."""
    tensor_parallel: int = Field(1, ge=1, le=64)
    """How many GPUs of one machine or pod each replica takes."""
    quantization: str | None = Field(None, pattern=r"^[a-z0-9_-]{1,40}$")
    """One of vLLM's methods, such as `fp8` or `awq`. It needs a GPU. By default, what the weights declare."""
    tool_parser: str = Field("hermes", pattern=r"^[a-z0-9_-]{1,40}$")
    """The one of vLLM's parsers that reads this model's tool calls."""
    adapters: Slots | None = None
    """Lets it serve Adapters, at some cost in memory and speed. `{}` takes the defaults."""
    arguments: VllmArguments = VllmArguments()


class Autoscaling(Value):
    max_replicas: int = Field(ge=1, le=1000)
    """`replicas` is then the least number."""
    target_requests: int = Field(16, ge=1, le=1000)
    """How many running requests each replica should have."""


class Version(Value):
    base: str = Field(min_length=1, max_length=500)
    """A Hugging Face repository or an absolute folder with safetensors weights and a chat template."""
    trained_on: list[Name] = []
    """The tiers that the weights were trained on, where that is known. Each must allow `weights`."""
    exports: list[Name] = []
    """The exports that they were trained on. With neither these nor tiers, their provenance is unknown."""
    retires: Instant | None = None
    """When these weights stop being served."""
    engine: Engine = Engine()
    """Settings whose change restarts the engine."""

    @property
    def lineage(self) -> tuple[str, ...]:
        return BASE + self.base, *(EXPORT + name for name in self.exports), *(TIER + name for name in self.trained_on)

    @property
    def digest(self) -> str:
        return version_digest(self.base, self.engine)

    @property
    def own_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Version.model_fields}


def version_digest(base: str, engine: Engine) -> str:
    return hashlib.sha256(f"{base} {engine.model_dump_json(exclude_defaults=True)}".encode()).hexdigest()[:16]


class ModelSpec(Version):
    datastores: list[Name] = []
    """Where the Model retrieves from. With none, it answers from its weights alone."""
    retrieval: Retrieval = Retrieval()
    """How the Datastores reach an answer. A change restarts nothing."""
    guards: Guards = Guards()
    """Checks on prompts and answers. A change restarts nothing."""
    max_tokens: int = Field(1024, ge=1)
    """The longest answer, whatever a request asks for."""
    replicas: int = Field(1, ge=1, le=1000)
    """On a cluster, each that has no GPU takes a pod. On one machine, a change restarts the engine."""
    autoscaling: Autoscaling | None = None
    """Adds replicas under load, as far as there is room. Turning it on or off restarts the engine."""
    quality_floor: float = Field(0.95, gt=0, le=1)
    """The share of its probability on retained text that it must keep under an unlearning layer."""
    release_gate: list[Name] = Field([], max_length=20)
    """Audits that a new `base` or `engine` must pass before it takes traffic. The last one serves meanwhile."""

    @model_validator(mode="after")
    def _room_to_scale(self) -> Self:
        if self.autoscaling and self.autoscaling.max_replicas < self.replicas:
            raise ValueError("autoscaling.maxReplicas cannot be less than replicas")
        return self


class Released(Version):
    slot: str
    """The name of its engine."""
    since: datetime


class SetAside(Value):
    slot: str
    until: datetime


class ModelStatus(Status):
    retry_after: datetime | None = None
    """An engine that failed is taken out, so that it holds up no other, and tried again at this time."""
    released: Released | None = None
    """The version that takes traffic."""
    set_aside: SetAside | None = None
    """The engine of a version at the gate that failed to start."""
    provenance: Literal["Declared", "Unknown"] | None = None
    """Whether it names the exports or tiers that it was trained on."""
    retire_by: datetime | None = None
    """`spec.retires` or, for weights of unknown provenance, a year after their release. Only the first stops it."""
    retrain_by: datetime | None = None
    """Its weights hold revoked content. It is served until then."""
    suppression: Literal["Pending", "Suppressed", "RetrainDue"] | None = None
    """Whether an unlearning layer covers all that policies ask to have suppressed in it."""


class Model(Resource):
    """Base weights, served with retrieval."""

    kind: Literal["Model"] = "Model"
    spec: ModelSpec
    status: ModelStatus = ModelStatus()

    @property
    def slot(self) -> str:
        return self.status.released.slot if self.status.released else self.name

    @property
    def is_held(self) -> bool:
        """Whether the version in its spec has yet to pass the gate."""
        released = self.status.released
        return bool(self.spec.release_gate) and not (released and released.digest == self.spec.digest)

    @property
    def versions(self) -> list[Version]:
        """All that may be answering."""
        return [self.spec, *filter(None, [self.status.released])]

    def served(self) -> Model:
        """It is still held if no version has ever been released."""
        if not (self.is_held and (released := self.status.released)):
            return self
        earlier = {"engine": released.engine} if released.base == self.spec.base else released.own_fields
        return self.model_copy(update={"spec": self.spec.model_copy(update=earlier)})

    def candidate(self) -> Model:
        """As it would be once released, with an engine beside the present one. No Model's name has an underscore."""
        slot = f"{self.name}_{hashlib.sha256(f'{self.slot} {self.spec.digest}'.encode()).hexdigest()[:8]}"
        return self.model_copy(update={"status": self.status.model_copy(update={"released": self.release(slot)})})

    def release(self, slot: str) -> Released:
        last = self.status.released
        since = last.since if last and last.base == self.spec.base else now()
        return Released(**self.spec.own_fields, slot=slot, since=since)
