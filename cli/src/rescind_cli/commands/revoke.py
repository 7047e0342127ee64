import re
import secrets
import sys
from datetime import UTC, datetime
from typing import Any

import click

from rescind_cli.client import Client
from rescind_cli.output import json_option, say, show
from rescind_cli.waiting import condition, holds, wait

NOTHING_ERASED = 3
"""The exit status when a Revocation matched nothing or was withdrawn."""
LONG_WAITS = ("Grace", "Held", "SharingRebuild")


@click.command()
@click.option("--source", help="All that a Source holds. Its name is retired.")
@click.option("--document", "--documents", "documents", multiple=True, help="A document's id. Can be repeated.")
@click.option("--subject", "subjects", multiple=True, help="One of a person's ids. Can be repeated.")
@click.option("--subject-digest", "digests", multiple=True, help="The same, from `rescind digest`.")
@click.option("--tenant", help="All that a Tenant owns. With a subject: only that Tenant's documents about them.")
@click.option("--adapter", help="An Adapter's weights, and none of its documents. Its name is retired.")
@click.option("--license", help="Every Source that cannot do without this licence.")
@click.option("--tier", help="Every Source in a LicenseTier.")
@click.option("--except", "kept", type=(str, str), multiple=True, metavar="DOCUMENT REASON", help="Keep this document.")
@click.option("--name", help="The Revocation's name. By default, a new one.")
@click.option("--reason", help="Why. The receipt repeats it.")
@click.option("--received", help="When the request arrived, such as 2027-03-31. The deadline runs from then.")
@click.option("--policy", help="A RevocationPolicy, in place of the tier's.")
@click.option("--immediate", is_flag=True, help="Erase without the grace. This cannot be undone.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option(
    "--wait", "patient", is_flag=True, help="Return at the receipt, or at Blocked if a grace or hold follows."
)
@json_option
def revoke(name: str | None, dry_run: bool, yes: bool, patient: bool, as_json: bool, **given: Any) -> None:
    """Show what would go, ask, and create a Revocation. Exits with 3 if nothing matched."""
    target = _target(given)
    spec = {"reason": given["reason"], "receivedAt": given["received"], "policy": given["policy"]}
    manifest = revocation(name or _new_name(target), target, immediate=given["immediate"], **spec)
    client, name = Client.found(), manifest["metadata"]["name"]
    if dry_run or not (yes and as_json):
        preview = client.post("revocations", "preview", items=[manifest])
        if dry_run:
            show(preview, as_json, previewed(preview, given["immediate"]))
            sys.exit(0 if preview["matched"] else NOTHING_ERASED)
        say(previewed(preview, given["immediate"]), aside=as_json)
    if not yes and not _confirmed("Revoke it?" if preview["matched"] else "Record that, with a signed statement?"):
        raise click.ClickException("Nothing was revoked. To revoke without being asked, pass --yes.")

    client.post("resources", items=[manifest])
    result = wait(client, "revocation", name, "Blocked")
    if patient:
        result = wait(client, "revocation", name, "Ready", lambda r: condition(r, "Erased").get("reason") in LONG_WAITS)
    show(result, as_json, _outcome(result))
    sys.exit(NOTHING_ERASED if holds(result, "Stalled") else 0)


def revocation(name: str, target: dict[str, Any], **spec: Any) -> dict[str, Any]:
    given = {field: value for field, value in spec.items() if value}
    return {
        "apiVersion": "rescind.dev/v1alpha1",
        "kind": "Revocation",
        "metadata": {"name": name},
        "spec": {"target": target, **given},
    }


def previewed(preview: dict[str, Any], immediate: bool) -> str:
    if not preview["matched"]:
        return "Nothing matches this target."
    counts = {"document": preview["documents"], **preview["artifacts"]}
    sources = ", ".join(preview["sources"][:10]) + (", …" if len(preview["sources"]) > 10 else "")
    lines = [f"This would go (Sources: {sources or 'none'}):"]
    lines += [f"  {count:>9,}  {kind}{'' if count == 1 else 's'}" for kind, count in counts.items()]
    notes = {
        "Exports that have it": "exports",
        "Models that would stop": "modelsStopped",
        "Models that would serve on, guarded": "modelsMarked",
        "Adapters that would be trained again": "adaptersRetrained",
        "Adapters that would be retired": "adaptersRetired",
        "Ids that match nothing": "unmatched",
        "Legal holds": "holds",
    }
    lines += [f"{label}: {', '.join(preview[field])}" for label, field in notes.items() if preview[field]]
    when = (
        "at once, for good" if immediate else f"from {datetime.fromisoformat(preview['eraseAfter']):%Y-%m-%d %H:%M} UTC"
    )
    return "\n".join(
        [*lines, f"It is blocked at once, and erased {'when the holds end' if preview['holds'] else when}."]
    )


def _target(given: dict[str, Any]) -> dict[str, Any]:
    target = {
        **{kind: given[kind] for kind in ("source", "tenant", "adapter", "license", "tier")},
        "documents": [document for listed in given["documents"] for document in re.findall(r"[^,\s]+", listed)],
        "subject": list(given["subjects"]),
        "subjectDigest": list(given["digests"]),
        "except": [{"document": document, "reason": reason} for document, reason in given["kept"]],
    }
    # An empty value is passed on to be refused: left out, `--subject "" --tenant x` would revoke a whole tenant.
    if not (target := {kind: value for kind, value in target.items() if value not in (None, [])}):
        raise click.UsageError(
            "Say what to revoke: --source, --document, --subject, --tenant, --adapter, --license or --tier."
        )
    return target


def _new_name(target: dict[str, Any]) -> str:
    """Never an earlier Revocation's, which may have been withdrawn or have matched nothing."""
    is_personal = "subject" in target or "subjectDigest" in target
    about = "subject" if is_personal else "documents" if "documents" in target else str(next(iter(target.values())))
    stem = re.sub(r"[^a-z0-9]+", "-", about.lower())[:40].strip("-") or "revocation"
    return f"{stem}-{datetime.now(UTC):%Y%m%d}-{secrets.token_hex(3)}"


def _confirmed(question: str) -> bool:
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        say(aside=True)
        return False


def _outcome(result: dict[str, Any]) -> str:
    label, ready = f"revocation/{result['metadata']['name']}", condition(result, "Ready")
    if holds(result, "Stalled"):
        return f"{label} {ready['reason']}. {ready['message']}"
    if holds(result, "Ready"):
        return f"{label} is blocked, erased and verified. {ready['message']}"
    return f"{label} is blocked, and not erased yet. {condition(result, 'Erased').get('message', '')}".strip()
