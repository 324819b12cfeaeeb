"""New events: a few independent stories that are more like each other than like any event."""

from itertools import pairwise

import numpy as np

from copmht.blocks import FeatureSpace
from copmht.engine.likelihoods import Direction, blend, emphasis, other_names, sum_names
from copmht.engine.matrices import (
    Blocks,
    Floats,
    Ints,
    Matrix,
    best_in_groups,
    entries_above,
    is_sparse,
    row_dots,
)
from copmht.engine.window import NONE, Window
from copmht.life.population import Population, key_block
from copmht.life.reserve import Reserve

WITNESSES = 3
CLOSENESS = 0.32  # of the others to the first
POOR_FIT = 0.33  # a story less like its event than this may still found another
SHORTLIST = 0.14  # likeness in the key block that makes two stories worth comparing in full
TELLING = 0.1  # a lighter word cannot put a story on the shortlist
NEIGHBOURS, RECALLED = 256, 4  # at most, for one story
SCORES_AT_ONCE = 2**22


def unexplained(window: Window) -> Ints:
    poor = window.fit < Direction().log_ratio(np.array(POOR_FIT))
    return np.flatnonzero((poor | (window.best()[0] == NONE)) & (window.evidence > 0))


def recall(reserve: Reserve, window: Window, seeds: Ints, space: FeatureSpace) -> Ints:
    """The stories in reserve that are close to one of the seeds."""
    if not len(reserve):
        return np.zeros(0, int)
    ((name, keys),) = reserve.keys.items()
    seed, row = _shortlist(window.blocks[name][seeds], keys, RECALLED)
    rows, index = np.unique(row, return_inverse=True)
    if not len(rows):
        return rows
    stories = space.matrices([entry.story for entry in reserve.roster.take(rows).entries])
    return np.unique(row[_similarity(window, seeds[seed], stories, index) > CLOSENESS])


def has_witnesses(population: Population, rows: list[int]) -> bool:
    entries = population.roster.entries
    voices = {entries[row].story.source or row for row in rows if entries[row].is_witness}
    return len(voices) >= WITNESSES


def founders(population: Population, seeds: Ints, others: Ints, coupled: bool) -> list[list[int]]:
    """Each seed with its close neighbours among `others`: the largest first, no story twice."""
    window = population.window
    if len(others) < WITNESSES:
        return []
    keys = window.blocks[key_block(window.blocks)]
    seed, other = _shortlist(keys[seeds], keys[others], NEIGHBOURS)
    seed, other = seeds[seed], others[other]
    apart = (seed != other) & (coupled | (window.domain[seed] == window.domain[other]))
    seed, other = seed[apart], other[apart]
    similarity = _similarity(window, seed, window.blocks, other)
    fit = np.where(window.best()[0] == NONE, -np.inf, window.fit)
    better = Direction().log_ratio(similarity) > np.maximum(fit[seed], fit[other])
    close = (similarity > CLOSENESS) & better

    firsts, starts = np.unique(seed[close], return_index=True)
    neighbours, spans = other[close].tolist(), pairwise([*starts.tolist(), close.sum()])
    around = [[row, *neighbours[a:b]] for row, (a, b) in zip(firsts.tolist(), spans, strict=True)]
    groups: list[list[int]] = []
    taken: set[int] = set()
    for rows in sorted(around, key=len, reverse=True):
        group = [row for row in rows if row not in taken]
        if rows[0] not in taken and has_witnesses(population, group):
            groups.append(group)
            taken.update(group)
    return groups


def _shortlist(queries: Matrix, keys: Matrix, count: int) -> tuple[Ints, Ints]:
    """Pairs of a query and one of its nearest keys, by query."""
    if is_sparse(queries):
        queries = queries.above(TELLING)
    size = max(1, SCORES_AT_ONCE // max(len(keys), 1)) * (32 if is_sparse(keys) else 1)
    pairs = []
    for chunk in np.split(np.arange(len(queries)), range(size, len(queries), size)):
        key, query, score = entries_above(keys @ queries[chunk].T, SHORTLIST)
        best, _ = best_in_groups(query, score, count)
        pairs.append((chunk[query[best]], key[best]))
    query, key = map(np.concatenate, zip(*pairs, strict=True))
    return query, key


def _similarity(left: Window, left_rows: Ints, right: Blocks, right_rows: Ints) -> Floats:
    energy = {name: values[left_rows] for name, values in left.energy.items()}
    cosines = {}
    strangeness: Floats = np.zeros(1)
    for name, matrix in left.blocks.items():
        if name == "words" and is_sparse(matrix):
            ours, theirs = matrix[left_rows], right[name]
            terms = ours.data * ours.values_in(theirs, right_rows)
            own = sum_names(ours.data**2, ours), sum_names(theirs.data**2, theirs)[right_rows]
            cosines[name] = ours.sum_rows(terms)
            strangeness = other_names(np.minimum(*own), sum_names(terms, ours))
        else:
            cosines[name] = row_dots(matrix, left_rows, right[name], right_rows, energy[name] > 0)
    return blend(cosines, emphasis(energy, words=1)) - strangeness  # two stories share few words
