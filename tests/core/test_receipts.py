import base64
import hashlib
import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from hypothesis import given
from hypothesis import strategies as st
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from rescind.errors import Invalid
from rescind.receipts import checkpoints, dsse, keys, merkle, prose, verifying


def tree(entries):
    known = {}

    def nodes(places):
        return {place: known[place] for place in places}

    for size, entry in enumerate(entries):
        known |= merkle.appended(nodes, size, entry)
    return nodes


def plain_root(entries):
    """The definition in RFC 6962, section 2.1."""
    if len(entries) == 1:
        return hashlib.sha256(b"\0" + entries[0]).digest()
    split = max(2**power for power in range(10) if 2**power < len(entries))
    return hashlib.sha256(b"\1" + plain_root(entries[:split]) + plain_root(entries[split:])).digest()


@given(st.integers(1, 70), st.data())
def test_proofs_hold_and_no_altered_one_does(size, data):
    entries = [b"%d" % n for n in range(size)]
    nodes, root, position = tree(entries), plain_root(entries), data.draw(st.integers(0, size - 1))
    assert merkle.root(nodes, size) == root
    leaf, proof = merkle.leaf_hash(entries[position]), merkle.inclusion_proof(nodes, position, size)
    old, growth = plain_root(entries[: position + 1]), merkle.consistency_proof(nodes, position + 1, size)
    assert merkle.includes(root, size, position, leaf, proof)
    assert merkle.extends(root, size, old, position + 1, growth)
    assert not merkle.includes(root, size, position, merkle.leaf_hash(b"other"), proof)
    assert not merkle.includes(root, size, position + 1, leaf, proof)
    assert not merkle.extends(root, size, plain_root([b"other", *entries[1 : position + 1]]), position + 1, growth)
    for at in range(len(growth)):
        assert not merkle.extends(root, size, old, position + 1, [*growth[:at], bytes(32), *growth[at + 1 :]])


@pytest.mark.parametrize("database", ["sqlite"])
class TestAReceipt:
    @pytest.fixture
    def signed(self, site):
        site.add("northwind", "a.txt", "The zorblat is purple.")
        site.add("open", "b.txt", "The quennel is green.")
        site.revoke("first", source="nothing", until="Stalled")
        site.revoke("ends", source="northwind", spec={"reason": "<script>alert(1)</script>"})
        return site.admin.envelope("ends"), keys.from_pem(site.public_keys())

    def test_fails_when_any_byte_is_changed(self, signed):
        envelope, trusted = signed
        assert verifying.verify(envelope, trusted).receipt.outcome == "Erased"
        for at, character in enumerate(envelope):
            with pytest.raises(Invalid):
                verifying.verify(envelope[:at] + chr(ord(character) ^ 1) + envelope[at + 1 :], trusted)

    def test_verifies_with_an_independent_library(self, signed):
        envelope, (public,) = signed
        key = SSlibKey.from_crypto(public, keyid=json.loads(envelope)["signatures"][0]["keyid"])
        theirs = Envelope.from_dict(json.loads(envelope))
        assert theirs.verify([key], 1) == {key.keyid: key}
        assert json.loads(theirs.payload)["_type"] == "https://in-toto.io/Statement/v1"
        theirs.payload += b" "
        with pytest.raises(VerificationError):
            theirs.verify([key], 1)

    def test_answers_the_six_questions_on_a_page_where_text_stays_text(self, signed):
        envelope, trusted = signed
        receipt = verifying.verify(envelope, trusted).receipt
        assert all(artifact.method and artifact.probes for artifact in receipt.artifacts)
        assert all([receipt.versions, receipt.distance, receipt.derived, receipt.remains, receipt.not_checked])
        assert (receipt.quality.sample, receipt.quality.before, receipt.quality.after) == (1, 1, 1)
        page = prose.page(receipt, envelope, keys.pem(trusted[0]))
        assert "&lt;script&gt;" in page
        assert not any(active in page for active in ("<script", "src=", "href=", "url("))


def test_the_log_agrees_with_the_published_vectors(public):
    def load(name):
        return json.loads(public(f"receipts/{name}.json").read_text())

    def hashes(encoded):
        return [base64.b64decode(one) for one in encoded or ()]

    published = load("rfc6962_roots")
    nodes = tree([bytes.fromhex(leaf) for leaf in published["leaves_hex"]])
    assert [merkle.root(nodes, size).hex() for size in range(1, 9)] == published["roots_hex_sizes_1_to_8"]
    for case in load("rfc6962_inclusion"):
        (root, leaf), proof = hashes([case["root"], case["leafHash"]]), hashes(case["proof"])
        assert merkle.inclusion_proof(nodes, case["leafIdx"], case["treeSize"]) == proof
        assert merkle.includes(root, case["treeSize"], case["leafIdx"], leaf, proof)
    for case in load("rfc6962_consistency"):
        (old, new), proof = hashes([case["root1"], case["root2"]]), hashes(case["proof"])
        assert merkle.consistency_proof(nodes, case["size1"], case["size2"]) == proof
        assert merkle.extends(new, case["size2"], old, case["size1"], proof)

    note = load("signed_note_example")
    key = Ed25519PublicKey.from_public_bytes(base64.b64decode(note["vkey"].split("+", 2)[2])[1:])
    assert checkpoints.note_text(note["note"], [key]) == note["note"].partition("\n")[0]
    example = load("dsse_example")
    payload_type, payload = example["envelope"]["payloadType"], base64.b64decode(example["envelope"]["payload"])
    assert dsse.pre_authentication(payload_type, payload).decode() == example["pae"]
