from collections.abc import Callable
from typing import Any

import click

from rescind.errors import NotFound
from rescind_cli.client import Client
from rescind_cli.output import json_option, say, show, table
from rescind_cli.waiting import condition, holds

Column = Callable[[dict[str, Any]], object]

COLUMNS: dict[str, dict[str, Column]] = {
    "LicenseTier": {"ALLOWS": lambda r: ",".join(r["spec"]["allows"]), "POLICY": lambda r: r["spec"]["policy"]},
    "RevocationPolicy": {"DEADLINE": lambda r: r["spec"]["deadline"], "GRACE": lambda r: r["spec"]["grace"]},
    "Datastore": {"READERS": lambda r: ",".join(r["spec"]["readers"])},
    "Source": {
        "LICENSE": lambda r: r["spec"]["license"],
        "TIER": lambda r: r["status"].get("tier"),
        "DOCUMENTS": lambda r: r["status"].get("documents"),
        "CHUNKS": lambda r: r["status"].get("chunks"),
    },
    "Model": {"BASE": lambda r: r["spec"]["base"]},
    "Adapter": {
        "TENANT": lambda r: r["spec"]["tenant"],
        "MODEL": lambda r: r["spec"]["model"],
        "PROGRESS": lambda r: f"{r['status']['progress']}%" if "progress" in r["status"] else None,
        "LOSS": lambda r: r["status"].get("loss"),
    },
    "Audit": {
        "DONE": lambda r: "{done}/{planned}".format(**r["status"]) if "done" in r["status"] else None,
        "OUTCOME": lambda r: r["status"].get("outcome"),
    },
    "Revocation": {
        "BLOCKED": lambda r: holds(r, "Blocked"),
        "ERASED": lambda r: holds(r, "Erased"),
        "VERIFIED": lambda r: holds(r, "Verified"),
        "OVERDUE": lambda r: holds(r, "Overdue"),
    },
}


@click.command()
@click.argument("kind")
@click.argument("name", required=False)
@click.option("--source", help="With `documents`: only this Source's.")
@json_option
def get(kind: str, name: str | None, source: str | None, as_json: bool) -> None:
    """Show the resources of a KIND, or one by NAME. KIND can also be `documents` or `exports`."""
    client = Client.found()
    if kind.lower().removesuffix("s") == "document":
        return _documents(client, name, source, as_json)
    if kind.lower().removesuffix("s") == "export":
        return _exports(client, name, as_json)
    found = client.get("resources", kind, *filter(None, [name]))
    resources = [found] if name else found["items"]
    if not resources and not as_json:
        return say(f"No {kind} found.", aside=True)
    columns = COLUMNS.get(resources[0]["kind"], {}) if resources else {}
    rows = [
        [r["metadata"]["name"], *(column(r) for column in columns.values()), holds(r, "Ready"), _state(r)]
        for r in resources
    ]
    show(found, as_json, table(["NAME", *columns, "READY", "STATUS"], rows))


def _state(resource: dict[str, Any]) -> str:
    ready = condition(resource, "Ready")
    reason = "" if holds(resource, "Ready") else ready.get("reason", "Pending")
    return ": ".join(filter(None, [reason, ready.get("message")]))


def _exports(client: Client, name: str | None, as_json: bool) -> None:
    found = [one for one in client.get("exports")["items"] if name in (None, one["name"])]
    if name and not found:
        raise NotFound(f'There is no export "{name}". `rescind get exports` lists them.')
    rows = [
        [e["name"], e["finished"][:10], e["documents"], ",".join(e["tiers"]), ",".join(e["revocations"])] for e in found
    ]
    show({"items": found}, as_json, table(["NAME", "FINISHED", "DOCUMENTS", "TIERS", "REVOCATIONS"], rows))


def _documents(client: Client, name: str | None, source: str | None, as_json: bool) -> None:
    documents, after = [], 0
    while after is not None:
        page = client.get("documents", source=source, after=after)
        documents += [document for document in page["documents"] if name in (None, document["document"])]
        after = page.get("next")
    if name and not documents:
        raise NotFound(f'No document "{name}" is being served. `rescind get documents` lists them.')
    documents.sort(key=lambda document: (document["source"], document["filename"]))
    rows = [
        [d["document"], d["source"], d["filename"], d["chunks"], d["tier"], ",".join(d["subjects"])] for d in documents
    ]
    show({"items": documents}, as_json, table(["DOCUMENT", "SOURCE", "FILENAME", "CHUNKS", "TIER", "SUBJECTS"], rows))
