"""The resources that say what content there is, under which licence, and who may read it."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from rescind.resources.base import Instant, Note, Resource, Status
from rescind.resources.revocation import Duration
from rescind.values import Name, Value

Place = Literal["weights", "adapter", "datastore"]

QuoteLimit = Annotated[int, Field(ge=64, le=10_000_000)]
PROTECTED_LIMIT = 150
PROTECTED_FROM_ALL = "protected works are read by no one, and guarded for every Tenant. Remove tenant and readers."

MADE_FOR = "rescind.dev/made-for"
FILES, VECTOR_STORE = "files", "vector-store"


class LicenseTierSpec(Value):
    licenses: list[str] = []
    """SPDX identifiers. A licence that two tiers list takes the stricter."""
    allows: list[Place] = ["datastore"]
    """Where this tier's content may go."""
    owner_only: bool = False
    """Whether the only adapters that it may train are those of the Source's own `tenant`."""
    attribution: bool = False
    """Whether citations must credit the Source."""
    quote_limit: QuoteLimit | None = None
    """How many characters of one document an answer may repeat: by default 300 for `high-risk`, and any number for
    other tiers. It spares Sources that have a `tenant`."""
    limits_search: bool = False
    """Whether a search, too, gives no more of a document than its quote limit."""
    policy: Name = "default"
    """The RevocationPolicy for this tier's content."""


class LicenseTier(Resource):
    """A class of licences, and the places that their content may reach."""

    kind: Literal["LicenseTier"] = "LicenseTier"
    spec: LicenseTierSpec = LicenseTierSpec()


class Uploads(Value):
    datastore: Name | None = None
    """Where they go. By default the only Datastore that the Tenant reads, or the only one that there is."""
    license: str = Field("LicenseRef-Owned", min_length=1, max_length=500)
    """The licence of the files and vector stores that it makes from now on."""


class Limits(Value):
    requests_per_minute: int | None = Field(None, ge=1)
    """At each gateway. By default, any number."""
    concurrent_requests: int = Field(32, ge=1, le=1000)
    """At each gateway. Four times as many may wait their turn, and any more are refused."""
    storage_mi_b: int = Field(1024, ge=0)
    """The size of its uploaded files. A file counts once more for each vector store that has it."""
    files: int = Field(10_000, ge=0)
    """How many uploaded files it may have, counted in the same way."""
    vector_stores: int = Field(100, ge=0)
    """How many vector stores it may have."""


class TenantSpec(Value):
    uploads: Uploads = Uploads()
    """What the Tenant adds through the OpenAI API."""
    limits: Limits = Limits()
    """So that one Tenant cannot crowd out the others."""
    key_secret: Name | None = None
    """On Kubernetes, a Secret of your own with the Tenant's key as `api-key`. By default the operator makes one."""


class Tenant(Resource):
    """One customer, with its own keys, private Sources and caches."""

    kind: Literal["Tenant"] = "Tenant"
    spec: TenantSpec = TenantSpec()


class Encoder(Value):
    model: str
    file: str | None = None
    """The weights inside it. By default `onnx/model_quantized.onnx` if it has that, or else `model.safetensors`."""


class Embedding(Encoder):
    model: str = Field("Xenova/all-MiniLM-L6-v2", min_length=1)
    """A Hugging Face repository or an absolute folder with a sentence encoder. The default knows only English."""
    query_prefix: str | None = Field(None, max_length=100)
    """What the model expects before a query. By default, what it declares."""
    passage_prefix: str | None = Field(None, max_length=100)
    """And before a passage."""


UNKNOWN_EMBEDDING = Embedding(model="(unknown)")


class Reranker(Encoder):
    model: str = Field("cross-encoder/ms-marco-MiniLM-L6-v2", min_length=1)
    """A Hugging Face repository or an absolute folder with a cross-encoder."""
    candidates: int = Field(20, ge=2, le=200)
    """How many passages it reads for each search."""


class Chunking(Value):
    tokens: int = Field(250, ge=32, le=510)
    """The most tokens in one chunk, for documents ingested from now on."""


class Sharding(Value):
    shards: int | None = Field(None, ge=1, le=1000)
    """How many parts the collection has. By default, as the server is set."""
    replicas: int | None = Field(None, ge=1, le=100)
    """How many nodes hold each shard. By default, as the server is set."""


class Tokens(Value):
    model: Name
    """The Model whose engine makes the keys. Any Model with the same weights can use them."""
    paused: bool = False
    """Makes no more keys. The status still gives the size that all would take."""


class TokensStatus(Value):
    keys: int
    stored_mi_b: float
    expected_mi_b: float
    waiting_documents: int


class DatastoreSpec(Value):
    readers: list[Name] = []
    """The Tenants that may read the Sources here that name neither a tenant nor readers."""
    embedding: Embedding = Embedding()
    """A change embeds every document again, while the old vectors go on serving."""
    dense_share: float = Field(0.5, ge=0.05, le=0.95)
    """The embedding's share of a score, beside BM25's. A strong model earns more."""
    reranker: Reranker | None = None
    """Orders the best passages more carefully, and far more slowly. `{}` takes the defaults."""
    chunking: Chunking = Chunking()
    """How documents are split."""
    sharding: Sharding = Sharding()
    """For a Qdrant server. A change rebuilds the collection while it goes on serving."""
    tokens: Tokens | None = None
    """Also keeps a key for each token, for kNN-LM. Removing this drops the keys, which can be made again."""


class DatastoreStatus(Status):
    tokens: TokensStatus | None = None
    """How many token keys there are, their size, and the size expected when no document waits for its own."""
    embedding: str | None = None
    """The model whose vectors are being served."""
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


def _address(uri: str) -> str:
    if "::" in uri or not (uri.startswith("/") or "://" in uri):
        raise ValueError("give an absolute path, or an address such as s3://bucket/folder, with no `::` chain")
    return uri


Address = Annotated[str, Field(max_length=2000), AfterValidator(_address)]


class Sync(Value):
    uri: Address
    """A folder or a file: an absolute path, or any address that fsspec reaches, such as `s3://` or `https://`."""
    every: Duration = "PT1H"
    """The time from the end of one sync to the start of the next."""
    encoding: str | None = Field(None, max_length=40)
    """That of all its text files. By default it is found for each."""


class Synced(Value):
    finished_at: datetime
    files: int
    failed: int


class SourceSpec(Value):
    datastore: Name
    """Cannot change."""
    license: str = Field(min_length=1, max_length=500)
    """An SPDX expression or a clear name. `OR` takes the freer tier, `AND` the stricter; the unknown is high-risk."""
    acquisition: Acquisition | None = None
    """How the rights were obtained. Training an adapter needs it."""
    derived_from: list[Name] = Field([], max_length=100)
    """For synthetic content, the Sources that it was made from. It takes their strictest tier, and is revoked with
    any of them. Cannot change."""
    attribution: Note | None = None
    """The credit that citations carry. Needed where the tier requires attribution; the Source's name by default."""
    tenant: Name | None = None
    """The owner, who alone may read the Source. Cannot change."""
    readers: list[Name] | None = None
    """Who may read a Source without an owner, in place of the Datastore's readers."""
    quote_limit: QuoteLimit | None = None
    """In place of its tier's. For protected works, 150 by default."""
    protected: bool = False
    """Its documents are works that answers must not recite. Only their fingerprints are kept. Cannot change."""
    expires: Instant | None = None
    """When the rights end. The Source then revokes itself. A date alone means the start of that day in UTC."""
    sync: Sync | None = None
    """Keeps the Source in step with the files there. One that is removed stops being served, and is not erased."""
    supersedes: list[Name] = Field([], max_length=1000)
    """Revocations whose content this new grant of rights may take again. Cannot change."""


class SourceStatus(Status):
    tier: str | None = None
    """The LicenseTier that the licence falls in."""
    documents: int | None = None
    """How many it holds."""
    chunks: int | None = None
    """How many passages those make."""
    sync: Synced | None = None
    """The last sync that ran to its end."""


class Source(Resource):
    """One grant of rights, and the documents held under it."""

    immutable: ClassVar[tuple[str, ...]] = ("datastore", "tenant", "supersedes", "derived_from", "protected")

    kind: Literal["Source"] = "Source"
    spec: SourceSpec
    status: SourceStatus = SourceStatus()

    @property
    def made_for(self) -> str | None:
        """Of one that the OpenAI API made, and that only the ledger has."""
        return (self.metadata.labels or {}).get(MADE_FOR)
