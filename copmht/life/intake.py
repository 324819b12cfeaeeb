"""From stories to rows of the window."""

from collections import Counter, defaultdict
from hashlib import blake2b

import numpy as np

from copmht.blocks import FeatureSpace
from copmht.engine.matrices import Blocks, Floats, Matrix, is_sparse, stack_rows, unit_rows
from copmht.engine.sparse import Sparse
from copmht.engine.window import NONE, Window
from copmht.life.entry import Entry


def rows_for(entries: list[Entry], hours: Floats, space: FeatureSpace, slots: int) -> Window:
    stories = [entry.story for entry in entries]
    domain = np.array([story.domain == "social" for story in stories], int)
    link = np.array([NONE if story.link is None else _number(story.link) for story in stories])
    evidence = np.array([entry.duplicate_of is None for entry in entries], float)
    blocks = space.matrices(stories)

    # A photographer's batch weighs as one story, and so do the results of one query.
    batches = [
        (row, (story.source, hours[row]))
        for row, story in enumerate(stories)
        if story.source is not None and story.domain == "social" and story.link is None
    ]
    sizes = Counter(batch for _, batch in batches)
    for row, batch in batches:
        evidence[row] /= sizes[batch]
    queries = defaultdict(list)
    for row in np.flatnonzero(link != NONE).tolist():
        queries[link[row], domain[row], hours[row]].append(row)
    if groups := [rows for rows in queries.values() if len(rows) > 1]:
        blocks = _max_pooled(blocks, groups, len(stories))
        for rows in groups:
            evidence[rows] /= len(rows)
    return Window.of(hours, domain, link, evidence, blocks, slots)


def _number(link: str) -> int:
    return int.from_bytes(blake2b(link.encode(errors="replace"), digest_size=7).digest())


def _max_pooled(blocks: Blocks, groups: list[list[int]], count: int) -> Blocks:
    """Give every row of a group the group's strongest value of each feature."""
    source = np.arange(count)
    for index, rows in enumerate(groups):
        source[rows] = count + index

    def pooled(matrix: Matrix) -> Matrix:
        pools = unit_rows(stack_rows([_strongest(matrix[np.array(rows)]) for rows in groups]))
        return stack_rows([matrix, pools])[source]

    return blocks.map(pooled)


def _strongest(rows: Matrix) -> Matrix:
    if is_sparse(rows):
        columns, place = np.unique(rows.indices, return_inverse=True)
        values = np.zeros(len(columns), rows.dtype)
        np.maximum.at(values, place, rows.data)
        return Sparse(values, columns, np.array([0, len(columns)]), rows.width)
    # Centred features have signs, and a plain maximum would push every pool the same way.
    return np.take_along_axis(rows, np.abs(rows).argmax(axis=0, keepdims=True), axis=0)
