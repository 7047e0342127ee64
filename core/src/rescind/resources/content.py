"""The resources that say what content there is, under which licence, and who may read it."""

from typing import ClassVar, Literal

from pydantic import Field

from rescind.resources.base import Instant, Name, Note, Resource, Status
from rescind.values import Value

Place = Literal["weights", "adapter", "datastore"]


class LicenseTierSpec(Value):
    licenses: list[str] = []
    """SPDX identifiers. A licence that two tiers list takes the stricter."""
    allows: list[Place] = ["datastore"]
    """Where this tier's content may go."""
    attribution: bool = False
    """Whether citations must credit the Source."""
    policy: Name = "default"
    """The RevocationPolicy for this tier's content."""


class LicenseTier(Resource):
    """A class of licences, and the places that their content may reach."""

    kind: Literal["LicenseTier"] = "LicenseTier"
    spec: LicenseTierSpec = LicenseTierSpec()


class TenantSpec(Value):
    key_secret: Name | None = None
    """On Kubernetes, a Secret of your own with the Tenant's key as `api-key`. By default the operator makes one."""


class Tenant(Resource):
    """One customer, with its own keys, private Sources and caches."""

    kind: Literal["Tenant"] = "Tenant"
    spec: TenantSpec = TenantSpec()


class Embedding(Value):
    model: str = Field("Xenova/all-MiniLM-L6-v2", min_length=1)
    """A Hugging Face repository or an absolute folder with a mean-pooled ONNX encoder and its `tokenizer.json`."""
    file: str = "onnx/model_quantized.onnx"
    """The ONNX file inside it."""


class Chunking(Value):
    tokens: int = Field(250, ge=32, le=510)
    """The most tokens in one chunk, for documents ingested from now on."""


class Sharding(Value):
    shards: int | None = Field(None, ge=1, le=1000)
    """How many parts the collection has. By default, as the server is set."""
    replicas: int | None = Field(None, ge=1, le=100)
    """How many nodes hold each shard. By default, as the server is set."""


class DatastoreSpec(Value):
    readers: list[Name] = []
    """The Tenants that may read the Sources here that name neither a tenant nor readers."""
    embedding: Embedding = Embedding()
    """Cannot change once the Datastore has been Ready."""
    chunking: Chunking = Chunking()
    """How documents are split."""
    sharding: Sharding = Sharding()
    """For a Qdrant server. A change rebuilds the collection while it goes on serving."""


class DatastoreStatus(Status):
    lost_documents: int | None = None
    """Documents that the ledger lists and the index lacks, as after an old index was restored. Ingest them again."""


class Datastore(Resource):
    """One Qdrant collection."""

    kind: Literal["Datastore"] = "Datastore"
    spec: DatastoreSpec = DatastoreSpec()
    status: DatastoreStatus = DatastoreStatus()


class Acquisition(Value):
    basis: Literal["License", "Purchase", "Owned", "Consent", "PublicDomain", "OpenLicense", "Other"]
    """The ground on which the content is held."""
    reference: Note | None = None
    """The contract, invoice or address that shows it."""


class SourceSpec(Value):
    datastore: Name
    """Cannot change."""
    license: str = Field(min_length=1, max_length=500)
    """An SPDX expression. `OR` takes the freer tier, `AND` the stricter, and anything unknown is high-risk."""
    acquisition: Acquisition | None = None
    """How the rights were obtained, for the record."""
    attribution: Note | None = None
    """The credit that citations carry. Needed where the tier requires attribution; the Source's name by default."""
    tenant: Name | None = None
    """The owner, who alone may read the Source. Cannot change."""
    readers: list[Name] | None = None
    """Who may read a Source without an owner, in place of the Datastore's readers."""
    expires: Instant | None = None
    """When the rights end. The Source then revokes itself. A date alone means the start of that day in UTC."""
    supersedes: list[Name] = Field([], max_length=1000)
    """Revocations whose content this new grant of rights may take again. Cannot change."""


class SourceStatus(Status):
    tier: str | None = None
    """The LicenseTier that the licence falls in."""
    documents: int | None = None
    """How many it holds."""
    chunks: int | None = None
    """How many passages those make."""


class Source(Resource):
    """One grant of rights, and the documents held under it."""

    immutable: ClassVar[tuple[str, ...]] = ("datastore", "tenant", "supersedes")

    kind: Literal["Source"] = "Source"
    spec: SourceSpec
    status: SourceStatus = SourceStatus()
