"""New events: a few independent stories that are alike, and that no event explains."""

import numpy as np

from copmht.engine.matrices import Ints
from copmht.engine.window import NONE
from copmht.life.population import Population
from copmht.life.profiles import similarity

WITNESSES = 3
CLOSENESS = 0.35


def found_events(population: Population, fresh: Ints, coupled: bool) -> Ints:
    """Start events around fresh stories, and give them those stories' weights."""
    window, entries = population.window, population.roster.entries
    free = (window.best()[0] == NONE) & (window.evidence > 0)
    seeds, others = fresh[free[fresh]], np.flatnonzero(free)
    if not len(seeds) or len(others) < WITNESSES:
        return np.zeros(0, int)
    close = similarity(window.blocks.take(seeds), window.blocks.take(others)) > CLOSENESS
    if not coupled:
        close &= window.domain[seeds, None] == window.domain[others]
    sizes = close.sum(axis=1)
    groups = []
    for seed in np.argsort(-sizes, kind="stable")[: (sizes >= WITNESSES).sum()]:
        group = others[close[seed] & free[others]]
        voices = {entries[r].story.source or r for r in group.tolist() if entries[r].is_witness}
        if free[seeds[seed]] and len(voices) >= WITNESSES:
            free[group] = False
            groups.append(group)
    if not groups:
        return np.zeros(0, int)
    born = population.add_events(len(groups), window.hours[-1])
    rows = np.concatenate(groups)
    window.candidates[rows, -1] = np.repeat(born, [len(group) for group in groups])
    window.weights[rows] = np.eye(window.weights.shape[1])[-1]
    window.shares[rows] = window.weights[rows] * window.evidence[rows, None]
    return born
