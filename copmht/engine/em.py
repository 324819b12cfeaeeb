"""The CO-PMHT loop: the domains in turn, each against the other's newest parameters.

States and priors are functions of the window's weights, so the M-step runs on demand, for the
events that the next E-step asks about. Weights that stay in the window are the warm start.
"""

from typing import NamedTuple

import numpy as np

from copmht.engine.matrices import Floats, Ints, Mask
from copmht.engine.memory import Memory
from copmht.engine.model import Model
from copmht.engine.scores import KeptScores, Scores, score
from copmht.engine.window import NONE, Window

UNDAMPED = 2  # iterations in which a story that turns round is only finding its place


class Iteration(NamedTuple):
    log_likelihood: float  # of the window, under the parameters that the E-step used
    weight_change: float  # the largest
    disagreement: float


def run_em(
    model: Model, window: Window, memory: Memory, stale: Mask, tolerance: float, max_iterations: int
) -> list[Iteration]:
    """Update the window's weights in place, starting from the `stale` stories.

    Stories are updated all at once, each left out of its own state, so two of a small event can
    swap places for ever; damping ends that. If the cap is reached, `stale` is left holding the
    stories that still wait.
    """
    stale &= (window.candidates != NONE).any(axis=1)
    scores = (Scores if model.exhaustive else KeptScores)(model, window, memory)
    moves, trace = np.zeros(window.shares.shape), []
    for iteration in range(max_iterations):
        largest = 0.0
        for domain in (0, 1):
            rows = np.flatnonzero(stale & (window.domain == domain))
            if not len(rows):
                continue
            candidates, before = window.candidates[rows], window.shares[rows]
            update_weights(scores, rows)
            move = window.shares[rows] - before
            stale[rows] = False
            if model.damping and iteration >= UNDAMPED:
                turned = (move * moves[rows]).sum(axis=1) < -(tolerance**2)
                listed = window.candidates[rows[turned]] != NONE
                window.shares[rows[turned]] -= model.damping * move[turned] * listed
                stale[rows[turned]] = True
            moves[rows], change = move, np.abs(move)
            largest, large = max(largest, change.max()), change > tolerance
            stale |= scores.shift(candidates[large], change[large]) & ~window.settled
        trace.append(Iteration(window.log_likelihood.sum(), largest, disagreement(window)))
        if largest <= tolerance:
            break
    return trace


def update_weights(scores: Scores, rows: Ints) -> None:
    """The E-step (eq. 11) for stories of one domain, coupled to their partners (eq. 14, 16)."""
    model, window = scores.model, scores.window
    candidates = window.candidates[rows]
    log_prior, log_likelihood = scores.of(rows)
    log_joint = log_prior + log_likelihood
    window.fit[rows] = log_likelihood[np.arange(len(rows)), log_joint.argmax(axis=1)]
    weights, window.log_likelihood[rows] = normalise(log_joint, model.clutter)
    coupled = weights.copy()

    paired = np.flatnonzero(window.partner[rows] != NONE)
    if model.coupling and len(paired):
        partners = window.partner[rows[paired]]
        other = score(model, window, scores.memory, partners, candidates[paired]).sum(axis=0)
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
    both = np.array([ours, theirs])
    with_clutter = np.concatenate([both, 1 - both.sum(axis=2, keepdims=True)], axis=2)
    ours, theirs = np.maximum(with_clutter, 1e-3)
    return max(0.0, float((ours * np.log(ours / theirs)).sum() / len(ours)))
