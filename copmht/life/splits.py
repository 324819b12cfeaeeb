"""Finding components that hold two events: a young one can capture the start of the next."""

import numpy as np

from copmht.engine.matrices import (
    Ints,
    Mask,
    Matrix,
    column_values,
    largest,
    membership,
    row_dots,
    squared_norms,
)
from copmht.engine.window import NONE
from copmht.life.births import has_witnesses
from copmht.life.population import Population, names
from copmht.life.profiles import Profiles, mean_product

ROUNDS = 3
MAX_COSINE = 0.05  # between the part that leaves and the rest
MIN_COHESION = 0.1
MIN_REST = 2.5  # stories


def strangers(population: Population, profiles: Profiles, suspects: Mask) -> list[list[int]]:
    """Groups of stories that share names with each other, and none with the rest of their event.

    This is 2-means within each event, on names alone.
    """
    window, events = population.window, len(suspects)
    best, _ = window.best()
    rows = np.flatnonzero(np.append(suspects, False)[best] & (window.evidence > 0))
    if not len(rows):
        return []
    event, index = best[rows], np.arange(len(rows))
    words = names(window.blocks, rows)
    own, on_whole = squared_norms(words), row_dots(words, index, profiles.names, event)
    whole = squared_norms(profiles.names)

    leaves = _first_guess(words, event, profiles)
    for _ in range(ROUNDS):
        left = leaves
        parts = membership(np.where(left, event, NONE), events) @ words
        part, part_on_whole = squared_norms(parts), np.bincount(event, on_whole * left, events)
        rest = np.maximum(whole - 2 * part_on_whole + part, 1e-6)
        on_part = row_dots(words, index, parts, event)
        towards = (on_part - own * left) / np.sqrt(part + 1e-6)[event]
        leaves = towards > (on_whole - on_part - own * ~left) / np.sqrt(rest)[event]
        if (leaves == left).all():
            break

    size, squares = (np.bincount(event, w, events).astype(float) for w in (left, own * left))
    cohesion = mean_product(part, squares, size)
    cosine = (part_on_whole - part) / np.sqrt(part * rest + 1e-6)
    others = profiles.count - size
    named = (cohesion > MIN_COHESION) & (rest > MIN_COHESION * others**2)
    apart = (cosine < MAX_COSINE) & named & (others > MIN_REST)
    groups = [rows[left & (event == m)].tolist() for m in np.flatnonzero(apart)]
    return [group for group in groups if has_witnesses(population, group)]


def _first_guess(words: Matrix, event: Ints, profiles: Profiles) -> Mask:
    """Divide each event by its commonest name. The side that its earliest stories are on stays."""
    present, first, group = np.unique(event, return_index=True, return_inverse=True)
    _, top = largest(membership(group, len(present)) @ words)
    value = column_values(words, np.arange(len(event)), top[group])
    folded = profiles.count[present] - np.bincount(group)
    folded_value = column_values(profiles.names, present, top) - np.bincount(group, value)
    stays = np.where(folded > 1, folded_value > MIN_COHESION * folded, value[first] > 0)
    return np.asarray((value > 0) != stays[group])
