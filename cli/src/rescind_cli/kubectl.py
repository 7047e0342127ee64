"""`kubectl rescind`: the same commands, with the server and its key found through kubectl."""

import base64
import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from rescind.errors import Unavailable
from rescind_cli.main import Commands
from rescind_cli.main import main as rescind

NAME = "rescind"


@click.group(cls=Commands, context_settings=rescind.context_settings)
@click.option("-n", "--namespace", help="The installation's. By default, that of the kubeconfig's context.")
@click.option("--context", help="A context of the kubeconfig.")
@click.option("--kubeconfig", type=click.Path(exists=True, dir_okay=False))
@click.version_option(package_name="rescind")
@click.pass_context
def main(running: click.Context, /, **given: str | None) -> None:
    """Call the Rescind of a namespace through a forwarded port, with the administrator's key from its Secret.

    RESCIND_URL and RESCIND_API_KEY take their place where they are set. The options come before the command.
    """
    kubectl = ["kubectl", *(f"--{option}={value}" for option, value in given.items() if value)]
    forwarding = running.with_resource(ExitStack())

    def locate() -> tuple[str, str]:
        key = os.environ.get("RESCIND_API_KEY") or _admin_key(kubectl)
        return os.environ.get("RESCIND_URL") or forwarding.enter_context(_forwarded(kubectl)), key

    running.obj = locate  # not called yet, as some commands need no server


def _admin_key(kubectl: list[str]) -> str:
    import yaml

    secret = yaml.safe_load(_data(kubectl, "configmap", NAME)["installation.yaml"])["adminKey"]
    return base64.b64decode(_data(kubectl, "secret", secret["name"]).get(secret["key"], "")).decode(errors="replace")


def _data(kubectl: list[str], kind: str, name: str) -> Any:
    done = subprocess.run([*kubectl, "get", kind, name, "--output=json"], capture_output=True, text=True)
    if done.returncode:
        raise Unavailable(f"{done.stderr.strip()}\nName Rescind's namespace with -n, or set RESCIND_API_KEY.")
    return json.loads(done.stdout).get("data", {})


@contextmanager
def _forwarded(kubectl: list[str]) -> Iterator[str]:
    command = [*kubectl, "port-forward", "--address=127.0.0.1", f"service/{NAME}", ":8000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            address = re.search(r"127\.0\.0\.1:\d+", process.stdout.readline())
            if address is None:
                raise Unavailable(f"No port could be forwarded. `kubectl get rayservice {NAME}` says if it is serving.")
            yield f"http://{address[0]}"
        finally:
            process.terminate()
