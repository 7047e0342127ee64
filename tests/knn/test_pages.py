import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from rescind.blocks import Block
from rescind.generation import Found
from rescind.knn import scoring
from rescind.resources.model import Knn
from rescind_serving.knn import keys, shared
from rescind_serving.knn.reading import _passes
from rescind_serving.knn.shelf import Shelf

DIMENSIONS, SOURCES = 32, (20, 21)


def block(document, size):
    """Near a surface of few dimensions, as hidden states are."""
    lots, surface = np.random.default_rng(document), np.random.default_rng(0).standard_normal((6, DIMENSIONS))
    made = keys.quantised(torch.from_numpy(lots.standard_normal((size, 6)) @ surface)).numpy()
    return Block(made, np.arange(size, dtype=np.int32) + document * 100_000)


def mask(*numbers):
    return torch.isin(torch.arange(30), torch.tensor(numbers))


def nearest(blocks, queries, count):
    units = np.concatenate([one.keys for one in blocks]).astype(float)
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    similarities = queries / np.linalg.norm(queries.astype(float), axis=1, keepdims=True) @ units.T
    best = np.argsort(-similarities)[:, :count]
    return np.take_along_axis(similarities, best, 1), np.concatenate([one.values for one in blocks])[best]


@settings(max_examples=40)
@given(st.lists(st.sets(st.integers(1, 9), min_size=1), min_size=1, max_size=4), st.sets(st.integers(1, 9)))
def test_after_any_changes_a_search_finds_the_nearest_of_just_what_it_may_read(rounds, readable):
    blocks, shelf, held = {one: block(one, one**3) for one in range(1, 10)}, Shelf(DIMENSIONS), set()
    for wanted in rounds:
        new = {source: {one: [blocks[one]] for one in wanted - held if one % 2 == source % 2} for source in SOURCES}
        shelf.shared.close()
        shelf, held = shelf.revised(held - wanted, new), wanted
    shelf.shared.close()
    assert set(shelf.pages.documents.unique().tolist()) - {0} == held
    assert not shelf.pages.keys[shelf.pages.documents == 0].any()
    queries = block(99, 3).keys
    found = shelf.pages.search(torch.from_numpy(queries), [mask(*SOURCES, *readable)] * 3, 5)
    assert set(found.documents.unique().tolist()) <= readable & held | {0}
    if readable & held:
        similarities, values = nearest([blocks[one] for one in readable & held], queries, 5)
        assert np.allclose(found.similarities[:, : values.shape[1]], similarities, atol=1e-5)
        assert (found.values[:, 0].numpy() == values[:, 0]).all()


def test_a_large_store_is_searched_well_and_alike_whatever_else_is_there():
    ours, queries = block(1, 40_000), torch.from_numpy(block(99, 20).keys)
    alone = Shelf(DIMENSIONS).revised(set(), {20: {1: [ours]}})
    beside = alone.revised(set(), {21: {2: [block(2, 40_000)]}})
    first, second = (one.pages.search(queries, [mask(20, 1)] * 20, 32, probed=24) for one in (alone, beside))
    assert all(map(torch.equal, first, second, strict=True))
    _, expected = nearest([ours], queries.numpy(), 32)
    assert np.mean([np.isin(a, b).mean() for a, b in zip(first.values.numpy(), expected, strict=True)]) > 0.9


def test_keys_that_are_all_the_same_are_shelved():
    same = Block(np.ones((5000, DIMENSIONS), np.int8), np.arange(5000, dtype=np.int32))
    assert (Shelf(DIMENSIONS).revised(set(), {20: {1: [same]}}).pages.documents == 1).sum() == 5000


def test_memory_that_was_closed_is_never_taken_for_what_has_its_number_now():
    first = shared.Shared("test", ("?", (4,)))
    shared.opened(first.handle)[0][1] = True
    assert first.arrays[0].tolist() == [False, True, False, False]
    first.close()
    second = shared.Shared("test", ("?", (4,)))
    assert second.handle[0] == first.handle[0] and shared.opened(first.handle) is None


@given(st.integers(1, 900), st.integers(1, 900), st.integers(8, 300))
def test_the_passes_over_a_long_text_give_each_token_once_and_some_context(length, start, limit):
    passes = list(_passes(length, start, limit))
    assert [at for _, first, end in passes for at in range(first, end)] == list(range(start, length))
    assert all(begin < first and end - begin <= limit for begin, first, end in passes)


def test_the_loss_is_that_of_the_mixture_and_the_model_s_own_without_neighbours():
    found = Found(np.array([[0.9, 0.8, 0.7], [-np.inf] * 3], np.float32), np.array([[False, True, True], [True] * 3]))
    settings = Knn.model_validate({"lambda": 0.6, "k": 2, "temperature": 0.1})
    expected = -np.log(0.6 * 0.5 + 0.4 / (1 + np.e)) - np.log(0.25)
    assert np.isclose(scoring.loss(np.log([0.5, 0.25]), found, settings), expected)
