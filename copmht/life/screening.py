"""Choosing the few events that EM scores each story against."""

import numpy as np

from copmht.engine.em import Model
from copmht.engine.matrices import Ints, Mask
from copmht.engine.window import NONE
from copmht.life.population import Population
from copmht.life.profiles import profiles, similarity

FLOOR = 0.12  # below this similarity no prior can lift an event over clutter
CHUNK = 2048  # stories in one matrix product


def screen(model: Model, population: Population, rows: Ints, events: Ints) -> Mask:
    """Offer some events to some stories. Returns the stories whose candidates changed."""
    window = population.window
    changed = np.zeros(len(window), bool)
    if not len(rows) or not len(events):
        return changed
    if not model.clutter:  # every story is some event's, so every event is a candidate
        slots = np.arange(window.candidates.shape[1], dtype=np.int32)
        everything = np.where(slots < len(population.events), slots, NONE)
        window.set_candidates(rows, np.tile(everything, (len(rows), 1)))
        changed[rows] = True
        return changed

    views = [rows] if model.sharing == 1 else [rows[window.domain[rows] == v] for v in (0, 1)]
    for domain, view in enumerate(views):
        states = profiles(model.dynamics, window, population.memory, events, domain, model.sharing)
        for start in range(0, len(view), CHUNK):
            chunk = view[start : start + CHUNK]
            scores = similarity(window.blocks.take(chunk), states.totals)
            story, event = np.nonzero(scores > FLOOR)
            changed[_offer(population, chunk[story], events[event], scores[story, event])] = True
    if model.coupling:
        paired = np.flatnonzero(changed & (window.partner != NONE))
        story, slot = np.nonzero(window.candidates[paired] != NONE)
        offers = window.partner[paired[story]], window.candidates[paired[story], slot]
        changed[_offer(population, *offers, -1.0 * slot)] = True
    return changed


def _offer(population: Population, rows: Ints, events: Ints, scores: np.ndarray) -> Ints:
    """Fill each story's slots with the candidates that hold weight, then the best offers."""
    window = population.window
    new = ~(window.candidates[rows] == events[:, None]).any(axis=1)
    touched, story = np.unique(rows[new], return_inverse=True)
    held, slot = np.nonzero(window.candidates[touched] != NONE)
    weight = window.weights[touched[held], slot]
    story = np.r_[story, held]
    events = np.r_[events[new], window.candidates[touched[held], slot]]
    scores = np.r_[scores[new], np.where(weight > 0.01, 2 + weight, FLOOR)]

    _, first = np.unique(story * (len(population.events) + 1) + events, return_index=True)
    order = first[np.lexsort((-scores[first], story[first]))]
    story, events = story[order], events[order]
    rank = np.arange(len(story)) - np.searchsorted(story, story)
    candidates = np.full((len(touched), window.candidates.shape[1]), NONE, np.int32)
    fits = rank < candidates.shape[1]
    candidates[story[fits], rank[fits]] = events[fits]
    window.set_candidates(touched, candidates)
    return touched
