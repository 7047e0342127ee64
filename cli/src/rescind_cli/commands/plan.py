from typing import Any

import click
from pydantic import ValidationError

from rescind import estimates
from rescind.errors import Invalid
from rescind.values import problems
from rescind_cli import output

NAMES = {"weights": "in weights", "adapter": "in an adapter", "context": "in context", "knn": "by kNN-LM"}
OPTIONS = [
    click.Option(
        [f"--{name.replace('_', '-')}"],
        type=field.annotation,
        default=field.default,
        show_default=f"{field.default:g}",
        help=field.description,
    )
    for name, field in estimates.Inputs.model_fields.items()
]


@click.command(params=OPTIONS)
@output.json_option
def plan(as_json: bool, **given: Any) -> None:
    """Estimate what it costs to store, serve and revoke content in each place. It needs no server."""
    try:
        found = estimates.plan(inputs := estimates.Inputs(**given))
    except ValidationError as error:
        raise Invalid(f"{problems(error)}.") from None
    rows = [
        [
            NAMES[name],
            _size(one.stored_bytes),
            *map(_money, (one.storing, one.serving, one.revoking)),
            f"{one.revoking_days:,.2f}",
            one.remedy,
        ]
        for name, one in found.places.items()
    ]
    lines = [
        output.table(["ESTIMATED", "STORED", "STORING/MONTH", "SERVING/MONTH", "REVOKING", "DAYS", "REMEDY"], rows),
        "",
        f"After {inputs.unlearnings:,} approximate unlearnings that each take {inputs.loss * 100:g}%, an estimated "
        f"{found.capability_left:.3%} of the capability is left.",
        f"To keep {inputs.floor * 100:g}%, each may take {found.bearable_loss * 100:.3g}%.",
        f"A corpus audit to within {inputs.margin * 100:g} points needs {found.audit_sample:,} documents.",
        "",
        found.note,
    ]
    output.show(found.plain(), as_json, "\n".join(lines))


def _size(count: float) -> str:
    unit, name = next((pair for pair in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB")) if count >= pair[0]), (1e3, "kB"))
    return f"{count / unit:,.3f} {name}" if count else "0"


def _money(amount: float) -> str:
    return f"${amount / 1e6:,.3f} million" if amount >= 1e6 else f"${amount:,.2f}"
