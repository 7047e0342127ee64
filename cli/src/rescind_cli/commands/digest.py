import click

from rescind_cli.client import Client
from rescind_cli.output import json_option, show


@click.command()
@click.argument("subjects", nargs=-1, required=True)
@json_option
def digest(subjects: tuple[str, ...], as_json: bool) -> None:
    """Print each subject id's keyed digest, for a Revocation's `subjectDigest`. It fits this installation only."""
    digests = Client.found().post("digests", subjects=subjects)["digests"]
    show(digests, as_json, "\n".join(digests))
