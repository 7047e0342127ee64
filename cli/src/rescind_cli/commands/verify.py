import hashlib
from collections.abc import Sequence
from pathlib import Path

import click
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from rescind.audits import prose, report
from rescind.errors import Invalid
from rescind.exports import manifest
from rescind.receipts import keys, verifying
from rescind_cli import output
from rescind_cli.files import read_small


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--key",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The issuer's public key, from `rescind receipt key`.",
)
@output.json_option
def verify(path: Path, key: Path, as_json: bool) -> None:
    """Check an export's folder against its signed manifest, or the signature of an Audit's report in JSON."""
    trusted = keys.from_pem(read_small(key))
    if path.is_dir() or path.name == manifest.MANIFEST:
        said = _export(path if path.is_dir() else path.parent, trusted)
        text = f'Export "{said.name}" is authentic and whole. `rescind get exports` says if any of it has been revoked.'
        return output.show({"verified": True, "export": said.name}, as_json, text)
    found = report.Report.model_validate(verifying.attested(read_small(path), trusted, report.TYPE, "report")[0])
    text = f'The report of Audit "{found.audit}" is authentic. {prose.headline(found)}'
    return output.show({"verified": True, "report": found.plain()}, as_json, text)


def _export(folder: Path, trusted: Sequence[Ed25519PublicKey]) -> manifest.Manifest:
    said, digests = verifying.attested((folder / manifest.MANIFEST).read_bytes(), trusted, manifest.TYPE, "manifest")
    for name, digest in digests.items():
        with (folder / name).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != digest:
                raise Invalid(f"{folder / name} was changed after the export.")
    for path in folder.glob("data/[!.]*"):
        if f"data/{path.name}" not in digests:
            raise Invalid(f"{path} is not part of the export, and a trainer would read it.")
    return manifest.Manifest.model_validate(said)
