"""Writes resources.md from the models: `python docs/resources.py`."""

import json
from pathlib import Path

from rescind.resources import KINDS, LicenseTier, shipped

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """\
# Resources

All have `apiVersion: rescind.dev/v1alpha1`. This page is generated from the models by `docs/resources.py`.
[The demo's manifest](../cli/src/rescind_cli/demo/resources.yaml) is a working set.

A deleted resource is no longer served, and nothing of it is destroyed: applying the same name again brings back its
documents and keys. So never give a former Tenant's name to another customer.
"""


def rows(schema, definitions, prefix):
    for name, field in schema.get("properties", {}).items():
        shape = next(option for option in field.get("anyOf", [field]) if option.get("type") != "null")
        inner = shape.get("items", shape)
        nested = definitions.get(inner.get("$ref", "").rpartition("/")[2], {})
        default = "" if field.get("default") in (None, []) or nested else f"`{json.dumps(field['default'])}`"
        choices = f"One of {', '.join(f'`{choice}`' for choice in inner['enum'])}." if "enum" in inner else ""
        meaning = " ".join([field.get("description") or nested.get("description", ""), choices]).strip()
        path = prefix + name + "[]" * (shape.get("type") == "array")
        if meaning or not nested:
            yield f"| `{path}` | {'required' if name in schema.get('required', ()) else default} | {meaning} |"
        yield from rows(nested, definitions, f"{path}.")


def page():
    lines = [INTRODUCTION]
    for name, kind in KINDS.items():
        schema = kind.model_fields["spec"].annotation.model_json_schema()
        fields = list(rows(schema, schema.get("$defs", {}), ""))
        lines += [
            f"## {name}\n\n{kind.__doc__}\n",
            *(["| spec | default | meaning |\n|---|---|---|", *fields, ""] if fields else []),
        ]
    lines.append("## Shipped tiers\n\n| tier | allows | licences |\n|---|---|---|")
    for tier in (one for one in shipped() if isinstance(one, LicenseTier)):
        lines.append(
            f"| `{tier.name}` | {', '.join(tier.spec.allows)} | {', '.join(tier.spec.licenses) or 'all others'} |"
        )
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
