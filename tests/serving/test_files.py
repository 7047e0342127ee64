"""Files, vector stores, Responses and embeddings, through the official client."""

import numpy as np
import openai
import pytest
from langchain_openai import ChatOpenAI, OpenAIEmbeddings

from rescind.receipts import keys, verifying
from rescind_serving.gateway.app import ROUTES
from tests.rig import disk, documents
from tests.rig.api import eventually, resource, source

PURPLE = ("zq-a.txt", b"The zorblat is purple.")
GREEN = ("b.pdf", documents.pdf("The quennel is green.", title="Quennels"))


def strict(site, tenant="acme"):
    """A client that checks each response against OpenAI's own types."""
    return site.openai(tenant).with_options(_extra_kwargs={"_strict_response_validation": True})


def stocked(client, *files, **more):
    ids = [client.files.create(file=file, purpose="assistants").id for file in files]
    return client.vector_stores.create(file_ids=ids, **more), ids


def found(client, store, query="zorblat quennel", **more):
    return [hit.file_id for hit in client.vector_stores.search(store.id, query=query, **more)]


def test_a_file_is_searched_only_in_the_stores_that_have_it(site):
    client = strict(site)
    file = client.files.create(file=PURPLE, purpose="user_data")
    assert (file.filename, file.bytes, site.finds("zorblat")) == ("zq-a.txt", len(PURPLE[1]), False)
    assert client.files.retrieve(file.id).created_at == client.files.wait_for_processing(file.id).created_at
    store, other = client.vector_stores.create(name="zq-store", metadata={"a": "b"}), client.vector_stores.create()
    stores = client.vector_stores

    added = stores.files.create_and_poll(file.id, vector_store_id=store.id, attributes={"year": 2020})
    batch = stores.file_batches.upload_and_poll(store.id, files=[GREEN])
    (second,) = stores.file_batches.list_files(batch.id, vector_store_id=store.id)
    assert (added.status, batch.file_counts.completed, stores.retrieve(store.id).file_counts.total) == (
        "completed",
        1,
        2,
    )
    assert (set(found(client, store)), found(client, other), site.finds("zorblat")) == ({file.id, second.id}, [], True)
    assert [part.text for part in stores.files.content(file.id, vector_store_id=store.id)] == [PURPLE[1].decode()]

    recent = {"type": "gte", "key": "year", "value": 2021}
    assert found(client, store, filters=recent) == []
    stores.files.update(file.id, vector_store_id=store.id, attributes={"year": 2021})
    assert found(client, store, filters=recent) == [file.id]
    assert (stores.update(store.id, name="zq-new").name, stores.retrieve(store.id).metadata) == ("zq-new", {"a": "b"})
    assert not disk.holding(site.settings.home, ["zq-", "zorblat"])

    assert stores.files.delete(file.id, vector_store_id=store.id).deleted
    assert found(client, store) == [one.id for one in stores.files.list(store.id)] == [second.id]
    assert stores.delete(store.id).deleted
    assert ([one.id for one in stores.list()], len(client.files.list().data), site.finds("quennel")) == (
        [other.id],
        2,
        False,
    )


def test_lists_go_on_page_by_page_while_their_items_are_deleted(site):
    client = strict(site)
    _, ids = stocked(client, *((f"{n}.txt", b"Number %d." % n) for n in range(5)))
    stores = [client.vector_stores.create().id for _ in range(3)]
    assert [file.id for file in client.files.list(limit=2, order="asc")] == ids
    assert [client.files.delete(file.id).id for file in client.files.list(limit=2)] == ids[::-1]
    assert [client.vector_stores.delete(one.id).id for one in client.vector_stores.list(limit=1)][:3] == stores[::-1]


def test_deleting_a_file_erases_it_from_every_store_with_a_receipt_and_it_can_come_again(site):
    acme, globex = strict(site), strict(site, "globex")
    (store, (id,)), before = stocked(acme, PURPLE), site.points()
    second, (theirs, _) = acme.vector_stores.create(file_ids=[id]), stocked(globex, PURPLE)
    deleted = acme.files.delete(id)
    assert (deleted.deleted, found(acme, store), found(acme, second), len(found(globex, theirs))) == (True, [], [], 1)
    with pytest.raises(openai.NotFoundError):
        acme.files.retrieve(id)

    site.wait("revocation", deleted.rescind["revocation"])
    envelope = acme.get(f"/files/{id}/receipt", cast_to=bytes).decode()
    receipt = verifying.verify(envelope, keys.from_pem(site.public_keys())).receipt
    assert (receipt.outcome, receipt.artifacts[1].count, "No digest" in receipt.remains[0]) == ("Erased", 3, True)
    assert not disk.holding(site.settings.home, [part for point in before for part in disk.fragments(point.dense)])
    assert len(found(acme, stocked(acme, PURPLE)[0])) == 1


def test_a_subjects_or_a_tenants_revocation_takes_files_their_copies_and_the_stores_name(site):
    client = strict(site)
    file = client.files.create(file=PURPLE, purpose="assistants", extra_body={"subjects": ["s-1"]})
    store, _ = stocked(client, GREEN, name="A name")
    client.vector_stores.files.create(store.id, file_id=file.id)
    site.revoke("forget", subject="s-1")
    assert (site.receipt("forget").artifacts[1].count, len(found(client, store))) == (2, 1)
    with pytest.raises(openai.APIStatusError, match="has been revoked"):
        client.files.create(file=("other-name.md", PURPLE[1]), purpose="assistants")
    site.revoke("leaves", tenant="acme")
    assert (site.points(), site.receipt("leaves").artifacts[2].count) == ([], 3)


def test_a_files_copies_end_with_the_licence_that_it_was_uploaded_under(site):
    client = strict(site)
    file = client.files.create(file=PURPLE, purpose="assistants")
    site.apply(resource("Tenant", "acme", uploads={"license": "CC0-1.0"}))
    store = client.vector_stores.create(file_ids=[file.id])
    site.revoke("ends", license="LicenseRef-Owned")
    assert (found(client, store), site.points()) == ([], [])


def test_another_tenants_ids_are_like_ids_that_do_not_exist(site):
    acme, globex = strict(site), site.openai("globex")
    store, (file,) = stocked(acme, PURPLE)
    batch = acme.vector_stores.file_batches.create(store.id, file_ids=[file])
    own = globex.vector_stores.create().id
    routes = [route.split() for scope in ("files", "search") for route in ROUTES[scope] if "{" in route]

    def answer(method, path, body, store, file):
        address = site.url + path.format(store=store, file=file, batch=batch.id)
        response = globex._client.request(method, address, json=body, headers=globex.auth_headers)
        return response.status_code, response.text.replace(file, "F").replace(store, "S")

    for method, path in routes:
        body = {"query": "zorblat"} if "search" in path else {}
        theirs = answer(method, path, body, store.id, file)
        assert theirs == answer(method, path, body, "vs_" + "0" * 24, "file-" + "0" * 12) and theirs[0] == 404, path
    attempts = [
        lambda: globex.vector_stores.files.create(own, file_id=file),
        lambda: globex.vector_stores.create(file_ids=[file]),
        lambda: globex.files.list(after=file),
        lambda: globex.responses.create(
            model="assistant", input="x", tools=[{"type": "file_search", "vector_store_ids": [store.id]}]
        ),
    ]
    for attempt in attempts:
        with pytest.raises(openai.NotFoundError):
            attempt()
    assert found(acme, store) == [file]


@pytest.mark.parametrize("database", ["sqlite"])
class TestOnOneDatabase:
    def test_a_response_cites_what_file_search_found_whole_and_as_a_stream(self, site):
        client = strict(site)
        site.add("open", "elsewhere.txt", "The quennel is not in the store.")
        store, (_, id) = stocked(client, PURPLE, GREEN)
        request = {
            "model": "assistant",
            "input": [{"role": "user", "content": [{"type": "input_text", "text": "What colour is the quennel?"}]}],
            "tools": [{"type": "file_search", "vector_store_ids": [store.id], "max_num_results": 1}],
            "include": ["file_search_call.results"],
            "max_output_tokens": 5,
        }
        whole = client.responses.create(**request)
        search, message = whole.output
        assert (
            [result.file_id for result in search.results]
            == [note.file_id for note in message.content[0].annotations]
            == [id]
        )
        assert whole.output_text == "Quennels The quennel is green. \n\nSources:\n1. Quennels, p. 1 (LicenseRef-Owned)"
        assert (whole.status, whole.usage.output_tokens) == ("incomplete", 5)
        with client.responses.stream(**request) as stream:
            events = list(stream)
        assert (
            "".join(event.delta for event in events if event.type == "response.output_text.delta") == whole.output_text
        )
        assert events[-1].response.output_text == whole.output_text
        again = {
            **request,
            "input": [*request["input"], *whole.output, {"role": "user", "content": "And the zorblat?"}],
        }
        client.responses.create(**again)
        assert "Sources" not in str(site.engines.of("assistant").backend.cache[-1].messages)

        model = ChatOpenAI(model="assistant", base_url=client.base_url.__str__(), api_key=client.api_key, max_tokens=5)
        assert model.bind_tools(request["tools"]).invoke("What colour is the quennel?").text == whole.output_text

    def test_embeddings_are_the_datastores_own(self, site):
        client, texts = site.openai(), ["A dog barks.", "A puppy yelps.", "Rates rose."]
        dog, puppy, rates = (one.embedding for one in client.embeddings.create(model="library", input=texts).data)
        assert np.dot(dog, puppy) > np.dot(dog, rates) + 0.2
        chain = OpenAIEmbeddings(
            model="Xenova/all-MiniLM-L6-v2",
            base_url=str(client.base_url),
            api_key=client.api_key,
            check_embedding_ctx_length=False,
        )
        assert np.allclose(chain.embed_query(texts[0]), dog)
        for bad, cause in (
            ({"input": [[1, 2]]}, "token ids"),
            ({"input": "a " * 600}, "600 tokens"),
            ({"dimensions": 8}, "dimensions"),
        ):
            with pytest.raises(openai.BadRequestError, match=cause):
                client.embeddings.create(**{"model": "library", "input": "a", **bad})

    def test_what_is_not_supported_is_refused_by_name_and_no_address_is_fetched(self, site):
        client = site.openai()
        address = [{"role": "user", "content": [{"type": "input_file", "file_url": site.url}]}]
        attempts = {
            "previous_response_id": lambda: client.responses.create(
                model="assistant", input="a", previous_response_id="r"
            ),
            '"store" is not supported with': lambda: client.responses.create(model="assistant", input="a", store=True),
            "only text parts": lambda: client.responses.create(model="assistant", input=address),
            "web_search": lambda: client.responses.create(model="assistant", input="a", tools=[{"type": "web_search"}]),
            "stores no responses": lambda: client.responses.retrieve("resp_1"),
            "several prompts": lambda: client.completions.create(model="assistant", prompt=["a", "b"]),
            "expires_after": lambda: client.vector_stores.create(expires_after={"anchor": "last_active_at", "days": 1}),
            '"sync"': lambda: client.vector_stores.create(extra_body={"sync": {"uri": str(site.settings.home)}}),
            "purpose": lambda: client.files.create(file=PURPLE, purpose="fine-tune"),
            "run OCR": lambda: client.files.create(file=("a.pdf", documents.pdf("")), purpose="assistants"),
        }
        for cause, attempt in attempts.items():
            with pytest.raises(openai.APIStatusError, match=cause):
                attempt()

    def test_an_installation_with_no_model_serves_search_alone(self, new_site):
        site = new_site().start()
        site.apply(resource("Tenant", "acme"), resource("Datastore", "library", readers=["acme"]), source("books"))
        site.add("books", "a.txt", "The quennel is green.")
        client = strict(site)
        assert [hit.filename for hit in client.vector_stores.search("books", query="quennel")] == ["a.txt"]
        assert len(found(client, stocked(client, PURPLE)[0])) == 1
        assert eventually(lambda: site.admin.request("GET", "/readyz").json()) == {"ready": True}
