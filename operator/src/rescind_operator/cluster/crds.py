"""The CustomResourceDefinitions, from the models: `python -m rescind_operator.cluster.crds`, in a clone."""

from pathlib import Path
from typing import Any

import yaml
from pydantic.alias_generators import to_camel

from rescind.resources import API_VERSION, KINDS, Resource, Target, conditions
from rescind.resources.audit import ONE_POPULATION, ONE_PROBE, ONE_SUBJECT
from rescind.resources.content import PROTECTED_FROM_ALL
from rescind.resources.manifests import SHORT_NAMES
from rescind.resources.revocation import ONE_TARGET
from rescind_operator.cluster.api import OURS, Object

GROUP, VERSION = API_VERSION.split("/")
HEADER = f"# Generated from the models by `python -m {__spec__.name}`.\n"
KEPT = {"helm.sh/resource-policy": "keep", "argocd.argoproj.io/sync-options": "Prune=false,Delete=false"}
"""Deleting a definition would delete every resource of its kind, in every namespace."""

COPIED = ("type", "description", "enum", "pattern", "format", "required")
BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")


def _rule(rule: str, message: str) -> Object:
    return {"rule": rule, "message": message}


def _fixed(field: str) -> Object:
    """On the object around it: a rule on an optional field is not run when that is added or removed."""
    rule = f"has(self.{field}) == has(oldSelf.{field}) && (!has(self.{field}) || self.{field} == oldSelf.{field})"
    return _rule(rule, f"{field} cannot change. Use another name.")


def _count(*fields: str) -> str:
    return " + ".join(f"(has(dyn(self).{field}) ? 1 : 0)" for field in fields)


TARGET_FIELDS = [str(field.alias) for field in Target.model_fields.values()]
PERSONAL = f"({_count('subject', 'subjectDigest')} > 0)"
RULES = {
    "Target": [
        _rule(
            f"size(dyn(self)) == {_count(*TARGET_FIELDS)}",
            f"a field is misspelled or has no value. The fields are {', '.join(TARGET_FIELDS)}.",
        ),
        _rule(
            f"{_count('source', 'documents', 'adapter', 'license', 'tier')} + "
            f"({PERSONAL} || has(self.tenant) ? 1 : 0) == 1",
            f"{ONE_TARGET}.",
        ),
        _rule(f"!has(self.except) || {PERSONAL}", "only a subject's documents can be excepted."),
    ],
    "RevocationSpec": [
        _rule("self.target == oldSelf.target", "target cannot change. Create a Revocation with another name."),
        _fixed("receivedAt"),
        _fixed("policy"),
        _fixed("allowAgain"),
        _rule("self.withdrawn || !oldSelf.withdrawn", "a withdrawal is for good. Create another Revocation."),
        _rule("self.immediate || !oldSelf.immediate", "immediate cannot be taken back. Try withdrawn: true."),
        _rule("size(self.extensions) >= size(oldSelf.extensions)", "an extension cannot be removed."),
    ],
    "SourceSpec": [
        *(_fixed(to_camel(field)) for field in KINDS["Source"].immutable),
        _rule("!(has(self.tenant) && has(self.readers))", "a Source with a tenant is private to it. Remove readers."),
        _rule("!(self.protected && (has(self.tenant) || has(self.readers)))", PROTECTED_FROM_ALL),
    ],
    "AdapterSpec": [
        *map(_fixed, KINDS["Adapter"].immutable),
        _rule("!(has(self.training) && has(self.__import__))", "give training or import, not both."),
    ],
    "AuditSpec": [
        _rule(f"{_count('divergence', 'verbatim', 'corpus')} == 1", f"{ONE_PROBE}."),
        _rule(f"{_count('model', 'adapter', 'endpoint', 'corpus')} == 1", f"{ONE_SUBJECT}."),
    ],
    "Corpus": [_rule("has(self.sources) != has(self.export)", f"{ONE_POPULATION}.")],
    "ModelSpec": [
        _rule(
            "!has(self.autoscaling) || self.autoscaling.maxReplicas >= self.replicas",
            "autoscaling.maxReplicas cannot be less than replicas.",
        )
    ],
}


def _column(name: str, path: str, type: str = "string", wide: bool = False) -> Object:
    return {"name": name, "type": type, "jsonPath": path, **({"priority": 1} if wide else {})}


def _condition(type: str, field: str = "status", wide: bool = False) -> Object:
    name = type if field == "status" else field.title()
    return _column(name, f'.status.conditions[?(@.type=="{type}")].{field}', wide=wide)


COLUMNS = {
    "RevocationPolicy": [_column("Deadline", ".spec.deadline"), _column("Grace", ".spec.grace")],
    "LicenseTier": [_column("Allows", ".spec.allows"), _column("Policy", ".spec.policy")],
    "Datastore": [_column("Embedding", ".spec.embedding.model", wide=True)],
    "Source": [
        _column("License", ".spec.license"),
        _column("Tier", ".status.tier"),
        _column("Documents", ".status.documents", "integer"),
        _column("Datastore", ".spec.datastore", wide=True),
        _column("Expires", ".spec.expires", wide=True),
    ],
    "Model": [_column("Base", ".spec.base"), _column("Replicas", ".spec.replicas", "integer", wide=True)],
    "Adapter": [
        _column("Tenant", ".spec.tenant"),
        _column("Model", ".spec.model"),
        _column("Progress", ".status.progress", "integer"),
        _column("Loss", ".status.loss", "number"),
        _column("Digest", ".status.digest", wide=True),
    ],
    "Audit": [
        _column("Done", ".status.done", "integer"),
        _column("Planned", ".status.planned", "integer"),
        _column("Outcome", ".status.outcome"),
    ],
    # No column shows the target, which can name a person.
    "Revocation": [
        _condition(conditions.BLOCKED),
        _condition(conditions.ERASED),
        _condition(conditions.OVERDUE, wide=True),
        _column("Deadline", ".status.deadline", wide=True),
    ],
}


def structural(schema: Object, definitions: Object) -> Object:
    """From pydantic's JSON Schema to the part of OpenAPI that Kubernetes takes: no references, and no unions."""
    (shape,) = (option for option in schema.get("anyOf", [{}]) if option.get("type") != "null")
    shape = {**shape, **schema}
    model = shape.get("$ref", "").rpartition("/")[2]
    shape = {**definitions.get(model, {}), **shape}
    result = {key: shape[key] for key in (*COPIED, *BOUNDS) if key in shape}
    if "exclusiveMinimum" in shape:
        result |= {"minimum": shape["exclusiveMinimum"], "exclusiveMinimum": True}
    if "exclusiveMaximum" in shape:
        result |= {"maximum": shape["exclusiveMaximum"], "exclusiveMaximum": True}
    if shape.get("default") is not None:
        result["default"] = {} if model else shape["default"]
    if "items" in shape:
        result["items"] = structural(shape["items"], definitions)
    if properties := shape.get("properties"):
        result["properties"] = {name: structural(field, definitions) for name, field in properties.items()}
    if model in RULES:
        result["x-kubernetes-validations"] = RULES[model]
    if model == Target.__name__:
        _drop_nothing(result)
    return result


def _drop_nothing(target: Object) -> None:
    """Kubernetes drops unknown and blank fields. Without its `subject`, a target would take the whole `tenant`."""
    target["x-kubernetes-preserve-unknown-fields"] = True
    for name, field in target["properties"].items():
        if name.startswith("subject"):  # one or a list, which no structural schema can say
            field = {"description": field["description"], "x-kubernetes-preserve-unknown-fields": True}
        target["properties"][name] = {**field, "nullable": True}


def definition(kind: type[Resource]) -> Object:
    name, whole = kind.__name__, kind.model_json_schema()
    spec, status = (structural(whole["properties"][part], whole["$defs"]) for part in ("spec", "status"))
    listed = status["properties"]["conditions"]
    listed |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    listed["items"]["properties"]["observedGeneration"] = {"type": "integer"}
    status["default"] = {"observedGeneration": -1}  # so that Flux does not take a new object for a healthy one
    schema = {
        "type": "object",
        "description": kind.__doc__,
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object", "properties": {"name": {"type": "string", "maxLength": 63}}},
            "spec": {"description": "What you declare.", **spec},
            "status": {"description": "What the operator has found.", **status},
        },
    }
    columns = [
        *COLUMNS.get(name, ()),
        _condition(conditions.READY),
        _condition(conditions.READY, "reason"),
        _condition(conditions.READY, "message", wide=True),
        _column("Age", ".metadata.creationTimestamp", "date"),
    ]
    names = {
        "kind": name,
        "singular": name.lower(),
        "plural": OURS[name].plural,
        "shortNames": [short for short, long in SHORT_NAMES.items() if long == name.lower()],
        "categories": ["rescind"],
    }
    served = {"name": VERSION, "served": True, "storage": True, "subresources": {"status": {}}}
    version = {**served, "additionalPrinterColumns": columns, "schema": {"openAPIV3Schema": schema}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{OURS[name].plural}.{GROUP}", "annotations": KEPT},
        "spec": {"group": GROUP, "scope": "Namespaced", "names": names, "versions": [version]},
    }


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def files() -> dict[Path, str]:
    """The chart has its own copy, as Helm reads nothing outside a chart."""
    texts = {
        name: yaml.dump(definition(kind), None, _Dumper, sort_keys=False, width=116) for name, kind in KINDS.items()
    }
    each = {Path("crds", f"{OURS[name].plural}.{GROUP}.yaml"): HEADER + text for name, text in texts.items()}
    return {**each, Path("charts/rescind/files/crds.yaml"): HEADER + "---\n".join(texts.values())}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
