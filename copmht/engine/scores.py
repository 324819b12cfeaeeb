"""Stories against their candidates, worked out again only for events that have moved."""

import numpy as np

from copmht.engine.likelihoods import Comparison
from copmht.engine.matrices import Floats, Ints, Mask
from copmht.engine.memory import Memory
from copmht.engine.model import Model
from copmht.engine.synthetic import Cells, Synthetic
from copmht.engine.window import NONE, Window

SLACK = 0.003  # the share of an event's stories that may change before it is scored again


class Scores:
    """The scores of one run of EM, each worked out when it is asked for."""

    def __init__(self, model: Model, window: Window, memory: Memory) -> None:
        self.model, self.window, self.memory = model, window, memory

    def of(self, rows: Ints) -> Floats:
        """(2, rows, K) log priors and log likelihoods."""
        return score(self.model, self.window, self.memory, rows, self.window.candidates[rows])

    def shift(self, events: Ints, changes: Floats) -> Mask:
        """Note weight that events gained or lost. Returns the stories to be scored again."""
        return np.asarray((self.window.candidates != NONE).any(axis=1) & (len(events) > 0))


class KeptScores(Scores):
    """For stories with a few candidates each. One story cannot move a large event, and those are
    the dearest to score.
    """

    def __init__(self, model: Model, window: Window, memory: Memory) -> None:
        super().__init__(model, window, memory)
        self._known = np.full((2, *window.candidates.shape), np.nan)
        self._slack = SLACK * (memory.count.sum(axis=1) + window.sum_by_event(len(memory)))
        self._shift = np.zeros(len(memory))

    def of(self, rows: Ints) -> Floats:
        known, candidates = self._known[:, rows], self.window.candidates[rows]
        held = ~np.isnan(known[0]) & (candidates != NONE)
        new = score(self.model, self.window, self.memory, rows, np.where(held, NONE, candidates))
        self._known[:, rows] = known = np.where(held, known, new)
        return known

    def shift(self, events: Ints, changes: Floats) -> Mask:
        self._shift += np.bincount(events, changes, len(self._shift))
        moved = self._shift > self._slack
        self._shift[moved] = 0
        outdated = np.flatnonzero(np.append(moved, False)[self.window.candidates])
        self._known[0].flat[outdated] = np.nan
        stories = np.zeros(len(self.window), bool)
        stories[outdated // self._known.shape[2]] = True
        return stories


def score(model: Model, window: Window, memory: Memory, rows: Ints, candidates: Ints) -> Floats:
    """(2, rows, K) log priors and log likelihoods, after an M-step on the present weights."""
    log_prior, log_likelihood = scores = np.zeros((2, *candidates.shape))
    listed = candidates != NONE
    log_likelihood[~listed] = -np.inf
    if not listed.any():
        return scores
    events, stories = candidates[listed], np.repeat(rows, listed.sum(axis=1))
    involved, event_index = _distinct(events, len(memory))
    synthetic = Synthetic(window, memory, involved)

    wanted = event_index * (2 * synthetic.shape[2]) + window.source[stories]
    distinct, cell_index = _distinct(wanted, synthetic.counts.size)
    cells = Cells(*np.unravel_index(distinct, synthetic.shape))
    states = model.dynamics.states(synthetic, cells, model.sharing)
    comparison = Comparison(window, stories, events, states, cell_index)

    log_prior[listed] = model.priors(synthetic, cells, comparison, model.sharing)
    log_likelihood[listed] = model.likelihood(comparison)
    return scores


def _distinct(values: Ints, limit: int) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse, without the sort, for values in `range(limit)`."""
    present = np.zeros(limit, bool)
    present[values] = True
    (distinct,), index = present.nonzero(), np.empty(limit, int)
    index[distinct] = np.arange(len(distinct))
    return distinct, index[values]
