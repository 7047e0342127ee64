import time
from pathlib import Path

import click

from rescind.audits import prose
from rescind.audits.report import TYPE, Report
from rescind.errors import RescindError
from rescind.receipts import keys, verifying
from rescind.receipts.prose import plain_page
from rescind_cli import output, reviewing, waiting
from rescind_cli.client import Client

Written = click.Path(dir_okay=False, path_type=Path)


@click.group()
def audit() -> None:
    """Read an Audit's report and findings, and label its sample. `rescind apply` starts one."""


@audit.command()
@click.argument("name")
@click.option("--wait", is_flag=True, help="Until it has ended. The exit status is then 1 unless it passed.")
@output.json_option
def show(name: str, wait: bool, as_json: bool) -> None:
    """Say in plain sentences what an Audit's report holds."""
    said = _awaited(name) if wait else _fetch(name)[0]
    output.show(said.plain(), as_json, plain_page(f'Audit "{name}"', prose.headline(said), prose.sections(said)))
    if wait and said.outcome != "Passed":
        raise SystemExit(1)


@audit.command()
@click.argument("name")
@click.argument("file", type=Written)
@output.json_option
def export(name: str, file: Path, as_json: bool) -> None:
    """Write the signed report to FILE: one page with plots if that ends in .html, or else a DSSE envelope."""
    said, envelope, public_keys = _fetch(name)
    is_page = file.suffix.lower() in (".html", ".htm")
    file.write_text(prose.page(said, envelope, public_keys) if is_page else envelope, "utf-8")
    output.show({"file": str(file), "outcome": said.outcome}, as_json, f"Wrote {file}. {prose.headline(said)}")


@audit.command()
@click.argument("name")
@output.json_option
def findings(name: str, as_json: bool) -> None:
    """List the personal data that a divergence probe drew out. With -o json, the prompts and answers too."""
    found = Client.found().get("audits", name, "findings")
    rows = [
        [one["document"], "on" if one["guarded"] else "off", ", ".join(one["identifiers"])] for one in found["items"]
    ]
    output.show(found, as_json, output.table(["DOCUMENT", "GUARDS", "IDENTIFIERS"], rows))


@audit.command()
@click.argument("name")
@click.argument("file", type=Written)
@output.json_option
def sample(name: str, file: Path, as_json: bool) -> None:
    """Write the sampled documents that have no label yet to FILE, a new CSV file, for a reviewer."""
    count = reviewing.write_sample(Client.found(), name, file)
    text = f"Wrote {count:,} documents. Put yes or no under `flagged`, and run `rescind audit label {name} {file}`."
    output.show({"file": str(file), "documents": count}, as_json, text)


@audit.command()
@click.argument("name")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@output.json_option
def label(name: str, file: Path, as_json: bool) -> None:
    """Take a reviewer's labels from a CSV file. Blank ones can follow later."""
    found = Client.found().post("audits", name, "labels", labels=reviewing.read_labels(file))
    output.show(found, as_json, "{done:,} of {planned:,} documents have a label.".format(**found))


def _awaited(name: str) -> Report:
    """For a moment after its Model has changed, an Audit's status is still that of the last version."""
    while True:
        waiting.wait(Client.found(), "audit", name, "Ready")
        try:
            return _fetch(name)[0]
        except RescindError as error:
            if error.code != "no_report_yet":
                raise
        time.sleep(waiting.LOOK_SECONDS)


def _fetch(name: str) -> tuple[Report, str, str]:
    client = Client.found()
    envelope, public_keys = client.text("audits", name, "report"), "".join(client.get("log")["publicKeys"])
    said, _ = verifying.attested(envelope, keys.from_pem(public_keys), TYPE, "report")
    return Report.model_validate(said), envelope, public_keys
