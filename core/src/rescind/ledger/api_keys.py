"""API keys. Each is 256 random bits, so a plain hash is all that needs storing."""

import hashlib
import secrets
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal, get_args

from pydantic import Field
from sqlalchemy import bindparam, select

from rescind.errors import Invalid, NotFound
from rescind.filters import Filter
from rescind.ledger import outbox, resources
from rescind.ledger.schema import api_keys
from rescind.ledger.transaction import Topic, Transaction
from rescind.resources import Source, Tenant
from rescind.values import Name, Value, now

NONE = ""
"""The digest of a key that was taken away. Its row stays, so that followers hear of that."""
FROM_SECRET = "secret:"
LOCAL = "local"

Scope = Literal["chat", "search", "embeddings", "files", "ingest", "admin"]
ADMINISTRATORS_ONLY = ("ingest", "admin")
UNBOUND_ONLY = ("files", "admin")
"""These reach documents by their ids, past any Sources or filter."""

_CHANGED = select(api_keys).where(api_keys.c.epoch > bindparam("since"))


class Terms(Value):
    name: str | None = Field(None, max_length=200)
    scopes: list[Scope] | None = Field(None, min_length=1)
    """By default, all that a key of its kind can have."""
    sources: list[Name] | None = Field(None, min_length=1, max_length=1000)
    filter: Filter | None = None
    ending: str | None = None
    """The last characters of the key, by which its holder can find it in a list."""
    created_at: datetime | None = None
    expires_at: datetime | None = None


@dataclass(frozen=True)
class ApiKey:
    id: str
    digest: str
    tenant: str | None
    """None for an administrator."""
    terms: Terms = field(default_factory=Terms)

    @property
    def possible_scopes(self) -> list[Scope]:
        is_bound = self.terms.sources or self.terms.filter
        barred = (*(ADMINISTRATORS_ONLY if self.tenant else ()), *(UNBOUND_ONLY if is_bound else ()))
        return [scope for scope in get_args(Scope) if scope not in barred]

    @property
    def scopes(self) -> list[Scope]:
        return self.terms.scopes or self.possible_scopes

    @property
    def is_valid(self) -> bool:
        return self.digest != NONE and not (self.terms.expires_at and self.terms.expires_at <= now())


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def generate() -> str:
    return f"rsk-{secrets.token_urlsafe(32)}"


def create(
    tx: Transaction, tenant: str | None, id: str | None = None, terms: Terms | None = None
) -> tuple[ApiKey, str]:
    """With its secret, which is stored nowhere."""
    secret, terms = generate(), terms or Terms()
    terms = terms.model_copy(update={"ending": secret[-4:], "created_at": now()})
    key = ApiKey(id or f"key-{secrets.token_hex(6)}", digest(secret), tenant, terms)
    for kind, name in [*([(Tenant, tenant)] if tenant else []), *((Source, name) for name in terms.sources or ())]:
        if resources.find(tx, kind, name) is None:
            raise NotFound(f'There is no {kind.__name__} "{name}". Apply it first.')
    for scope in set(key.scopes) - set(key.possible_scopes):
        kind_of_key = "A tenant's key" if tenant and scope in ADMINISTRATORS_ONLY else "A key with Sources or a filter"
        raise Invalid(f'{kind_of_key} cannot have the scope "{scope}". Choose from {", ".join(key.possible_scopes)}.')
    put(tx, key)
    return key, secret


def rotate(tx: Transaction, id: str, overlap: timedelta) -> tuple[ApiKey, str]:
    """A new key on the same terms. The old one works for that much longer."""
    tx.lock()
    old = _own(tx, id)
    _end(tx, old, now() + overlap if overlap else old.terms.created_at or now())
    return create(tx, old.tenant, terms=old.terms)


def withdraw(tx: Transaction, id: str) -> None:
    tx.lock()
    _end(tx, key := _own(tx, id), key.terms.created_at or now())


def expire(tx: Transaction, id: str, moment: datetime) -> None:
    """Only ever sooner. A key that ends before it began is one that no clock can bring back."""
    for key in (key for key in changed(tx, 0) if key.id == id):
        terms = key.terms.model_copy(update={"expires_at": min(key.terms.expires_at or moment, moment)})
        is_over = key.terms.created_at is None or moment <= key.terms.created_at
        put(tx, replace(key, terms=terms, digest=NONE if is_over else key.digest))


def put(tx: Transaction, key: ApiKey) -> bool:
    """It takes the place of any key with its id. One that is already another's is not stored, and gives False."""
    tx.lock()
    others = select(api_keys.c.id).where(api_keys.c.digest == key.digest, api_keys.c.id != key.id)
    is_taken = bool(key.digest and tx(others).first())
    new = {"digest": NONE if is_taken else key.digest, "terms": key.terms.plain()}
    old = tx(select(api_keys.c.digest, api_keys.c.terms).where(api_keys.c.id == key.id)).first()
    if tuple(new.values()) != ((old.digest, old.terms or {}) if old else (NONE, {})):
        tx.put(api_keys, [{"id": key.id, "tenant": key.tenant, "epoch": tx.advance(Topic.FENCE), **new}])
    return not is_taken


def changed(tx: Transaction, since: int) -> list[ApiKey]:
    rows = tx(_CHANGED, {"since": since})
    return [ApiKey(row.id, row.digest, row.tenant, Terms.model_validate(row.terms or {})) for row in rows]


def listed(tx: Transaction) -> list[ApiKey]:
    return sorted((key for key in changed(tx, 0) if key.is_valid), key=lambda key: (key.tenant or "", key.id))


def _own(tx: Transaction, id: str) -> ApiKey:
    if id.startswith(FROM_SECRET):
        raise Invalid("That key comes from a Kubernetes Secret. Change or delete the Secret.")
    if id == LOCAL:
        raise Invalid("That is the key of local commands. It changes whenever the server starts.")
    for key in (key for key in listed(tx) if key.id == id):
        return key
    raise NotFound("There is no key with that id. `rescind key list` shows them.")


def _end(tx: Transaction, key: ApiKey, moment: datetime) -> None:
    """In the journal too, or a restored ledger would bring the key back."""
    expire(tx, key.id, moment)
    outbox.add(tx, "key-ended", {"id": key.id, "moment": moment.isoformat()})
