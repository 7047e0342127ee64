"""Who is asking, and what their key lets them reach."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rescind.errors import Forbidden, Invalid, NotFound, Unauthenticated
from rescind.fence import View
from rescind.filters import Filter
from rescind.ledger import api_keys
from rescind.ledger.api_keys import ApiKey, Scope
from rescind.provenance import Provenance
from rescind.resources import Tenant

TENANT_HEADER = "Rescind-Tenant"


@dataclass(frozen=True)
class Caller:
    key: ApiKey
    acts_for: str | None
    """The key's own tenant, or the one that an administrator named."""

    @classmethod
    def of(cls, headers: Mapping[str, str], view: View, scope: Scope | None) -> Caller:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        key = view.key(api_keys.digest(secret.strip())) if scheme.lower() == "bearer" else None
        if key is None:
            raise Unauthenticated("The API key is missing, unknown or ended. `rescind key create TENANT` makes one.")
        if scope in api_keys.ADMINISTRATORS_ONLY and key.tenant is not None:
            raise Forbidden("This needs an administrator's key. `rescind key create --admin` makes one.")
        if scope and scope not in key.scopes:
            raise Forbidden(f'This needs a key with the scope "{scope}". This one has: {", ".join(key.scopes)}.')
        named = None if scope in api_keys.ADMINISTRATORS_ONLY else headers.get(TENANT_HEADER)
        if key.tenant is not None and named not in (None, key.tenant):
            raise Forbidden(f'This key belongs to Tenant "{key.tenant}", and can act for no other.')
        tenant = key.tenant or (view.require(Tenant, named).name if named is not None else None)
        if tenant and (view.find(Tenant, tenant) is None or view.blocking(Provenance(tenant=tenant))):
            raise Forbidden(f'Tenant "{tenant}" has been deleted or revoked, and is not served.')
        return cls(key, tenant)

    @property
    def tenant(self) -> str:
        if self.acts_for is None:
            raise Invalid(f"An administrator's key acts for a Tenant: pass --tenant, or the header {TENANT_HEADER}.")
        return self.acts_for

    def reaches(self, source: str) -> bool:
        return self.key.terms.sources is None or source in self.key.terms.sources

    def filters(self, asked: Filter | None) -> list[Filter]:
        return [one for one in (self.key.terms.filter, asked) if one]

    def sources(
        self, view: View, datastores: Sequence[str], named: Sequence[str] | None = None
    ) -> dict[str, list[int]]:
        """Named Sources are searched wherever they are. One that is out of reach is like one that does not exist."""
        if named is None and self.key.terms.sources is None:
            return {datastore: [*view.readable(self.tenant, datastore).values()] for datastore in datastores}
        wanted = {source_name(name): name for name in named or ()}
        found: dict[str, list[int]] = {}
        for datastore in datastores if named is None else view.collections:
            for name, id in view.readable(self.tenant, datastore).items():
                if self.reaches(name) and (named is None or wanted.pop(name, "") != ""):
                    found.setdefault(datastore, []).append(id)
        for name in wanted.values():
            raise NotFound(f'There is no Source or vector store "{name[:64]}".')
        return found


def source_name(id: str) -> str:
    """A vector store's id has an underscore where its Source's name cannot."""
    return id.replace("_", "-")
