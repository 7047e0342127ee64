"""From the documents of a manifest to typed resources."""

from importlib.resources import files
from typing import Any

import yaml
from pydantic import ValidationError

from rescind.errors import Invalid, NotFound
from rescind.resources.adapter import Adapter
from rescind.resources.audit import Audit
from rescind.resources.base import API_VERSION, Resource
from rescind.resources.content import PROTECTED_FROM_ALL, Datastore, LicenseTier, Source, Tenant
from rescind.resources.model import Model
from rescind.resources.revocation import Revocation, RevocationPolicy
from rescind.values import problems

KINDS: dict[str, type[Resource]] = {
    kind.__name__: kind
    for kind in (RevocationPolicy, LicenseTier, Tenant, Datastore, Source, Model, Adapter, Audit, Revocation)
}
SHORT_NAMES = {
    "policy": "revocationpolicy",
    "tier": "licensetier",
    "licencetier": "licensetier",
    "tnt": "tenant",
    "store": "datastore",
    "src": "source",
    "mdl": "model",
    "lora": "adapter",
    "adt": "audit",
    "rev": "revocation",
}


def kind_named(word: str) -> type[Resource]:
    """Take a kind as kubectl does: in any case, singular or plural."""
    singular = word.lower().removesuffix(".rescind.dev").replace("policies", "policy").removesuffix("s")
    for name, kind in KINDS.items():
        if name.lower() == SHORT_NAMES.get(singular, singular):
            return kind
    raise NotFound(f'There is no kind "{word[:64]}". The kinds are {", ".join(KINDS)}.')


def parse(document: Any) -> Resource:
    if not isinstance(document, dict):
        raise Invalid("A resource must be a mapping with apiVersion, kind, metadata and spec.")
    kind = str(document.get("kind", ""))[:64]
    if kind not in KINDS:
        raise Invalid(
            (f'There is no kind "{kind}".' if kind else "A resource has no kind.") + f" Use one of {', '.join(KINDS)}."
        )
    metadata = document.get("metadata")
    label = f'{kind} "{str(metadata.get("name", ""))[:64]}"' if isinstance(metadata, dict) else kind
    if document.get("apiVersion") != API_VERSION:
        raise Invalid(f"{label}: apiVersion must be {API_VERSION}.")
    declared = {field: value for field, value in document.items() if field != "status" and value is not None}
    try:
        resource = KINDS[kind].model_validate(declared)
    except ValidationError as error:
        raise Invalid(f"{label}: {problems(error)}.") from None
    if isinstance(resource, Source) and resource.spec.tenant and resource.spec.readers is not None:
        raise Invalid(f"{label}: a Source with a tenant is private to it. Remove spec.readers or spec.tenant.")
    if (
        isinstance(resource, Source)
        and resource.spec.protected
        and (resource.spec.tenant or resource.spec.readers is not None)
    ):
        raise Invalid(f"{label}: {PROTECTED_FROM_ALL}")
    return resource


def shipped() -> list[Resource]:
    return [parse(document) for document in yaml.safe_load_all((files(__package__) / "shipped.yaml").read_text())]
