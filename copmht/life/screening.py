"""Choosing the few events that EM scores each story against."""

from collections.abc import Collection
from functools import reduce
from operator import add

import numpy as np

from copmht.engine.likelihoods import emphasis, flatten
from copmht.engine.matrices import (
    Floats,
    Ints,
    Mask,
    Matrix,
    best_in_groups,
    dense,
    entries_above,
    is_sparse,
    scale_rows,
    unit_rows,
)
from copmht.engine.memory import Memory
from copmht.engine.model import Model
from copmht.engine.synthetic import Synthetic
from copmht.engine.window import NONE, Window
from copmht.life.population import Population, key_block

FLOOR = 0.12  # below this similarity no prior can lift an event over clutter
FAINT = 0.02  # words of a state that add too little to matter here
LIKELY = 0.01  # a weight that holds a slot against any offer
SCORES_AT_ONCE = 2**21


def screen(model: Model, population: Population, rows: Ints, events: Ints) -> Mask:
    """Offer some events to some stories. Returns the stories whose candidates changed."""
    window = population.window
    if model.exhaustive:
        return _offer_all(window, len(population.events))
    changed = np.zeros(len(window), bool)
    changed[_offer_similar(model, window, population.memory, window.blocks, rows, events)] = True
    changed[_offer_partners(model, window, changed, rows)] = True
    return changed


def screen_again(model: Model, population: Population, events: Ints) -> Mask:
    """The same for the whole window: by the key block alone, which costs far less when sparse."""
    window, key = population.window, key_block(population.window.blocks)
    has_key = window.energy[key] > 0
    changed = np.zeros(len(window), bool)
    for blocks, stories in [([key], has_key), (list(window.blocks), ~has_key)]:
        rows = np.flatnonzero(stories)
        changed[_offer_similar(model, window, population.memory, blocks, rows, events)] = True
    changed[_offer_partners(model, window, changed, np.arange(len(window)))] = True
    return changed


def _offer_similar(
    model: Model, window: Window, memory: Memory, blocks: Collection[str], rows: Ints, events: Ints
) -> Ints:
    if not len(rows) or not len(events):
        return np.zeros(0, int)
    synthetic = Synthetic(window.keeping(blocks), memory, events)
    views = [rows] if model.sharing == 1 else [rows[window.domain[rows] == v] for v in (0, 1)]
    offers = []
    for domain, view in enumerate(views):
        cells = synthetic.newest(np.full((len(events), 1), domain))
        directions = model.dynamics.states(synthetic, cells, model.sharing).totals.map(_columns)
        for chunk in np.array_split(view, 1 + len(view) * len(events) // SCORES_AT_ONCE):
            weights = emphasis({name: window.energy[name][chunk] for name in blocks})
            products = [
                _product(window.blocks[name], chunk, weights[name], directions[name])
                for name in blocks
            ]
            total = reduce(add, map(dense, products)) if len(products) > 1 else products[0]
            story, event, score = entries_above(total, FLOOR)
            offers.append((chunk[story], events[event], score))
    return _offer(window, *map(np.concatenate, zip(*offers, strict=True)))


def _product(stories: Matrix, rows: Ints, weights: Floats, directions: Matrix) -> Matrix:
    if is_sparse(stories) or weights.all():
        return scale_rows(stories[rows], weights) @ directions
    present = np.flatnonzero(weights)  # as when few stories have an image
    product = np.zeros((len(rows), directions.shape[1]), stories.dtype)
    product[present] = _product(stories, rows[present], weights[present], directions)
    return product


def _offer_partners(model: Model, window: Window, changed: Mask, rows: Ints) -> Ints:
    """Each story of a pair is offered the other's new and likely candidates."""
    paired = rows[window.partner[rows] != NONE]
    if not model.coupling or not len(paired):
        return np.zeros(0, int)
    givers, takers = np.r_[paired, window.partner[paired]], np.r_[window.partner[paired], paired]
    worthwhile = changed[givers, None] | (window.weights[givers] > LIKELY)
    pair, slot = np.nonzero(worthwhile & (window.candidates[givers] != NONE))
    return _offer(window, takers[pair], window.candidates[givers[pair], slot], 1 / (1 + slot))


def _columns(totals: Matrix) -> Matrix:
    """(width, events) the directions that `Direction` compares stories with."""
    if is_sparse(totals):
        return unit_rows(totals.with_values(flatten(totals.data))).above(FAINT).T
    return unit_rows(totals).T


def _offer(window: Window, rows: Ints, events: Ints, scores: Floats) -> Ints:
    """Fill each story's slots with the candidates that hold weight, then the best offers."""
    _, once = np.unique(rows * (events.max(initial=0) + 1) + events, return_index=True)
    new = once[~(window.candidates[rows[once]] == events[once, None]).any(axis=1)]
    touched, story = np.unique(rows[new], return_inverse=True)
    held, slot = np.nonzero(window.candidates[touched] != NONE)
    weight = window.weights[touched[held], slot]
    story = np.concatenate([story, held])
    events = np.concatenate([events[new], window.candidates[touched[held], slot]])
    scores = np.concatenate([scores[new], np.where(weight > LIKELY, 2 + weight, FLOOR)])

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
