import click

from rescind_cli.output import json_option


@click.command()
@json_option
def demo(as_json: bool) -> None:
    """Serve a real model, revoke a Source in the middle of an answer, and verify the receipt.

    It runs in a temporary folder, and downloads about 300 MB of models the first time.
    """
    from rescind_cli.demo.story import tell

    tell(as_json)
