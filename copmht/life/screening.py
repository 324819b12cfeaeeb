"""Choosing the few events that EM scores each story against."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from scipy import sparse

from copmht.engine.em import Model
from copmht.engine.likelihoods import emphasis, flatten
from copmht.engine.matrices import (
    Blocks,
    Floats,
    Ints,
    Mask,
    Matrix,
    above,
    best_in_groups,
    entries_above,
    scale_rows,
    unit_rows,
    with_values,
)
from copmht.engine.synthetic import Synthetic
from copmht.engine.window import NONE, Window
from copmht.life.population import Population, key_block

FLOOR = 0.12  # below this similarity no prior can lift an event over clutter
FAINT = 0.02  # words of a state that add too little to matter here
SCORES_AT_ONCE = 2**21


def screen(
    model: Model, population: Population, rows: Ints, events: Ints, *, by_key: bool = False
) -> Mask:
    """Offer some events to some stories. Returns the stories whose candidates changed.

    `by_key` looks at the key block alone, which costs far less when that is sparse.
    """
    window = population.window
    changed = np.zeros(len(window), bool)
    if not len(rows) or not len(events):
        return changed
    if model.exhaustive:
        return _offer_all(window, len(population.events))

    if by_key:
        key = key_block(window.blocks)
        seen = replace(window, blocks=Blocks({key: window.blocks[key]}))
    else:
        seen = window
    synthetic, weights = Synthetic(seen, population.memory, events), emphasis(seen.energy)
    views = [rows] if model.sharing == 1 else [rows[window.domain[rows] == v] for v in (0, 1)]
    offers = []
    for domain, view in enumerate(views):
        cells = synthetic.newest(np.full((len(events), 1), domain))
        directions = model.dynamics.states(synthetic, cells, model.sharing).totals.map(_columns)
        for chunk in np.array_split(view, 1 + len(view) * len(events) // SCORES_AT_ONCE):
            story, event, score = entries_above(_scores(seen, chunk, weights, directions), FLOOR)
            offers.append((chunk[story], events[event], score))
    changed[_offer(window, *map(np.concatenate, zip(*offers, strict=True)))] = True

    paired = np.flatnonzero(changed & (window.partner != NONE))
    if model.coupling and len(paired):
        story, slot = np.nonzero(window.candidates[paired] != NONE)
        theirs = window.partner[paired[story]], window.candidates[paired[story], slot]
        changed[_offer(window, *theirs, 1 / (1 + slot))] = True
    return changed


def _columns(totals: Matrix) -> Matrix:
    """(width, events) the directions that `Direction` compares stories with."""
    if sparse.issparse(totals):
        return above(unit_rows(with_values(totals, flatten(totals.data))), FAINT).T.tocsr()
    return unit_rows(totals).T


def _scores(window: Window, rows: Ints, weights: dict[str, Floats], directions: Blocks) -> Matrix:
    products = [
        scale_rows(stories[rows], weights[name][rows]) @ directions[name]
        for name, stories in window.blocks.items()
    ]
    return reduce(add, products)


def _offer(window: Window, rows: Ints, events: Ints, scores: Floats) -> Ints:
    """Fill each story's slots with the candidates that hold weight, then the best offers."""
    _, once = np.unique(rows * (events.max(initial=0) + 1) + events, return_index=True)
    new = once[~(window.candidates[rows[once]] == events[once, None]).any(axis=1)]
    touched, story = np.unique(rows[new], return_inverse=True)
    held, slot = np.nonzero(window.candidates[touched] != NONE)
    weight = window.weights[touched[held], slot]
    story = np.concatenate([story, held])
    events = np.concatenate([events[new], window.candidates[touched[held], slot]])
    scores = np.concatenate([scores[new], np.where(weight > 0.01, 2 + weight, FLOOR)])

    candidates = np.full((len(touched), window.candidates.shape[1]), NONE, np.int32)
    best, rank = best_in_groups(story, scores, candidates.shape[1])
    candidates[story[best], rank] = events[best]
    window.set_candidates(touched, candidates)
    return touched


def _offer_all(window: Window, events: int) -> Mask:
    slots = np.arange(window.candidates.shape[1], dtype=np.int32)
    everything = np.where(slots < events, slots, NONE)
    changed = np.asarray((window.candidates != everything).any(axis=1))
    scored = np.flatnonzero(changed & window.weights.any(axis=1))
    window.set_candidates(scored, np.tile(everything, (len(scored), 1)))
    window.candidates[:] = everything
    return changed
