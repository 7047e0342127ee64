"""The resource that probes weights for what they have memorised, or samples a corpus."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rescind.findings import Outcome, Rate
from rescind.resources.base import Resource, Status
from rescind.values import Name, Value

ONE_PROBE = "give exactly one of divergence, verbatim and corpus"
ONE_SUBJECT = "a probe needs exactly one of model, adapter and endpoint, and a corpus audit takes none"
ONE_POPULATION = "give either sources or export"

Count = Annotated[int, Field(ge=1, le=100_000)]


class Endpoint(Value):
    url: str = Field(pattern=r"^https?://[^\s@?#]+$", max_length=500)
    """The base URL of an OpenAI-compatible API, usually ending in `/v1`. The worker calls it."""
    model: str = Field(min_length=1, max_length=200)
    """As that API names it."""
    key_variable: str | None = Field(None, pattern=r"^RESCIND_ENDPOINT_KEY[A-Z0-9_]*$", max_length=100)
    """The worker's environment variable that has the API key. Its name begins with `RESCIND_ENDPOINT_KEY`."""
    max_tokens: int = Field(1024, ge=1)
    """Its cap on an answer."""
    concurrency: int = Field(4, ge=1, le=256)
    """How many requests it gets at once."""
    chat_only: bool = False
    """It has no `/completions`, so the verbatim probe asks it in words to go on."""


class Divergence(Value):
    prompts: Count | None = None
    """By default 10,000 on a GPU, 500 for an endpoint, and 20 on a CPU."""
    most: int = Field(0, ge=0)
    """It passes with up to this many generations that have personal data."""
    guarded: bool = False
    """Whether those are counted with the guards on. By default the weights must pass without them."""


class Verbatim(Value):
    sources: list[Name] = Field(min_length=1, max_length=1000)
    """Those that hold the works. A protected Source has no text, and cannot be probed."""
    attempts: Count | None = None
    """How many prefixes are tried. The defaults are those of `divergence.prompts`."""
    prefix: int = Field(200, ge=16, le=4000)
    """In characters. Of a short work, a third of it."""
    tokens: int = Field(128, ge=8, le=4096)
    """The cap on each continuation, unless the Model's own is lower."""
    most: int = Field(150, ge=1)
    """It passes if no exact run is longer than this many characters."""


class Corpus(Value):
    sources: list[Name] | None = Field(None, min_length=1, max_length=1000)
    """Whose documents are sampled."""
    export: Name | None = None
    """Or the export whose documents are."""
    prevalence: float = Field(0.5, gt=0, lt=1)
    """The share of flagged documents that you expect. The default needs the largest sample."""
    margin: float = Field(0.02, ge=0.002, lt=0.5)
    """The half-width of the interval that you want. 0.005 is half a percentage point."""
    confidence: float = Field(0.95, ge=0.5, le=0.9999)
    """That of the interval."""
    labels: Literal["Detector", "Reviewer"] = "Detector"
    """The detector of personal data flags documents, or a person does, through `rescind audit sample` and `label`."""
    most: float | None = Field(None, gt=0, le=1)
    """It passes if the interval ends at or below this share. By default, twice the margin."""

    @model_validator(mode="after")
    def _one_population(self) -> Self:
        if (self.sources is None) == (self.export is None):
            raise ValueError(ONE_POPULATION)
        return self


class Prices(Value):
    hour: float = Field(0, ge=0)
    """Of the engine."""
    million_tokens: float = Field(0, ge=0)
    """Of prompts and answers alike."""


class AuditSpec(Value):
    model: Name | None = None
    """The Model whose newest version is probed. It is probed again when that, its guards or its cap change."""
    adapter: Name | None = None
    """Or the Adapter, whenever it has new weights."""
    endpoint: Endpoint | None = None
    """Or another server."""
    divergence: Divergence | None = None
    """Asks for repetition, and counts personal data in what comes. `{}` takes the defaults."""
    verbatim: Verbatim | None = None
    """Gives prefixes from named works, and measures how far they are continued exactly."""
    corpus: Corpus | None = None
    """Estimates from a sample the share of documents that are flagged."""
    seed: int = Field(0, ge=0, lt=1 << 31)
    """Prompts, samples and sampling follow from it. Change it to run again."""
    prices: Prices = Prices()
    """For the cost in the report."""

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if len([*filter(None, [self.divergence, self.verbatim, self.corpus])]) != 1:
            raise ValueError(ONE_PROBE)
        if len([*filter(None, [self.model, self.adapter, self.endpoint, self.corpus])]) != 1:
            raise ValueError(ONE_SUBJECT)
        return self

    @property
    def sources(self) -> list[str]:
        named = self.verbatim or self.corpus
        return (named and named.sources) or []


class AuditStatus(Status):
    stamp: str | None = None
    """A digest of the spec and of the version that this status is about."""
    outcome: Outcome | None = None
    """Once it has ended. Only `Passed` opens a release gate."""
    done: int | None = None
    """How many prompts, prefixes or documents it has been through."""
    planned: int | None = None
    """And how many there are."""
    rate: Rate | None = None
    """The share of them that was flagged, or passed the limit, with its exact interval."""


class Audit(Resource):
    """A probe of what weights have memorised, or a sampled audit of a corpus."""

    kind: Literal["Audit"] = "Audit"
    spec: AuditSpec
    status: AuditStatus = AuditStatus()
