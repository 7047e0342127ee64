"""Secrets. The operator makes each missing one once, with no owner, so that no uninstall or prune takes it away."""

import base64
import os
import secrets
from collections.abc import Callable

from rescind import files, sealing
from rescind.errors import Invalid
from rescind.ledger import Ledger, api_keys
from rescind.ledger.api_keys import ApiKey
from rescind.ledger.database import is_new
from rescind.resources import Tenant
from rescind.settings import Settings
from rescind_operator.cluster.api import SECRET, Kubernetes
from rescind_operator.cluster.installation import LABELS, Installation, SecretKey

API_KEY = "api-key"
TENANTS = "rescind-tenant-"
SHORTEST_KEY = 32
"""Only a plain hash of a key is stored, which protects no short one."""


def secret_name(tenant: Tenant) -> str:
    return tenant.spec.key_secret or TENANTS + tenant.name


def of_tenant(tenant: Tenant) -> SecretKey:
    return SecretKey(name=secret_name(tenant), key=API_KEY, create=tenant.spec.key_secret is None)


async def load_environment(kubernetes: Kubernetes, installation: Installation) -> None:
    for variable, secret in installation.environment.items():
        os.environ[variable] = await _read(kubernetes, secret, lambda: secrets.token_hex(24))


async def load_master_key(kubernetes: Kubernetes, secret: SecretKey, ledger: Ledger, settings: Settings) -> None:
    """The Secret is there before the ledger is, and a ledger that is there never gets another."""
    if secret.create and not await ledger.run(is_new):
        secret = secret.model_copy(update={"create": False})
    try:
        value = await _read(kubernetes, secret, lambda: f"{sealing.new_key().hex()}\n")
    except Invalid as error:
        raise Invalid(f"{error} It holds the master key, without which an existing ledger cannot be read.") from None
    files.write_durably(settings.master_key_file, value.encode())


async def load_api_key(kubernetes: Kubernetes, secret: SecretKey | None, tenant: str | None, ledger: Ledger) -> None:
    """Make the ledger's key that of the Secret. With no usable Secret, the earlier key stops working."""
    id = api_keys.FROM_SECRET + (tenant or "")
    try:
        value = (await _read(kubernetes, secret, api_keys.generate)).strip() if secret else None
        if (
            secret
            and value is not None
            and not (len(value) >= SHORTEST_KEY and value.isascii() and value.isprintable())
        ):
            raise Invalid(
                f'Secret "{secret.name}": an API key is one line of at least {SHORTEST_KEY} ASCII characters.'
            )
    except Invalid:
        await ledger.run(api_keys.put, ApiKey(id, api_keys.NONE, tenant))
        raise
    if not await ledger.run(api_keys.put, ApiKey(id, api_keys.digest(value) if value else api_keys.NONE, tenant)):
        raise Invalid(f'Secret "{secret and secret.name}" holds a key that someone else has. Give each their own.')


async def _read(kubernetes: Kubernetes, secret: SecretKey, generate: Callable[[], str]) -> str:
    while (found := await kubernetes.get(SECRET, secret.name)) is None:
        if not secret.create:
            raise Invalid(f'There is no Secret "{secret.name}". Create it, or put it back, with "{secret.key}".')
        body = {"metadata": {"name": secret.name, "labels": LABELS}, "stringData": {secret.key: generate()}}
        await kubernetes.create(SECRET, body)
    if not (value := found.get("data", {}).get(secret.key)):
        raise Invalid(f'Secret "{secret.name}" has no "{secret.key}". Add it.')
    return base64.b64decode(value).decode(errors="replace")
