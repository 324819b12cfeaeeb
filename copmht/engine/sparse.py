"""The tracker's sparse matrix: compressed rows, with only the operations that it needs.

An advance takes hundreds of small steps on a few rows of very wide matrices. scipy checks the
operands and the result of each, which here costs several times the arithmetic.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from copmht.engine import loops
from copmht.engine.loops import Array, Csr

SPARE_ENTRIES = 2**27  # that a product may reserve without counting the columns in use


class Sparse:
    """Never changed once it is made. A row's columns are in no particular order."""

    __slots__ = ("data", "indices", "indptr", "width")

    def __init__(self, data: Array, indices: Array, indptr: Array, width: int) -> None:
        self.data, self.indices, self.indptr, self.width = data, indices, indptr, width

    @classmethod
    def of(cls, matrix: Any) -> "Sparse":
        """From a dense array, or one of scipy's."""
        rows = csr_array(matrix, copy=True)
        rows.check_format()
        indices, indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int64)
        return cls(rows.data, indices, indptr, rows.shape[1])

    @classmethod
    def from_entries(
        cls, rows: Array, columns: Array, values: Array, shape: tuple[int, int]
    ) -> "Sparse":
        order, starts = loops.grouped(rows.astype(np.int64, copy=False), shape[0])
        return cls(values[order], columns[order].astype(np.int32), starts, shape[1])

    @classmethod
    def stacked(cls, matrices: Sequence["Sparse"]) -> "Sparse":
        sizes = np.concatenate([[0], *(matrix.sizes for matrix in matrices)])
        data = np.concatenate([matrix.data for matrix in matrices])
        indices = np.concatenate([matrix.indices for matrix in matrices])
        return cls(data, indices, sizes.cumsum(), matrices[0].width)

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.width

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    @property
    def sizes(self) -> Array:
        """The number of entries in each row."""
        return np.subtract(self.indptr[1:], self.indptr[:-1])

    @property
    def rows(self) -> Array:
        """The row of each entry."""
        return self.per_entry(np.arange(len(self)))

    @property
    def csr(self) -> Csr:
        return self.data, self.indices, self.indptr

    @property
    def T(self) -> "Sparse":
        return Sparse.from_entries(self.indices, self.rows, self.data, self.shape[::-1])

    def __getitem__(self, rows: Array) -> "Sparse":
        return Sparse(*loops.take(self.csr, rows.astype(np.int64, copy=False)), self.width)

    def __matmul__(self, matrix: Any) -> Any:
        return sum_of_products((self, matrix))

    def with_values(self, values: Array) -> "Sparse":
        return Sparse(values, self.indices, self.indptr, self.width)

    def astype(self, dtype: np.dtype[Any]) -> "Sparse":
        return self if dtype == self.data.dtype else self.with_values(self.data.astype(dtype))

    def only(self, kept: Array) -> "Sparse":
        """With some of its entries."""
        return Sparse(*loops.only(self.csr, kept), self.width)

    def above(self, floor: float) -> "Sparse":
        """Without its small entries."""
        return self.only(np.abs(self.data) > floor)

    def per_entry(self, values: Array) -> Array:
        """One value for each row, repeated for each of the row's entries."""
        return values.repeat(self.sizes)

    def sum_rows(self, values: Array) -> Array:
        """Row sums of `values`, which stand in place of the entries."""
        return loops.row_sums(values, self.indptr)

    def largest(self) -> tuple[Array, Array]:
        """Each row's greatest entry and its column, the first of equals; or 0 and 0."""
        return loops.row_maxima(self.csr)

    def values_in(self, other: "Sparse", rows: Array) -> Array:
        """For each entry (i, j), `other[rows[i], j]`."""
        check_shapes(self.shape == (len(rows), other.width))
        spread, _ = _scratch(int(self.width).bit_length(), other.dtype)
        return loops.values_at(self.csr, other.csr, rows.astype(np.int64, copy=False), spread)

    def toarray(self) -> Array:
        array = np.zeros(self.shape, self.dtype)
        np.add.at(array.ravel(), self.rows * self.width + self.indices, self.data)
        return array


def sum_of_products(*terms: tuple[Sparse, Any]) -> Any:
    """The sum of `weights @ matrix`, for matrices that are all sparse or all dense.

    It has the precision of the last matrix.
    """
    rows, like = len(terms[0][0]), terms[-1][1]
    width, dtype = like.shape[1], like.dtype
    check_shapes(all(w.shape == (rows, len(m)) and m.shape[1] == width for w, m in terms))
    if isinstance(like, Sparse):
        columns = width
        if rows * width > SPARE_ENTRIES:
            columns = sum(int(np.count_nonzero(np.bincount(m.indices))) for _, m in terms)
        pairs = tuple((w.astype(dtype).csr, m.astype(dtype).csr) for w, m in terms)
        scratch = _scratch(int(width).bit_length(), dtype)
        return Sparse(*loops.sparse_products(pairs, rows * columns, *scratch), width)
    sums = np.zeros((rows, width), dtype)
    for weights, matrix in terms:
        loops.add_dense_product(sums, weights.astype(dtype).csr, np.ascontiguousarray(matrix))
    return sums


def check_shapes(match: bool) -> None:
    """A compiled loop would read past the end of an array."""
    if not match:
        raise ValueError("the shapes of the operands do not match")


@lru_cache(maxsize=32)
def _scratch(bits: int, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """A dense row of zeros, and one of flags. Clearing new ones would cost more than most loops.

    A loop leaves them clear, and holds the interpreter's lock, so threads can share them.
    """
    return np.zeros(2**bits, dtype), np.zeros(2**bits, bool)
