"""Decoding and chunking."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescind.embedding import Embedder
from rescind.errors import Invalid
from rescind.formats import Parsed
from rescind.ingestion.chunking import CHARACTERS_PER_TOKEN, chunks, passages
from rescind.resources.content import Embedding
from rescind.text import decode, exactly
from rescind_serving.encoders import encoders

SAMPLES = ["Café “Zoë” charges €5 – and it’s worth it.\nA second line.", "Müller", "Plain words.\n\nMore of them."]


@pytest.fixture(scope="module")
def embedder():
    return Embedder(Embedding(), encoders())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", SAMPLES)
def test_text_reads_the_same_however_it_was_saved(text, encoding):
    assert decode(text.replace("\n", "\r\n").encode(encoding))[0] == text


@given(st.text(st.characters(exclude_categories=["C", "Z", "M"]), min_size=1))
def test_valid_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode())[0] == decode(text.encode("utf-8-sig"))[0]


@pytest.mark.parametrize(
    "data",
    [
        bytes(range(256)) * 4,
        "Привет".encode("cp1251"),
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(128, 160)),
    ],
)
def test_other_bytes_are_refused_by_name(data):
    with pytest.raises(Invalid, match="Save it as UTF-8"):
        decode(data)


def test_a_manifest_is_never_read_by_a_guess():
    with pytest.raises(Invalid, match="Save it as UTF-8"):
        exactly("subject: Müller".encode("cp1252"))


pieces = st.sampled_from(
    ["word", "unbelievably", ". ", " ", "\n", "\n\n", "# Title\n", "北京", "x" * 700, "[SEP]", "é"]
)


@given(st.lists(pieces, max_size=300), st.integers(32, 64))
def test_chunks_lose_nothing_and_stay_short(embedder, parts, budget):
    text = "".join(parts)
    made = list(chunks(text, budget, embedder.tokenize))
    assert "".join("".join(chunk for _, chunk in made).split()) == "".join(text.split())
    assert all(text.startswith(chunk, start) and len(chunk) <= budget * CHARACTERS_PER_TOKEN for start, chunk in made)


def test_chunks_end_at_sentences_and_the_last_is_no_scrap(embedder):
    for count in (5, 2000):
        made = list(chunks("The ferry leaves at dawn, as it always does. " * count, 50, embedder.tokenize))
        assert all(chunk.endswith("does.") and 20 < len(embedder.tokenize(chunk)) <= 50 for _, chunk in made)


def test_a_passage_knows_its_headings_and_never_ends_in_one(embedder):
    body = "Gulls circle. " * 9
    text = f"# Ports\n\n{body}\n\n## Kiel\n\n{body}\n\n```\n# no heading\n```\n{body}\n\n## Oslo\n\n{body * 2}"
    made = list(passages(Parsed([text]), 48, embedder.tokenize))
    assert list(dict.fromkeys(one.section for one in made)) == [("Ports",), ("Ports", "Kiel"), ("Ports", "Oslo")]
    assert not any(one.text.endswith(("Kiel", "Oslo")) for one in made)
    assert made[-1].headed("Ports").startswith("Ports > Oslo\nGulls")


def test_the_embedding_models_control_tokens_are_text(embedder):
    assert embedder.tokenize("[SEP]").tokens == ["[", "sep", "]"]
