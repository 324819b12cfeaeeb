"""Row operations that work alike on dense and sparse feature matrices."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
Matrix = Any  # a 2-d float array or a csr_array; their operators agree but their types do not

CACHED_VALUES = 2**16  # gathered at a time, so that they stay in the processor's cache


class Blocks(dict[str, Matrix]):
    """Feature matrices with the same rows, by block name."""

    def map(self, function: Callable[[Matrix], Matrix]) -> "Blocks":
        return Blocks({name: function(matrix) for name, matrix in self.items()})

    def take(self, rows: Ints) -> "Blocks":
        return self.map(lambda matrix: matrix[rows])

    def join(self, below: "Blocks") -> "Blocks":
        return Blocks({name: stack_rows([matrix, below[name]]) for name, matrix in self.items()})


def is_sparse(matrix: Matrix) -> bool:
    return sparse.issparse(matrix)


def stack_rows(matrices: Sequence[Matrix]) -> Matrix:
    if is_sparse(matrices[0]):
        return sparse.vstack(matrices, format="csr")
    return np.concatenate(matrices)


def zero_rows(rows: int, like: Matrix) -> Matrix:
    shape = (rows, like.shape[1])
    return (csr_array if is_sparse(like) else np.zeros)(shape, dtype=like.dtype)


def dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix)


def fixed_rows(columns: Ints, values: Floats, width: int) -> Matrix:
    """A sparse matrix from two arrays of shape (rows, entries in each row)."""
    rows, entries = columns.shape
    starts = np.arange(rows + 1, dtype=np.int32) * entries
    matrix = csr_array((values.flatten(), columns.ravel().astype(np.int32), starts), (rows, width))
    matrix.eliminate_zeros()  # a product would do as much work for them as for the rest
    return matrix


def membership(group: Ints, groups: int) -> Matrix:
    """(groups, items) with a 1 where `group[item]` is the row; a negative group is none."""
    items = np.flatnonzero(group >= 0).astype(np.int32)
    where = (group[items].astype(np.int32), items)
    return csr_array((np.ones(len(items), np.float32), where), (groups, len(group)))


def per_entry(values: NDArray[Any], matrix: Matrix) -> NDArray[Any]:
    """One value for each row of a sparse matrix, repeated for each of the row's entries."""
    return np.repeat(values, matrix.indptr[1:] - matrix.indptr[:-1])


def sum_rows(values: Floats, matrix: Matrix) -> Floats:
    """Row sums of `values`, which stand in place of a sparse matrix's entries."""
    return _reduce_rows(np.add, values, matrix)


def largest_in_rows(matrix: Matrix) -> Floats:
    """Of a sparse matrix, or 0 if that is more. scipy's own `max` would sort the rows first."""
    return np.maximum(_reduce_rows(np.maximum, matrix.data, matrix), 0)


def _reduce_rows(operation: np.ufunc, values: Floats, matrix: Matrix) -> Floats:
    starts = matrix.indptr
    reduced = operation.reduceat(np.append(values, values.dtype.type(0)), starts[:-1])
    return np.where(starts[1:] > starts[:-1], reduced, 0)


def with_values(matrix: Matrix, values: Floats) -> Matrix:
    """A sparse matrix with other values in place of its entries."""
    changed = copy(matrix)  # scipy's constructor would check the pattern all over again
    changed.data = values
    changed.indices, changed.indptr = matrix.indices.copy(), matrix.indptr.copy()
    return changed


def only(matrix: Matrix, kept: Mask) -> Matrix:
    """A sparse matrix with some of its entries."""
    fewer = with_values(matrix, matrix.data * kept)
    fewer.eliminate_zeros()
    return fewer


def above(matrix: Matrix, floor: float) -> Matrix:
    """A sparse matrix without its small entries."""
    return only(matrix, np.abs(matrix.data) > floor)


def entries_above(matrix: Matrix, floor: float) -> tuple[Ints, Ints, Floats]:
    """Row, column and value of the entries above a positive floor."""
    if is_sparse(matrix):
        high = np.flatnonzero(matrix.data > floor)
        rows = np.searchsorted(matrix.indptr, high, "right") - 1
        return rows, matrix.indices[high], matrix.data[high]
    high = np.flatnonzero(matrix > floor)
    rows, columns = np.divmod(high, matrix.shape[1])
    return rows, columns, matrix[rows, columns]


def best_in_groups(groups: Ints, scores: Floats, count: int) -> tuple[Ints, Ints]:
    """Which items are among the `count` best of their group, and their ranks there."""
    order = np.lexsort((-scores, groups))
    rank = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return order[rank < count], rank[rank < count]


def squared_norms(matrix: Matrix) -> Floats:
    if is_sparse(matrix):
        return sum_rows(matrix.data**2, matrix)
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))


def scale_rows(matrix: Matrix, factors: Floats) -> Matrix:
    factors = factors.astype(matrix.dtype)
    if is_sparse(matrix):
        return with_values(matrix, matrix.data * per_entry(factors, matrix))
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
        return sum_rows(picked.data * values_at(picked, right, right_rows), picked)
    dots = np.zeros(len(left_rows), np.result_type(left, right))
    wanted = np.arange(len(dots)) if where is None else np.flatnonzero(where)
    chunk = 1 + CACHED_VALUES // left.shape[1]
    for start in range(0, len(wanted), chunk):
        part = wanted[start : start + chunk]
        pairs = left.take(left_rows[part], 0), right.take(right_rows[part], 0)
        dots[part] = np.einsum("ij,ij->i", *pairs)
    return dots


def values_at(pattern: Matrix, matrix: Matrix, rows: Ints) -> Floats:
    """For each entry (i, j) of the sparse `pattern`, `matrix[rows[i], j]`."""
    if not pattern.nnz:
        return np.zeros(0, matrix.dtype)
    if 10 * pattern.nnz > matrix.nnz:
        matrix = matrix.tocsc()  # in which scipy can bisect; far cheaper than sorting the rows
    return np.asarray(matrix[per_entry(rows, pattern), pattern.indices])
