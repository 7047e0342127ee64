"""API keys. Each is 256 random bits, so a plain hash is all that needs storing."""

import hashlib
import secrets
from dataclasses import dataclass

from sqlalchemy import bindparam, select

from rescind.errors import NotFound
from rescind.ledger import resources
from rescind.ledger.schema import api_keys
from rescind.ledger.transaction import Topic, Transaction
from rescind.resources import Tenant

NONE = ""
"""The digest of a key that was taken away. Its row stays, so that followers hear of that."""

_CHANGED = select(api_keys).where(api_keys.c.epoch > bindparam("since"))


@dataclass(frozen=True)
class ApiKey:
    id: str
    digest: str
    tenant: str | None
    """None for an administrator."""


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def generate() -> str:
    return f"rsk-{secrets.token_urlsafe(32)}"


def create(tx: Transaction, tenant: str | None, id: str | None = None) -> str:
    if tenant is not None and resources.find(tx, Tenant, tenant) is None:
        raise NotFound(f'There is no Tenant "{tenant}". Apply it first.')
    put(tx, ApiKey(id or secrets.token_hex(8), digest(key := generate()), tenant))
    return key


def put(tx: Transaction, key: ApiKey) -> bool:
    """It takes the place of any key with its id. One that is already another's is not stored, and gives False."""
    tx.lock()
    others = select(api_keys.c.id).where(api_keys.c.digest == key.digest, api_keys.c.id != key.id)
    is_taken = bool(key.digest and tx(others).first())
    stored = NONE if is_taken else key.digest
    if stored != (tx(select(api_keys.c.digest).where(api_keys.c.id == key.id)).scalar() or NONE):
        tx.put(api_keys, [{"id": key.id, "digest": stored, "tenant": key.tenant, "epoch": tx.advance(Topic.FENCE)}])
    return not is_taken


def changed(tx: Transaction, since: int) -> list[ApiKey]:
    return [ApiKey(row.id, row.digest, row.tenant) for row in tx(_CHANGED, {"since": since})]
