from typing import Any

import click

from rescind.errors import Invalid
from rescind_cli.client import Client
from rescind_cli.output import filter_option, json_option, page, say, show, tenant_option


@click.command()
@click.argument("question")
@tenant_option
@click.option("--model", help="The Model or Adapter to ask. Needed for an Adapter, or if there are several Models.")
@click.option("--max-tokens", default=256, show_default=True, help="The longest answer.")
@filter_option
@json_option
def ask(
    question: str, tenant: str | None, model: str | None, max_tokens: int, filter: dict[str, Any] | None, as_json: bool
) -> None:
    """Answer QUESTION from the documents that the tenant may read."""
    client = Client.found(tenant)
    model, messages = model or only_model(client), [{"role": "user", "content": question}]
    ours = {"filter": filter, "footnotes": False}
    answer, citations, guards, finish = "", [], list[dict[str, Any]](), None
    try:
        for chunk in client.chat(model=model, messages=messages, temperature=0, max_tokens=max_tokens, rescind=ours):
            citations += chunk.get("rescind", {}).get("citations", [])
            guards = chunk.get("rescind", {}).get("guards", guards)
            if not chunk.get("rescind", {}).get("adapter", {}).get("applied", True):
                say("The Adapter is out of service, so this answer is the base model's.", aside=True)
            (choice,) = chunk["choices"]
            answer, finish = answer + choice["delta"]["content"], choice["finish_reason"]
            if not as_json:
                say(choice["delta"]["content"], newline=False)
    finally:
        if answer and not as_json:
            say()
    if finish == "content_filter":
        say(
            f"A guard stopped the answer: {', '.join(one['cause'] for one in guards if one['action'] == 'stopped')}.",
            aside=True,
        )
    result = {"model": model, "answer": answer, "finishReason": finish, "citations": citations}
    show(result, as_json, "\n" + (cited(citations) or "No documents were retrieved."))


def cited(citations: list[dict[str, Any]]) -> str:
    def line(one: dict[str, Any]) -> str:
        terms = [one["source"], one.get("documentLicense"), one["license"], one.get("attribution"), one.get("url")]
        name = f"{one['title']}, in {one['filename']}" if "title" in one else one["filename"]
        return f"{name}{page(one)} ({', '.join(filter(None, terms))})"

    return "\n".join(f"[{number}] {text}" for number, text in enumerate(dict.fromkeys(map(line, citations)), 1))


def only_model(client: Client) -> str:
    names: list[str] = [
        model["id"] for model in client.request("GET", "/v1/models").json()["data"] if "parent" not in model
    ]
    if len(names) != 1:
        raise Invalid(f"Choose a Model with --model: {', '.join(names)}." if names else "There is no Model. Apply one.")
    return names[0]
