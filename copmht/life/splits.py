"""Finding components that hold two events: a young one can capture the start of the next."""

import numpy as np

from copmht.engine.matrices import Mask, Matrix, membership, row_dots, squared_norms
from copmht.engine.window import NONE
from copmht.life.births import has_witnesses
from copmht.life.population import Population, key_block
from copmht.life.profiles import Profiles

ROUNDS = 3
MAX_COSINE = 0.15  # between the part that leaves and the rest
MIN_COHESION = 0.1
MIN_REST = 2.5  # stories


def strangers(population: Population, profiles: Profiles, suspects: Mask) -> list[list[int]]:
    """Groups of stories that are alike, and share next to nothing with the rest of their event.

    This is 2-means within each event, starting from its newest stories against all the others.
    """
    window, events = population.window, len(suspects)
    best, _ = window.best()
    rows = np.flatnonzero(np.append(suspects, False)[best] & (window.evidence > 0))
    event, index = best[rows], np.arange(len(rows))
    words: Matrix = window.blocks[key_block(window.blocks)][rows]
    own, on_whole = squared_norms(words), row_dots(words, index, profiles.words, event)
    whole = squared_norms(profiles.words)

    leaves = window.hour[rows] == window.hours[-1]
    for _ in range(ROUNDS):
        left = leaves
        parts = membership(np.where(left, event, NONE), events) @ words
        part, part_on_whole = squared_norms(parts), np.bincount(event, on_whole * left, events)
        rest = np.maximum(whole - 2 * part_on_whole + part, 1e-6)
        on_part = row_dots(words, index, parts, event)
        towards = (on_part - own * left) / np.sqrt(part + 1e-6)[event]
        leaves = towards > (on_whole - on_part - own * ~left) / np.sqrt(rest)[event]

    size = np.bincount(event, left, events)
    cohesion = (part - np.bincount(event, own * left, events)) / np.maximum(size * (size - 1), 1)
    cosine = (part_on_whole - part) / np.sqrt(part * rest + 1e-6)
    apart = (cosine < MAX_COSINE) & (cohesion > MIN_COHESION) & (profiles.count - size > MIN_REST)
    groups = [rows[left & (event == m)].tolist() for m in np.flatnonzero(apart)]
    return [group for group in groups if has_witnesses(population, group)]
