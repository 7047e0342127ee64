"""An installation as its users reach it: over HTTP, as the administrator or as a tenant."""

import base64
import time

import openai

from rescind.receipts import keys, verifying
from rescind_cli.client import Client
from rescind_cli.waiting import condition, holds

PATIENCE = 120


def resource(kind, name, **spec):
    if kind == "Model":  # the scripted engine is one long loop, and many tests need a stream that goes on
        spec = {"guards": {"repetition": {"mode": "Disabled"}, "quotes": {"mode": "Disabled"}}, **spec}
    return {"apiVersion": "rescind.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def source(name, license="LicenseRef-Contract", **spec):
    return resource("Source", name, **{"datastore": "library", "license": license, **spec})


def upload(name, text, subjects=()):
    data = text if isinstance(text, bytes) else text.encode()
    return {"filename": name, "content": base64.b64encode(data).decode(), "subjects": list(subjects)}


def eventually(look, seconds=PATIENCE):
    end = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.02)
    return found


class Api:
    def __init__(self, url, key):
        self.url, self.key, self.admin = url, key, Client(url, key)
        self._tenants = {}

    def tenant(self, name):
        if name not in self._tenants:
            self._tenants[name] = Client(self.url, self.key, name)
        return self._tenants[name]

    def openai(self, tenant="acme", key=None):
        key = key or self.admin.post("keys", tenant=tenant)["key"]
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=key, max_retries=0)

    def apply(self, *resources):
        return [one["result"] for one in self.admin.post("resources", items=resources)["items"]]

    def get(self, kind, name):
        return self.admin.get("resources", kind, name)

    def wait(self, kind, name, until="Ready", seconds=PATIENCE):
        found = self.admin.get("resources", kind, name, until=until, seconds=seconds)
        assert holds(found, until), found["status"]
        return found

    def reason(self, kind, name, type="Ready"):
        return condition(self.get(kind, name), type).get("reason")

    def ingest(self, source, files, subjects=()):
        uploads = [upload(name, text, subjects) for name, text in files.items()]
        return self.admin.post("sources", source, "documents", files=uploads)["files"]

    def add(self, source, name, text, subjects=()):
        (result,) = self.ingest(source, {name: text}, subjects)
        assert result["result"] != "failed", result
        return result["document"]

    def search(self, query, tenant="acme", k=20):
        return self.tenant(tenant).post("search", query=query, k=k)["hits"]

    def finds(self, word, tenant="acme"):
        return any(word in hit["text"] for hit in self.search(word, tenant))

    def revoke(self, name, until="Ready", immediate=True, spec=None, **target):
        self.apply(resource("Revocation", name, target=target, immediate=immediate, **(spec or {})))
        return self.wait("revocation", name, until) if until else None

    def public_keys(self):
        return "".join(self.admin.get("log")["publicKeys"])

    def receipt(self, name):
        return verifying.verify(self.admin.envelope(name), keys.from_pem(self.public_keys())).receipt
