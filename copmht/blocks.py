"""Feature blocks: compact bytes on a story, matrices in the tracker."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from copmht.centring import Centre
from copmht.engine.matrices import Blocks, Matrix, scale_rows, squared_norms
from copmht.engine.sparse import Sparse
from copmht.records import Block, Story, StoryError

MAX_BLOCKS = 8
MAX_DENSE_WIDTH = 2**14
MAX_SPARSE_WIDTH = 2**20
MAX_VALUE = 1e15  # its square still fits single precision
CENTRED = ("meaning", "image")  # by their featurizers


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
    starts = np.cumsum([0, *sizes])
    return Sparse(values, columns, starts, like.width)


class FeatureSpace(Struct):
    """The blocks that a tracker has met. The first of each name sets the layout for the rest."""

    layouts: dict[str, Block] = {}
    centres: dict[str, Centre] = {}

    def admit(self, story: Story) -> None:
        """Raise `StoryError`, and change nothing, unless the story's features fit."""
        if not story.features:
            raise StoryError("no usable text, image or vector")
        for name, block in story.features.items():
            _check(name, block, self.layouts.get(name, block))
        if not story.features.keys() <= self.layouts.keys():
            if len(self.layouts.keys() | story.features.keys()) > MAX_BLOCKS:
                raise StoryError(f"a watch takes at most {MAX_BLOCKS} kinds of feature")
            for name, block in sorted(story.features.items()):
                self.layouts.setdefault(name, block)

    def observe(self, stories: Sequence[Story]) -> None:
        """Learn the centres of users' own dense blocks."""
        for name, layout in self.layouts.items():
            if layout.columns is None and name not in CENTRED:
                vectors = self._uncentred(name, stories)
                blank = Centre(vectors[:0], np.zeros(layout.width, np.float32))
                self.centres.setdefault(name, blank).observe(vectors[vectors.any(axis=1)])

    def matrices(self, stories: Sequence[Story]) -> Blocks:
        blocks = Blocks((name, self._uncentred(name, stories)) for name in self.layouts)
        for name, centre in self.centres.items():
            if centre.mean.any():
                present = blocks[name].any(axis=1, keepdims=True)
                blocks[name] = _scaled(name, blocks[name] - present * centre.mean)
        return blocks

    def _uncentred(self, name: str, stories: Sequence[Story]) -> Matrix:
        return _scaled(name, stack([s.features.get(name) for s in stories], self.layouts[name]))


def _scaled(name: str, matrix: Matrix) -> Matrix:
    """Rows of unit length. Words may be shorter, since their length says how telling they are."""
    shortest = 1 if name == "words" else 1e-30
    return scale_rows(matrix, 1 / np.maximum(np.sqrt(squared_norms(matrix)), shortest))


def _check(name: str, block: Block, layout: Block) -> None:
    if block.width != layout.width:
        raise StoryError(f"{name} has {block.width} dimensions, but this watch has {layout.width}")
    if block.fingerprint != layout.fingerprint:
        raise StoryError(
            f"{name} has the foreign fingerprint {block.fingerprint!r}: "
            f"this watch has {layout.fingerprint!r}"
        )
    if block.dtype != layout.dtype or (block.columns is None) != (layout.columns is None):
        raise StoryError(f"{name} is not encoded like this watch's earlier stories")
    limit = MAX_DENSE_WIDTH if block.columns is None else MAX_SPARSE_WIDTH
    if not 0 < block.width <= limit:
        raise StoryError(f"{name} has {block.width} dimensions; the limit is {limit}")

    half = block.dtype == "<f2"
    count = block.width if block.columns is None else len(block.columns) / 4
    if len(block.values) != count * (2 if half else 4) or count % 1:
        raise StoryError(f"{name} has the wrong number of values for its dimensions")
    if block.columns and max(memoryview(block.columns).cast("I")) >= block.width:
        raise StoryError(f"{name} has a column beyond its {block.width} dimensions")
    # Without numpy for the usual case, which would cost more than tracking the story: a half
    # is NaN or infinite when the five exponent bits, all in its second byte, are set.
    if (
        block.values[1::2].translate(None, _FINITE_HIGH_BYTES)
        if half
        else not (np.abs(np.frombuffer(block.values, "<f4")) < MAX_VALUE).all()
    ):
        raise StoryError(f"{name} has a value that is NaN, infinite or too large")


_FINITE_HIGH_BYTES = bytes(byte for byte in range(256) if byte & 0x7C != 0x7C)
