"""What a Model was trained on, and what follows from that: whether it may be served, and until when."""

from datetime import datetime, timedelta
from typing import Any

from rescind.fence import View
from rescind.ledger import parts
from rescind.ledger.tombstones import Stage
from rescind.provenance import BASE
from rescind.resources import LicenseTier, Model
from rescind.revocation.suppressing import is_lost
from rescind.values import now
from rescind_operator.reconcilers.context import Context, Unready

LIFE_OF_THE_UNKNOWN = timedelta(days=365)


def refusal(model: Model, context: Context) -> Unready | None:
    spec = model.spec
    for tombstone in context.view.marks(model.spec):
        held = f'Its weights hold content that Revocation "{tombstone.name}" covers.'
        if not tombstone.selector.serves_on:
            return Unready("Revoked", f"{held} Train again without it, and give the new weights as spec.base.")
        if (until := tombstone.schedule.retrain_by) and until <= now():
            return Unready("RetrainOverdue", f"{held} It was to be trained again by {until:%Y-%m-%d}.")
    if spec.retires and spec.retires <= now():
        return Unready("Retired", f"spec.retires has passed: {spec.retires:%Y-%m-%d}.")
    if unknown := [name for name in spec.exports if name not in context.exports]:
        return Unready("ExportMissing", f'There is no export "{unknown[0]}". `rescind get exports` lists them.')
    for name in spec.trained_on:
        if missing := context.missing(LicenseTier, name):
            return missing
        if "weights" not in context.view.require(LicenseTier, name).spec.allows:
            return Unready(
                "TierForbids", f'Tier "{name}" may not be in weights. Use a base that was not trained on it.'
            )
    return None


def dates(model: Model, view: View) -> dict[str, Any]:
    """For the status."""
    return {
        "provenance": "Declared" if _is_declared(model) else "Unknown",
        "retire_by": _retire_by(model),
        "retrain_by": min(filter(None, (one.schedule.retrain_by for one in view.marks(model.spec))), default=None),
        "suppression": _suppression(model, view),
    }


async def lost_layer(model: Model, context: Context) -> Unready | None:
    """Its engine refuses every request then."""
    base, platform = model.spec.base, context.platform
    for last in context.view.tombstones.layers(base)[-1:]:
        if last.weights not in await platform.vault.whole(parts.LAYERS) or await platform.ledger.run(is_lost, base):
            message = "A receipt relies on an unlearning layer that is gone. Restore a later backup, or train again."
            return Unready("LayerLost", message)
    return None


def warnings(model: Model, view: View) -> list[str]:
    said = []
    if marks := [one for one in view.marks(model.spec) if one.schedule.retrain_by]:
        first = min(marks, key=lambda one: one.schedule.retrain_by or now())
        said.append(
            f'Its weights hold content that Revocation "{first.name}" covers. '
            f"It stops on {first.schedule.retrain_by:%Y-%m-%d}, unless it has been trained again."
        )
    if _suppression(model, view) == "RetrainDue":
        said.append("Some of that could not be suppressed, so a retrain is due.")
    if (due := _retire_by(model)) and due <= now():
        said.append(f"Its provenance is unknown, and it was due to retire on {due:%Y-%m-%d}.")
    return said


def _suppression(model: Model, view: View) -> str | None:
    states = set()
    for tombstone in (one for one in view.marks(model.spec) if one.schedule.suppression):
        if standing := tombstone.standings.get(model.spec.base):
            states.add("RetrainDue" if not standing.is_whole else "Suppressed" if standing.layer else "")
        elif tombstone.stage == Stage.BLOCKED:
            states.add("Pending")
        elif BASE + model.spec.base not in tombstone.selector.weights:  # it came after the text had gone
            states.add("RetrainDue")
    return next((one for one in ("RetrainDue", "Pending", "Suppressed") if one in states), None)


def _is_declared(model: Model) -> bool:
    return bool(model.spec.exports or model.spec.trained_on)


def _retire_by(model: Model) -> datetime | None:
    released = model.status.released
    return model.spec.retires or (
        released.since + LIFE_OF_THE_UNKNOWN if released and not _is_declared(model) else None
    )
