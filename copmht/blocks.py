"""Feature blocks: compact bytes on a story, matrices in the tracker."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from copmht.records import Block

Matrix = NDArray[np.float32] | csr_array  # stories x width


def dense_block(values: ArrayLike, fingerprint: str = "", *, exact: bool = False) -> Block:
    """Half precision suits unit vectors; `exact` keeps single precision for any other scale."""
    row = np.asarray(values, "<f4" if exact else "<f2")
    return Block(fingerprint, row.size, row.tobytes(), None, "<f4" if exact else "<f2")


def sparse_block(columns: ArrayLike, values: ArrayLike, width: int, fingerprint: str = "") -> Block:
    """`columns` are distinct and ascending."""
    return Block(
        fingerprint,
        width,
        np.asarray(values, "<f2").tobytes(),
        np.asarray(columns, "<u4").tobytes(),
    )


def stack(blocks: Sequence[Block | None], like: Block) -> Matrix:
    """One row per block, in the layout of `like`. A missing block is a row of zeros."""
    present = [block for block in blocks if block is not None]
    values = np.frombuffer(b"".join([b.values for b in present]), like.dtype).astype(np.float32)
    if like.columns is None:
        matrix = np.zeros((len(blocks), like.width), np.float32)
        matrix[[block is not None for block in blocks]] = values.reshape(-1, like.width)
        return matrix
    columns = np.frombuffer(b"".join([b.columns or b"" for b in present]), "<u4").astype(np.int32)
    sizes = [len(b.columns or b"") // 4 if b else 0 for b in blocks]
    starts = np.cumsum([0, *sizes], dtype=np.int32)
    return csr_array((values, columns, starts), shape=(len(blocks), like.width))
