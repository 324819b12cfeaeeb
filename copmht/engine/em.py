"""The CO-PMHT loop: the domains in turn, each against the other's newest parameters.

States and priors are functions of the window's weights, so the M-step runs on demand, for the
events that the next E-step asks about. Weights that stay in the window are the warm start.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from copmht.engine.dynamics import Dynamics
from copmht.engine.likelihoods import Comparison, Likelihood
from copmht.engine.matrices import Floats, Ints, Mask
from copmht.engine.memory import Memory
from copmht.engine.priors import Priors
from copmht.engine.synthetic import Cells, Synthetic
from copmht.engine.window import NONE, Window


@dataclass(frozen=True)
class Model:
    likelihood: Likelihood
    dynamics: Dynamics
    priors: Priors
    coupling: float  # lambda
    exchange: bool  # couple by the paper's rule alone, or else by products and shared states
    clutter: bool
    margin: float = np.inf  # log odds beyond which a candidate is dropped or a story settled

    @property
    def exhaustive(self) -> bool:
        """Whether every event is a candidate of every story."""
        return self.margin == np.inf

    @property
    def sharing(self) -> float:
        return 0.0 if self.exchange else self.coupling


class Iteration(NamedTuple):
    log_likelihood: float  # of the window, under the parameters that the E-step used
    weight_change: float  # the largest
    disagreement: float


def run_em(
    model: Model, window: Window, memory: Memory, stale: Mask, tolerance: float, max_iterations: int
) -> list[Iteration]:
    """Update the window's weights in place, starting from the `stale` stories.

    A story is scored again only when a candidate of its has gained or lost weight. If the
    cap is reached, `stale` is left holding the stories that still wait.
    """
    stale &= (window.candidates != NONE).any(axis=1)
    trace = []
    for _ in range(max_iterations):
        largest = 0.0
        for domain in (0, 1):
            rows = np.flatnonzero(stale & (window.domain == domain))
            if not len(rows):
                continue
            stale[rows] = False
            candidates, before = window.candidates[rows], window.shares[rows]
            update_weights(model, window, memory, rows)
            change = np.abs(window.shares[rows] - before)
            largest = max(largest, change.max())
            moved = np.zeros(len(memory) + 1, bool)
            moved[candidates[change > tolerance]] = True
            unsettled = np.flatnonzero(~window.settled)
            stale[unsettled] |= moved[window.candidates[unsettled]].any(axis=1)
        trace.append(Iteration(window.log_likelihood.sum(), largest, disagreement(window)))
        if largest <= tolerance:
            break
    return trace


def update_weights(model: Model, window: Window, memory: Memory, rows: Ints) -> None:
    """The E-step (eq. 11) for stories of one domain, coupled to their partners (eq. 14, 16)."""
    candidates = window.candidates[rows]
    log_prior, log_likelihood = scores(model, window, memory, rows, candidates)
    log_joint = log_prior + log_likelihood
    window.fit[rows] = log_likelihood[np.arange(len(rows)), log_joint.argmax(axis=1)]
    weights, window.log_likelihood[rows] = normalise(log_joint, model.clutter)
    coupled = weights.copy()

    paired = np.flatnonzero(window.partner[rows] != NONE)
    if model.coupling and len(paired):
        partners = window.partner[rows[paired]]
        other = np.add(*scores(model, window, memory, partners, candidates[paired]))
        if model.exchange:
            theirs, _ = normalise(other, model.clutter)
            coupled[paired] += model.coupling * (theirs - weights[paired])
        else:
            log_joint[paired] += model.coupling * other
            weights[paired] = coupled[paired] = normalise(log_joint[paired], model.clutter)[0]

    best = log_joint.max(axis=1, initial=0 if model.clutter else -np.inf)
    close = log_joint > best[:, None] - model.margin
    window.settled[rows] = close.sum(axis=1) + (model.clutter & (best < model.margin)) < 2
    window.candidates[rows] = np.where(close, candidates, NONE)
    window.weights[rows] = weights * close
    window.shares[rows] = coupled * close * window.evidence[rows, None]


def scores(
    model: Model, window: Window, memory: Memory, rows: Ints, candidates: Ints
) -> tuple[Floats, Floats]:
    """(rows, K) log priors and log likelihoods, after an M-step on the window's present weights."""
    listed = candidates != NONE
    events, stories = candidates[listed], np.repeat(rows, listed.sum(axis=1))
    involved, event_index = _distinct(events, len(memory))
    synthetic = Synthetic(window, memory, involved)

    steps = synthetic.shape[2]
    wanted = (2 * event_index + window.domain[stories]) * steps + window.step[stories]
    distinct, cell_index = _distinct(wanted, synthetic.counts.size)
    cells = Cells(*np.unravel_index(distinct, synthetic.shape))
    states = model.dynamics.states(synthetic, cells, model.sharing)
    comparison = Comparison(window, stories, events, states, cell_index)

    log_prior, log_likelihood = np.zeros(candidates.shape), np.full(candidates.shape, -np.inf)
    log_prior[listed] = model.priors(synthetic, cells, comparison, model.sharing)
    log_likelihood[listed] = model.likelihood(comparison)
    return log_prior, log_likelihood


def normalise(log_joint: Floats, clutter: bool) -> tuple[Floats, Floats]:
    """Weights, and each story's log likelihood. Clutter's log joint is 0."""
    top = log_joint.max(axis=1, initial=0 if clutter else -np.inf)
    joint = np.exp(log_joint - top[:, None])
    total = joint.sum(axis=1) + (np.exp(-top) if clutter else 0)
    return joint / total[:, None], top + np.log(total)


def disagreement(window: Window) -> float:
    """The Kullback-Leibler divergence of the social weights from the news weights (eq. 12).

    It is the mean over pairs. Without pairs, each domain's mean weights stand in for one.
    """
    news = np.flatnonzero((window.partner != NONE) & (window.domain == 0))
    if len(news):
        social = window.partner[news]
        ours, theirs = window.weights[news], window.weights[social]
        if (window.candidates[news] != window.candidates[social]).any():
            same = window.candidates[news, :, None] == window.candidates[social, None]
            theirs = np.einsum("nko,no->nk", same, theirs)
    elif len(window) and window.domain.min() < window.domain.max():
        cells = 2 * (window.candidates + 1) + window.domain[:, None]
        sums = np.bincount(cells.ravel(), window.weights.ravel(), 2 * window.candidates.max() + 4)
        ours, theirs = (sums.reshape(-1, 2) / np.bincount(window.domain)).T[:, None]
    else:
        return 0.0
    ours, theirs = (np.c_[w, 1 - w.sum(axis=1)].clip(1e-3) for w in (ours, theirs))
    return max(0.0, float((ours * np.log(ours / theirs)).sum(axis=1).mean()))


def _distinct(values: Ints, limit: int) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse, without the sort, for values in `range(limit)`."""
    present = np.zeros(limit, bool)
    present[values] = True
    return np.flatnonzero(present), (np.cumsum(present) - 1)[values]
