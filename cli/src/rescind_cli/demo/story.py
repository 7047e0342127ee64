"""The whole story against a real server. Each claim that it prints is checked, and a false one ends it."""

import importlib.util
import json
import tempfile
import textwrap
import threading
import time
from pathlib import Path
from typing import Any

import click

from rescind.errors import RescindError
from rescind.receipts import keys, verifying
from rescind.settings import Settings
from rescind_cli import output
from rescind_cli.client import Client
from rescind_cli.commands import ask, receipt, revoke
from rescind_cli.uploading import Uploader
from rescind_cli.waiting import condition, wait

HERE = Path(__file__).parent
REVOKED, KEPT, REVOCATION = "northwind", "harbour", "northwind-ends"
LICENSED_QUESTION = "How tall is the Orrowmere lighthouse?"
OPEN_QUESTION = "Which pier does the Quillhaven ferry leave from?"
LONG_REQUEST = "Write a long story about the Orrowmere lighthouse, its lamp and its horn."
PIECES_BEFORE_REVOKING = 24

YOUR_OWN = """\
Copy {manifest} to resources.yaml, name your own Source and licence in it, and run:

  rescind up -f resources.yaml                  # leave this running
  rescind ingest ~/my-folder --source northwind
  rescind ask "What do my documents say about ...?" --tenant acme
  rescind revoke --source northwind --immediate --wait

Applications use the openai client, with the base URL http://127.0.0.1:8000/v1 and `rescind key create acme`."""


class Story:
    def __init__(self, quiet: bool) -> None:
        self.record: dict[str, Any] = {}
        self._quiet, self._chapter = quiet, 0

    def chapter(self, title: str) -> None:
        self._chapter += 1
        click.secho(f"\n{self._chapter}. {title}", bold=True, err=self._quiet)

    def say(self, text: str, newline: bool = True) -> None:
        output.say(textwrap.indent(text, "   ") if newline else text, newline, aside=self._quiet)

    def ask(self, client: Client, question: str) -> tuple[str, set[str]]:
        chunks = list(client.chat(**_request(question, 32)))
        answer, citations = "".join(map(_text, chunks)).strip(), chunks[0]["rescind"]["citations"]
        self.say(f"Q: {question}\nA: {' '.join(answer.split())}\n{textwrap.indent(ask.cited(citations), '   ')}")
        return answer, {citation["source"] for citation in citations}

    def before(self, client: Client) -> None:
        self.chapter("Two Sources go in: Northwind's, under a contract, and some in the public domain")
        for source in (REVOKED, KEPT):
            for file in Uploader(client, source).send([HERE / source], lambda _: None):
                _expect(file["result"] == "added", f"{file['filename']} was not ingested")
                self.say(f"{source}/{file['filename']} is searchable as {file['document']}")
        self.chapter("The model answers from documents that it has never seen")
        self.record["before"], cited = self.ask(client, LICENSED_QUESTION)
        _expect(REVOKED in cited, "the answer did not draw on Northwind")

    def revoke_midway(self, client: Client) -> None:
        self.chapter("Northwind ends its licence while the model is writing")
        manifest = revoke.revocation(REVOCATION, {"source": REVOKED}, reason="licence terminated", immediate=True)
        revoking = threading.Thread(target=lambda: client.post("resources", items=[manifest]))
        self.say(f"Q: {LONG_REQUEST}")
        self.say("   A: ", newline=False)
        try:
            for count, chunk in enumerate(client.chat(**_request(LONG_REQUEST, 500))):
                self.say(_text(chunk).replace("\n", " "), newline=False)
                if count == PIECES_BEFORE_REVOKING:
                    began = time.monotonic()
                    revoking.start()
        except RescindError as error:
            if error.code != "content_revoked":
                raise
            self.record["cut"] = error.code
            self.say(
                f"\n{(time.monotonic() - began) * 1000:.0f} ms after the Revocation, the stream ended: {error.code}"
            )
        _expect("cut" in self.record, "the stream was not cut")
        revoking.join()
        for step in ("Blocked", "Erased", "Verified", "Ready"):
            reached = condition(wait(client, "revocation", REVOCATION, step), step)
            self.say(f"{step:<9}{reached['message'] if step != 'Ready' else 'The receipt is signed.'}")

    def after(self, client: Client) -> None:
        self.chapter("Northwind's facts are gone from the answers. The other Source is still there")
        self.record["after"], cited = self.ask(client, LICENSED_QUESTION)
        _expect(REVOKED not in cited, "Northwind was still cited")
        self.record["kept"], cited = self.ask(client, OPEN_QUESTION)
        _expect(KEPT in cited, "the other Source was lost")

    def prove(self, envelope: str, public_key: str) -> None:
        self.chapter("The server is down. The receipt verifies with the public key alone")
        trusted = keys.from_pem(public_key)
        self.say(receipt.in_words(verifying.verify(envelope, trusted).receipt))
        middle = len(envelope) // 2
        try:
            verifying.verify(
                envelope[:middle] + ("B" if envelope[middle] == "A" else "A") + envelope[middle + 1 :], trusted
            )
        except RescindError as error:
            self.say(f"\nWith one byte changed: {error}")
        else:
            _expect(False, "a changed receipt verified")
        self.record |= {"receipt": json.loads(envelope), "publicKey": public_key}


def tell(as_json: bool) -> None:
    if not importlib.util.find_spec("vllm"):
        raise ModuleNotFoundError(name="vllm")
    from rescind_cli.child import running

    story = Story(quiet=as_json)
    story.chapter("Starting Rescind with vLLM and SmolLM2-135M. That takes about a minute")
    story.say("SmolLM2 is small enough for a CPU. Its own training data is not licence-clean.")
    with (
        tempfile.TemporaryDirectory(prefix="rescind-demo-") as home,
        running(Path(home), "-f", str(HERE / "resources.yaml")),
    ):
        server = Settings(Path(home)).local_server()
        assert server
        client = Client(server.url, server.key, "acme")
        story.before(client)
        story.revoke_midway(client)
        story.after(client)
        proof = client.envelope(REVOCATION), client.get("log")["publicKeys"][0]
    story.prove(*proof)
    story.chapter("Now with your own folder")
    story.say(YOUR_OWN.format(manifest=HERE / "resources.yaml"))
    output.show(story.record, as_json, "")


def _request(question: str, tokens: int) -> dict[str, Any]:
    return {
        "model": "assistant",
        "messages": [{"role": "user", "content": question}],
        "temperature": 0,
        "max_tokens": tokens,
        "rescind": {"footnotes": False},
    }


def _text(chunk: dict[str, Any]) -> str:
    return str(chunk["choices"][0]["delta"]["content"])


def _expect(fact: bool, otherwise: str) -> None:
    if not fact:
        raise RescindError(f"The demo failed: {otherwise}.")
