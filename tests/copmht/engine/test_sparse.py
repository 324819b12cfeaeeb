"""The sparse matrix and its compiled loops, against plain dense arithmetic."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from copmht.engine import loops
from copmht.engine.matrices import best_in_groups, column_values, dense, largest, row_dots
from copmht.engine.sparse import Sparse, sum_of_products

WIDTH = 5
layouts = pytest.mark.parametrize("layout", [np.asarray, Sparse.of])


def matrices(rows=None, width=WIDTH):
    """Small whole numbers, half of them 0, so that every sum is exact."""
    shape = st.tuples(st.integers(0, 6) if rows is None else st.just(rows), st.just(width))
    return arrays(
        np.float32, shape, elements=st.sampled_from([0, 0, 0, -1, 1, 2]), fill=st.nothing()
    )


def numbers(count, limit):
    return arrays(np.int64, count, elements=st.integers(0, limit - 1), fill=st.nothing())


@given(a=matrices(4), b=matrices(), rows=numbers(st.integers(0, 7), 4))
def test_rows_are_taken_stacked_turned_and_thinned_as_in_an_array(a, b, rows):
    assert_array_equal(dense(Sparse.of(a)[rows]), a[rows])
    assert_array_equal(dense(Sparse.stacked([Sparse.of(b), Sparse.of(a)])), np.r_[b, a])
    assert_array_equal(dense(Sparse.of(b).T), b.T)
    assert_array_equal(dense(Sparse.of(b).above(1)), b * (b > 1))
    assert_array_equal(Sparse.of(b).sum_rows(Sparse.of(b).data), b.sum(axis=1))


@layouts
@given(u=matrices(3, 4), a=matrices(4), v=matrices(3, 2), b=matrices(2))
def test_products_add_up(layout, u, a, v, b):
    terms = (Sparse.of(u), layout(a.astype(float))), (Sparse.of(v), layout(b))

    total = sum_of_products(*terms)

    assert_array_equal(dense(total), u @ a + v @ b)
    assert total.dtype == b.dtype


@given(u=matrices(3, 4), a=matrices(4))
def test_a_product_holds_each_column_of_a_row_once(u, a):
    product = Sparse.of(u) @ Sparse.of(a)
    assert_array_equal(product.sizes, (np.abs(u) @ np.abs(a) > 0).sum(axis=1))


def test_a_product_of_wide_rows_reserves_room_only_for_the_columns_in_use():
    weights, words = Sparse.of(np.ones((200, 100))), np.ones((100, 10))
    wide = Sparse(*Sparse.of(words).csr, width=2**20)
    weights @ wide
    tracemalloc.start()
    try:
        product = weights @ wide
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert product.data.tolist() == [100] * 2000
    assert held < 10 * product.data.nbytes


@layouts
@given(a=matrices(4), b=matrices(3), i=numbers(6, 4), j=numbers(6, 3), k=numbers(6, WIDTH))
def test_chosen_rows_and_values(layout, a, b, i, j, k):
    assert_array_equal(row_dots(layout(a), i, layout(b), j), (a[i] * b[j]).sum(axis=1))
    assert_array_equal(column_values(layout(a), i, k), a[i, k])
    assert_array_equal(largest(layout(abs(a))), (abs(a).max(axis=1), abs(a).argmax(axis=1)))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3))), st.integers(1, 4))
def test_the_best_of_each_group_come_in_order_and_the_first_wins_a_tie(items, count):
    groups, scores = np.array(items, int).reshape(-1, 2).T
    ranked = [sorted(np.flatnonzero(groups == g), key=lambda i: -scores[i]) for g in range(4)]

    best, ranks = best_in_groups(groups, scores, count)

    assert list(zip(ranks, best, strict=True)) == [p for r in ranked for p in enumerate(r[:count])]


@layouts
@pytest.mark.parametrize("row", [-1, 3])
def test_rows_and_shapes_that_do_not_exist_are_refused(layout, row):
    matrix, good, bad = layout(np.eye(3, dtype=np.float32)), np.array([0]), np.array([row])
    for left, right in [(good, bad), (bad, good)]:
        with pytest.raises(IndexError):
            row_dots(matrix, left, matrix, right)
    with pytest.raises(ValueError, match="shapes"):
        Sparse.of(np.eye(4)) @ matrix
    with pytest.raises(ValueError, match="shapes"):
        row_dots(matrix, good, layout(np.eye(4)), good)


def test_a_column_beyond_the_width_is_refused():
    with pytest.raises(ValueError, match="indices"):
        Sparse.of(csr_array(([1.0], [7], [0, 1]), shape=(1, 3)))


def test_a_loop_runs_where_its_code_cannot_be_kept(monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.setattr("numba.config.CACHE_DIR", "/dev/null/cache")

    check = loops.compiled(loops.check.py_func)

    assert check.stats.cache_path is None
    with pytest.raises(IndexError):
        check(np.array([2]), 2)
