"""Decoding and chunking."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescind.embedding import Embedder
from rescind.errors import Invalid
from rescind.ingestion.chunking import CHARACTERS_PER_TOKEN, chunks
from rescind.resources.content import Embedding
from rescind.text import decode

SAMPLES = ["Café “Zoë” charges €5 – and it’s worth it.\nA second line.", "Müller", "Plain words.\n\nMore of them."]


@pytest.fixture(scope="module")
def embedder():
    return Embedder(Embedding())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", SAMPLES)
def test_text_reads_the_same_however_it_was_saved(text, encoding):
    assert decode(text.replace("\n", "\r\n").encode(encoding)) == text


@given(st.text(st.characters(exclude_categories=["C", "Z", "M"]), min_size=1))
def test_valid_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()) == decode(text.encode("utf-8-sig"))


@pytest.mark.parametrize(
    "data",
    [
        bytes(range(256)) * 4,
        "Müller".encode("cp1252"),
        "Привет".encode("cp1251"),
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(128, 160)),
    ],
)
def test_other_bytes_are_refused_by_name(data):
    with pytest.raises(Invalid, match="Save it as UTF-8"):
        decode(data)


pieces = st.sampled_from(
    ["word", "unbelievably", ". ", " ", "\n", "\n\n", "# Title\n", "北京", "x" * 700, "[SEP]", "é"]
)


@given(st.lists(pieces, max_size=300), st.integers(32, 64))
def test_chunks_lose_nothing_and_fit_their_budget(embedder, parts, budget):
    text = "".join(parts)
    made = list(chunks(text, budget, embedder.tokenize))
    assert "".join("".join(chunk.text for chunk in made).split()) == "".join(text.split())
    assert all(len(chunk.tokens) <= budget and len(chunk.text) <= budget * CHARACTERS_PER_TOKEN for chunk in made)


def test_chunks_end_at_sentences_and_carry_their_own_tokens(embedder):
    made = list(chunks("The ferry leaves at dawn, as it always does. " * 2000, 50, embedder.tokenize))
    assert all(chunk.text.endswith("does.") and chunk.tokens == embedder.tokenize(chunk.text).ids for chunk in made)


def test_the_embedding_models_control_tokens_are_text(embedder):
    assert embedder.tokenize("[SEP]").tokens == ["[", "sep", "]"]
