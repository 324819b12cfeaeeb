"""The inner loops of the matrix operations, compiled by numba.

They check the row numbers that they are given, but trust each matrix to be well formed.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Csr = tuple[Array, Array, Array]  # values, their columns (int32), and where rows start (int64)
Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(loop: Loop) -> Loop:
    """Compile on first use, and keep the result for later runs. Sums may be taken in any order."""
    try:
        return cast(Loop, numba.njit(loop, fastmath={"reassoc"}, cache=True))
    except RuntimeError:  # no folder can be written, as in a read-only container
        return cast(Loop, numba.njit(loop, fastmath={"reassoc"}))


@compiled
def span(starts: Array, row: int) -> range:
    """The places of a row's entries. Unsigned, or each use would test for a negative index."""
    return range(np.uint64(starts[row]), np.uint64(starts[row + 1]))


@compiled
def check(rows: Array, count: int) -> None:
    for row in rows:
        if not 0 <= row < count:
            raise IndexError("a row number is out of range")


@compiled
def grouped(groups: Array, count: int) -> tuple[Array, Array]:
    """The items in order of their group, and where each group starts: a counting sort."""
    check(groups, count)
    starts, order, end = np.zeros(count + 1, np.int64), np.empty(len(groups), np.int64), 0
    for group in groups:
        starts[group] += 1
    for group in range(len(starts)):
        end += starts[group]
        starts[group] = end
    for item in range(len(groups) - 1, -1, -1):
        starts[groups[item]] -= 1
        order[starts[groups[item]]] = item
    return order, starts


@compiled
def row_sums(values: Array, starts: Array) -> Array:
    sums = np.zeros(len(starts) - 1, values.dtype)
    for row in range(len(sums)):
        total = sums[row]
        for entry in span(starts, row):
            total += values[entry]
        sums[row] = total
    return sums


@compiled
def row_maxima(matrix: Csr) -> tuple[Array, Array]:
    values, columns, starts = matrix
    maxima, places = np.zeros(len(starts) - 1, values.dtype), np.zeros(len(starts) - 1, np.int32)
    for row in range(len(maxima)):
        for entry in span(starts, row):
            value, column = values[entry], columns[entry]
            if value > maxima[row] or (value == maxima[row] and column < places[row]):
                maxima[row], places[row] = value, column
    return maxima, places


@compiled
def take(matrix: Csr, rows: Array) -> Csr:
    values, columns, starts = matrix
    check(rows, len(starts) - 1)
    ends, size = np.zeros(len(rows) + 1, np.int64), 0
    for i, row in enumerate(rows):
        ends[i + 1] = ends[i] + starts[row + 1] - starts[row]
    new_values, new_columns = np.empty(ends[-1], values.dtype), np.empty(ends[-1], np.int32)
    for row in rows:
        for entry in span(starts, row):
            new_values[size], new_columns[size] = values[entry], columns[entry]
            size += 1
    return new_values, new_columns, ends


@compiled
def only(matrix: Csr, kept: Array) -> Csr:
    values, columns, starts = matrix
    new_values, new_columns = np.empty(len(kept), values.dtype), np.empty(len(kept), np.int32)
    ends, size = np.zeros(len(starts), np.int64), 0
    for row in range(len(starts) - 1):
        for entry in span(starts, row):
            new_values[size], new_columns[size] = values[entry], columns[entry]
            size += kept[entry]  # or else the next entry overwrites it
        ends[row + 1] = size
    return new_values[:size], new_columns[:size], ends


@compiled
def sparse_products(terms: tuple[tuple[Csr, Csr], ...], most: int, sums: Array, met: Array) -> Csr:
    """The sum of `weights @ matrix`, each row gathered in a dense one (Gustavson, 1978).

    It has at `most` so many entries. `sums` and `met` are clear rows, and are left clear.
    """
    rows, dtype, room = len(terms[0][0][2]) - 1, sums.dtype, 0
    for (_, sources, _), (_, _, starts) in terms:
        for source in sources:
            room += starts[source + 1] - starts[source]
    room = min(room, most) + 1
    new_values, new_columns = np.empty(room, dtype), np.empty(room, np.int32)
    ends, size = np.zeros(rows + 1, np.int64), 0
    for row in range(rows):
        for (weights, sources, weight_starts), (values, columns, starts) in terms:
            for term in span(weight_starts, row):
                weight = weights[term]
                if weight == 0:
                    continue
                for entry in span(starts, sources[term]):
                    new_columns[size] = column = np.uint32(columns[entry])
                    size += not met[column]
                    met[column] = True
                    sums[column] += weight * values[entry]
        ends[row + 1] = size
        for entry in span(ends, row):
            column = np.uint32(new_columns[entry])
            new_values[entry], sums[column], met[column] = sums[column], 0, False
    return new_values[:size], new_columns[:size], ends


@compiled
def add_dense_product(sums: Array, sparse: Csr, matrix: Array) -> None:
    weights, sources, starts = sparse
    for row in range(len(sums)):
        for term in span(starts, row):
            weight, source = weights[term], sources[term]
            if weight != 0:
                for column in range(sums.shape[1]):
                    sums[row, column] += weight * matrix[source, column]


@compiled
def dense_dots(left: Array, left_rows: Array, right: Array, right_rows: Array) -> Array:
    check(left_rows, len(left))
    check(right_rows, len(right))
    dots = np.zeros(len(left_rows), left.dtype)
    for i in range(len(dots)):
        dot, ours, theirs = dots[i], left_rows[i], right_rows[i]
        for column in range(left.shape[1]):
            dot += left[ours, column] * right[theirs, column]
        dots[i] = dot
    return dots


@compiled
def values_at(pattern: Csr, matrix: Csr, rows: Array, spread: Array) -> Array:
    """Each row of `matrix` is spread out once, for all the rows of `pattern` that ask for it."""
    (_, wanted, wanted_starts), (values, columns, starts) = pattern, matrix
    found = np.empty(len(wanted), values.dtype)
    askers, asker_starts = grouped(rows, len(starts) - 1)
    for row in range(len(starts) - 1):
        if asker_starts[row] < asker_starts[row + 1]:
            for entry in span(starts, row):
                spread[np.uint32(columns[entry])] += values[entry]
            for place in span(asker_starts, row):
                for entry in span(wanted_starts, askers[place]):
                    found[entry] = spread[np.uint32(wanted[entry])]
            for entry in span(starts, row):
                spread[np.uint32(columns[entry])] = 0
    return found


@compiled
def best_in_groups(items: Array, starts: Array, scores: Array, count: int) -> tuple[Array, Array]:
    """An insertion sort within each group, of which only the first `count` places are kept."""
    best, ranks, size = np.empty(len(items), np.int64), np.empty(len(items), np.int64), 0
    for group in range(len(starts) - 1):
        first = size
        for place in span(starts, group):
            item, slot = items[place], size
            while slot > first and scores[best[slot - 1]] < scores[item]:
                best[slot] = best[slot - 1]
                slot -= 1
            best[slot], ranks[size] = item, size - first
            size += size - first < count
    return best[:size], ranks[:size]
