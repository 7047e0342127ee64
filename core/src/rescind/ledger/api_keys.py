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

_CHANGED = select(api_keys).where(api_keys.c.epoch > bindparam("since"))


@dataclass(frozen=True)
class ApiKey:
    id: str
    digest: str
    tenant: str | None
    """None for an administrator."""


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def create(tx: Transaction, tenant: str | None, id: str | None = None) -> str:
    """A key with the id of an earlier one takes its place."""
    if tenant is not None and resources.find(tx, Tenant, tenant) is None:
        raise NotFound(f'There is no Tenant "{tenant}". Apply it first.')
    key = f"rsk-{secrets.token_urlsafe(32)}"
    epoch = tx.advance(Topic.FENCE)
    tx.put(api_keys, [{"id": id or secrets.token_hex(8), "digest": digest(key), "tenant": tenant, "epoch": epoch}])
    return key


def changed(tx: Transaction, since: int) -> list[ApiKey]:
    return [ApiKey(row.id, row.digest, row.tenant) for row in tx(_CHANGED, {"since": since})]
