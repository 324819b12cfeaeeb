"""Row operations that work alike on dense and sparse feature matrices."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from copmht.engine import loops
from copmht.engine.sparse import Sparse, check_shapes

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
Matrix = Any  # a 2-d float array or a `Sparse`; their operators agree but their types do not


class Blocks(dict[str, Matrix]):
    """Feature matrices with the same rows, by block name."""

    def map(self, function: Callable[[Matrix], Matrix]) -> "Blocks":
        return Blocks({name: function(matrix) for name, matrix in self.items()})

    def take(self, rows: Ints) -> "Blocks":
        return self.map(lambda matrix: matrix[rows])

    def join(self, below: "Blocks") -> "Blocks":
        return Blocks({name: stack_rows([matrix, below[name]]) for name, matrix in self.items()})


def is_sparse(matrix: Matrix) -> bool:
    return isinstance(matrix, Sparse)


def stack_rows(matrices: Sequence[Matrix]) -> Matrix:
    return Sparse.stacked(matrices) if is_sparse(matrices[0]) else np.concatenate(matrices)


def zero_rows(rows: int, like: Matrix) -> Matrix:
    if is_sparse(like):
        starts = np.zeros(rows + 1, np.int64)
        return Sparse(np.zeros(0, like.dtype), np.zeros(0, np.int32), starts, like.width)
    return np.zeros((rows, like.shape[1]), like.dtype)


def dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix)


def fixed_rows(columns: Ints, values: Floats, width: int) -> Sparse:
    """From two arrays of shape (rows, entries in each row)."""
    starts = np.arange(0, columns.size + 1, columns.shape[1])
    return Sparse(values.ravel(), columns.astype(np.int32).ravel(), starts, width)


def membership(group: Ints, groups: int) -> Sparse:
    """(groups, items) with a 1 where `group[item]` is the row; a negative group is none."""
    items = np.flatnonzero(group >= 0)
    return Sparse.from_entries(group[items], items, np.ones(len(items)), (groups, len(group)))


def entries_above(matrix: Matrix, floor: float) -> tuple[Ints, Ints, Floats]:
    """Row, column and value of the entries above a positive floor."""
    if is_sparse(matrix):
        high = np.flatnonzero(matrix.data > floor)
        rows = np.searchsorted(matrix.indptr, high, "right") - 1
        return rows, matrix.indices[high], matrix.data[high]
    high = np.flatnonzero(matrix > floor)
    rows, columns = np.divmod(high, matrix.shape[1])
    return rows, columns, matrix[rows, columns]


def largest(matrix: Matrix) -> tuple[Floats, Ints]:
    """Each row's greatest value, and its column."""
    return matrix.largest() if is_sparse(matrix) else (matrix.max(axis=1), matrix.argmax(axis=1))


def column_values(matrix: Matrix, rows: Ints, columns: Ints) -> Floats:
    """`matrix[rows[i], columns[i]]` for each i."""
    if is_sparse(matrix):
        asked = fixed_rows(columns[:, None], np.ones((len(rows), 1), matrix.dtype), matrix.width)
        return asked.values_in(matrix, rows)
    return np.asarray(matrix[rows, columns])


def best_in_groups(groups: Ints, scores: Floats, count: int) -> tuple[Ints, Ints]:
    """Which items are among the `count` best of their group, and their ranks there."""
    items, starts = loops.grouped(groups.astype(np.int64), int(groups.max(initial=0)) + 1)
    return loops.best_in_groups(items, starts, scores.astype(float), count)


def squared_norms(matrix: Matrix) -> Floats:
    if is_sparse(matrix):
        return np.asarray(matrix.sum_rows(matrix.data**2))
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))


def scale_rows(matrix: Matrix, factors: Floats) -> Matrix:
    factors = factors.astype(matrix.dtype)
    if is_sparse(matrix):
        return matrix.with_values(matrix.data * matrix.per_entry(factors))
    return matrix * factors[:, None]


def unit_rows(matrix: Matrix) -> Matrix:
    """Rows of zeros stay zero."""
    norms = np.sqrt(squared_norms(matrix))
    return scale_rows(matrix, 1 / np.where(norms > 0, norms, 1))


def row_dots(
    left: Matrix, left_rows: Ints, right: Matrix, right_rows: Ints, where: Mask | None = None
) -> Floats:
    """`left[left_rows[i]] . right[right_rows[i]]` for each i. Put the sparser matrix first.

    Outside `where` the answer is known to be 0, as for a missing image.
    """
    if is_sparse(left):
        picked = left[left_rows]
        return np.asarray(picked.sum_rows(picked.data * picked.values_in(right, right_rows)))
    check_shapes(left.shape[1] == right.shape[1] and len(left_rows) == len(right_rows))
    dots, wanted = np.zeros(len(left_rows), left.dtype), slice(None) if where is None else where
    ours, theirs = (rows[wanted].astype(np.int64, copy=False) for rows in (left_rows, right_rows))
    dots[wanted] = loops.dense_dots(left, ours, right, theirs)
    return dots
