import sys
from pathlib import Path

import click

from rescind.findings import Probe
from rescind.receipts import keys, prose, verifying
from rescind.receipts.statement import Receipt
from rescind_cli import output
from rescind_cli.client import Client
from rescind_cli.files import read_small
from rescind_cli.output import json_option

File = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def receipt() -> None:
    """Show, export and verify receipts."""


@receipt.command()
@click.argument("name")
@json_option
def show(name: str, as_json: bool) -> None:
    """Say in plain sentences what a Revocation's receipt holds."""
    said, _, _ = _fetch(name)
    output.show(said.plain(), as_json, in_words(said))


@receipt.command()
@click.argument("name")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--html", is_flag=True, help="One self-contained page. The default if FILE ends in .html.")
@json_option
def export(name: str, file: Path, html: bool, as_json: bool) -> None:
    """Write the signed receipt, a DSSE envelope in JSON, to FILE."""
    said, envelope, public_keys = _fetch(name)
    is_page = html or file.suffix.lower() in (".html", ".htm")
    file.write_text(prose.page(said, envelope, public_keys) if is_page else envelope, "utf-8")
    output.show({"file": str(file), "outcome": said.outcome}, as_json, f"Wrote {file}. {prose.headline(said)}")


@receipt.command()
@json_option
def key(as_json: bool) -> None:
    """Print the public key that verifies receipts, and after it any that signed earlier ones."""
    public_keys = Client.found().get("log")["publicKeys"]
    output.show({"publicKeys": public_keys}, as_json, "".join(public_keys).rstrip())


@receipt.command()
@click.argument("file", type=File)
@click.option("--key", "key_file", required=True, type=File, help="The issuer's public key, in PEM.")
@click.option("--live", is_flag=True, help="Also probe the server again, and check that its log has only grown.")
@json_option
def verify(file: Path, key_file: Path, live: bool, as_json: bool) -> None:
    """Check a receipt's signature and its place in the log. Without --live this needs no server."""
    trusted = keys.from_pem(read_small(key_file))
    verified = verifying.verify(read_small(file), trusted)
    said, probes = verified.receipt, []
    lines = [f'The receipt for "{said.revocation}" is authentic. {prose.headline(said)}']
    if live:
        client = Client.found()
        log = client.get("log", since=verified.checkpoint.size)
        signers = [*trusted, *keys.from_pem("".join(log["publicKeys"]))]  # the key may have been rotated since
        later = verifying.verify_growth(verified.checkpoint, log["checkpoint"], log["consistency"], signers)
        lines.append(f"The server's log has {later.size:,} entries now, and still holds this one.")
        if said.outcome == "Erased":
            probes = [Probe.model_validate(one) for one in client.post("receipts", said.revocation, "probes")["probes"]]
            lines += map(prose.checked, probes)
    is_gone = not any(probe.failed for probe in probes)
    lines += [] if is_gone else ["The erasure cannot be confirmed now."]
    result = {
        "verified": is_gone,
        "outcome": said.outcome,
        "receipt": said.plain(),
        "probes": [p.plain() for p in probes],
    }
    output.show(result, as_json, "\n".join(lines))
    sys.exit(0 if is_gone else 1)


def in_words(said: Receipt) -> str:
    return prose.plain_page(f'Receipt for "{said.revocation}"', prose.headline(said), prose.sections(said))


def _fetch(name: str) -> tuple[Receipt, str, str]:
    client = Client.found()
    envelope, public_keys = client.envelope(name), "".join(client.get("log")["publicKeys"])
    return verifying.verify(envelope, keys.from_pem(public_keys)).receipt, envelope, public_keys
