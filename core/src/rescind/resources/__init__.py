"""The custom resources. These models are their only definition."""

from rescind.resources.adapter import Adapter
from rescind.resources.audit import Audit
from rescind.resources.base import API_VERSION, Condition, Metadata, Resource, Status
from rescind.resources.content import Datastore, LicenseTier, Source, Tenant
from rescind.resources.manifests import KINDS, kind_named, parse, shipped
from rescind.resources.model import Model
from rescind.resources.revocation import Revocation, RevocationPolicy, Target

__all__ = [
    "API_VERSION",
    "KINDS",
    "Adapter",
    "Audit",
    "Condition",
    "Datastore",
    "LicenseTier",
    "Metadata",
    "Model",
    "Resource",
    "Revocation",
    "RevocationPolicy",
    "Source",
    "Status",
    "Target",
    "Tenant",
    "kind_named",
    "parse",
    "shipped",
]
