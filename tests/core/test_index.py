"""One suite for both back ends. With RESCIND_TEST_QDRANT_URL, qdrant-client talks to that server, not a stand-in."""

import os
import secrets

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescind.index import SENTINEL, CollectionMissing, Layout, Point, Search, point_ids, residue, salted, version_of
from rescind.index.edge import EdgeIndex
from rescind.index.server import ServerIndex
from rescind.index.terms import TermCoder
from tests.rig import disk
from tests.rig.cluster import qdrant

SIZE = 64
CODER = TermCoder(bytes(16))
KEY = bytes(32)


def vector(seed):
    values = np.random.default_rng(seed).standard_normal(SIZE)
    return (values / np.linalg.norm(values)).astype(np.float32)


def point(version, text="words", source=1):
    return Point(version << 16, source, vector(version), CODER.of_passage(text), os.urandom(40))


def search(text, like=1, sources=(1,), hidden=()):
    return Search(vector(like), CODER.of_query(text), list(sources), list(hidden), 10)


def versions(ranking):
    return [version_of(id) for id, _ in ranking]


@pytest.fixture
def name():
    return f"test-{secrets.token_hex(4)}"


@pytest.fixture(scope="module")
def qdrant_url():
    with qdrant.running() as stand_in:
        yield os.environ.get("RESCIND_TEST_QDRANT_URL") or f"http://{stand_in.address}"


@pytest.fixture(params=["edge", "qdrant-client"])
async def index(request, tmp_path, name, qdrant_url):
    index = EdgeIndex(tmp_path) if request.param == "edge" else ServerIndex.at(qdrant_url, None)
    await index.create(name, Layout(SIZE))
    yield index
    for made in await index.collections():
        if made.startswith(name):
            await index.drop(made)
    await index.aclose()


async def test_points_come_back_as_they_were_written(index, name):
    written = [point(version, f"text number {version}") for version in range(1, 700)] + [point(700, "...")]
    await index.write(name, written)
    read = sorted(await index.read(name, [one.id for one in written] + [12345]), key=lambda one: one.id)
    assert await index.texts(name, [12345, *(one.id for one in read)]) == {one.id: one.text for one in written}
    assert [(p.id, p.source, p.dense.tobytes(), p.terms.ids, p.text) for p in read] == [
        (p.id, p.source, p.dense.tobytes(), p.terms.ids, p.text) for p in written
    ]
    assert sorted(await index.ids(name)) == [SENTINEL, *(one.id for one in written)]
    assert (await index.health(name)).points == 701


async def test_search_ranks_by_vector_and_by_stemmed_terms_within_the_view(index, name):
    await index.write(
        name, [point(1, "ferries sail"), point(2, "a running goat"), point(3, "goats", 2), point(4, "goat")]
    )
    dense, sparse = await index.search(name, search("Goats run", hidden=[4]))
    assert (versions(dense), versions(sparse)) == ([1, 2], [2])
    assert (await index.search(name, search("the")))[1] == []


@pytest.mark.parametrize(
    ("text", "query"), [("北京是中国的首都", "首都在哪里"), ("Order ZX-81", "81"), ("Un café", "cafe")]
)
async def test_terms_cover_numbers_accents_and_scripts_without_spaces(index, name, text, query):
    await index.write(name, [point(1, "other"), point(2, text)])
    assert versions((await index.search(name, search(query)))[1]) == [2]


async def test_what_a_reader_cannot_see_does_not_move_its_scores(index, name):
    await index.write(name, [point(1, "zorblat"), point(2, "quennel")])
    before = await index.search(name, search("zorblat", hidden=[3]))
    await index.write(name, [point(3, "zorblat"), *(point(version, "zorblat", 2) for version in range(4, 50))])
    assert await index.search(name, search("zorblat", hidden=[3])) == before


async def test_a_seeded_collection_has_nothing_outside_what_it_keeps(index, name):
    await index.write(name, [point(1), point(2)])
    await index.seed(f"{name}-2", Layout(SIZE), name, np.array([SENTINEL, 1 << 16]))
    assert {SENTINEL} <= set(await index.ids(f"{name}-2")) <= {SENTINEL, 1 << 16}


async def test_a_dropped_collection_is_missing_and_takes_no_write(index, name):
    await index.drop(name)
    await index.drop(name)
    for attempt in (index.write(name, [point(1)]), index.search(name, search("x")), index.ids(name)):
        with pytest.raises(CollectionMissing):
            await attempt
    assert name not in await index.collections()


@pytest.mark.parametrize("index", ["edge"], indirect=True)
@pytest.mark.parametrize("seed", range(3))
async def test_edge_leaves_no_byte_of_what_a_rebuild_drops(index, name, tmp_path, seed):
    random, alive = np.random.default_rng(seed), {}
    for generation in range(3):
        fresh = [point(generation * 1000 + n) for n in range(1, random.integers(5, 600))]
        await index.write(name, fresh + fresh[:3])
        alive |= {one.id: one for one in fresh}
        doomed = [alive.pop(id) for id in random.choice(list(alive), 3, replace=False)]
        traces = residue.trace(KEY, [one.dense for one in (*doomed, *alive.values())])
        assert (await index.scan(KEY, traces)).all()
        await index.seed(f"{name}+", Layout(SIZE), name, np.array([SENTINEL, *alive]))
        await index.drop(name)
        name += "+"
        assert (await index.scan(KEY, traces)).tolist() == [False] * 3 + [True] * len(alive)
        assert not disk.holding(tmp_path, [part for one in doomed for part in disk.fragments(one.dense)])


@given(
    st.integers(0, 3 * residue.BLOCK_BYTES // 4) | st.integers(-40, 8).map(lambda n: residue.BLOCK_BYTES // 4 + n),
    st.booleans(),
)
def test_the_scan_finds_a_vector_at_any_word_of_a_file(tmp_path, word, has_hole):
    with (tmp_path / "file").open("wb") as file:
        file.seek(word * 4) if has_hole else file.write(b"\x01" * word * 4)
        file.write(vector(1).tobytes())
    others = [vector(2), salted(vector(1))]
    assert residue.scan(tmp_path, KEY, residue.trace(KEY, [vector(1), *others])).tolist() == [True, False, False]


@given(st.lists(st.tuples(st.integers(1, 2**47 - 1), st.integers(0, 5))))
def test_point_ids_count_each_versions_chunks(given):
    assert point_ids(given).tolist() == [version * 65536 + n for version, count in given for n in range(count)]
