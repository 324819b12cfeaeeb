"""Row operations that work alike on dense and sparse feature matrices."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
Matrix = Any  # a 2-d float array or a csr_array; their operators agree but their types do not


class Blocks(dict[str, Matrix]):
    """Feature matrices with the same rows, by block name."""

    def map(self, function: Callable[[Matrix], Matrix]) -> "Blocks":
        return Blocks({name: function(matrix) for name, matrix in self.items()})

    def take(self, rows: Ints) -> "Blocks":
        return self.map(lambda matrix: matrix[rows])

    def join(self, below: "Blocks") -> "Blocks":
        return Blocks({name: stack_rows([matrix, below[name]]) for name, matrix in self.items()})


def stack_rows(matrices: Sequence[Matrix]) -> Matrix:
    if sparse.issparse(matrices[0]):
        return sparse.vstack(matrices, format="csr")
    return np.concatenate(matrices)


def zero_rows(rows: int, like: Matrix) -> Matrix:
    shape = (rows, like.shape[1])
    return (csr_array if sparse.issparse(like) else np.zeros)(shape, dtype=like.dtype)


def dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def fixed_rows(columns: Ints, values: Floats, width: int) -> Matrix:
    """A sparse matrix from two arrays of shape (rows, entries in each row)."""
    rows, entries = columns.shape
    starts = np.arange(rows + 1, dtype=np.int32) * entries
    return csr_array((values.ravel(), columns.ravel().astype(np.int32), starts), (rows, width))


def row_of_entries(matrix: Matrix) -> Ints:
    """The row of each stored entry of a sparse matrix."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def squared_norms(matrix: Matrix) -> Floats:
    if sparse.issparse(matrix):
        return _sum_rows(matrix.data**2, matrix.indptr)
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))


def scale_rows(matrix: Matrix, factors: Floats) -> Matrix:
    factors = factors.astype(matrix.dtype)
    if sparse.issparse(matrix):
        values = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
        return csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)
    return matrix * factors[:, None]


def unit_rows(matrix: Matrix) -> Matrix:
    """Rows of zeros stay zero."""
    norms = np.sqrt(squared_norms(matrix))
    return scale_rows(matrix, 1 / np.where(norms > 0, norms, 1))


def row_dots(left: Matrix, left_rows: Ints, right: Matrix, right_rows: Ints) -> Floats:
    """`left[left_rows[i]] . right[right_rows[i]]` for each i. Put the sparser matrix first."""
    if not sparse.issparse(left):
        return np.asarray(np.einsum("ij,ij->i", left.take(left_rows, 0), right.take(right_rows, 0)))
    picked = left[left_rows]
    if not picked.nnz:
        return np.zeros(len(left_rows), left.dtype)
    met = right[np.repeat(right_rows, np.diff(picked.indptr)), picked.indices]
    return _sum_rows(picked.data * met, picked.indptr)


def _sum_rows(values: Floats, starts: Ints) -> Floats:
    sums = np.add.reduceat(np.append(values, values.dtype.type(0)), starts[:-1])
    return np.where(starts[1:] > starts[:-1], sums, 0)
