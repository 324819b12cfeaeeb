from dataclasses import replace
from itertools import pairwise

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from scipy.special import logsumexp

from copmht import Follow, Settings, Tracker
from copmht import advance as advance_module
from copmht.engine.em import run_em, update_weights
from copmht.engine.matrices import Blocks
from copmht.engine.memory import Memory
from copmht.engine.scores import Scores
from copmht.engine.window import NONE, Window
from copmht.estimator import COPMHT
from copmht.models import DAMPING, model_for
from copmht.simulate import busy_stream, two_domains


def log_posterior(model, data, drift):
    """Written out from the model: the stories' mixture likelihood and the paths' prior."""
    total = 0.0
    for v, (x, noise) in enumerate(zip(data.X, data.noise, strict=True)):
        states, priors = model.states_[v], model.priors_[v]
        distances = ((x[:, None] - states[data.times[v]]) ** 2).sum(axis=2)
        total += logsumexp(np.log(priors[data.times[v]]) - distances / (2 * noise), axis=1).sum()
        total -= ((states[0] - data.seeds[v]) ** 2).sum() / (2 * noise * (1 + drift))
        total -= (np.diff(states, axis=0) ** 2).sum() / (2 * noise * drift)
    return total


@pytest.mark.parametrize("seed", range(3))
def test_the_papers_log_posterior_never_falls_without_coupling(seed):
    data, drift = two_domains(seed, steps=8), 0.02
    fits = [
        COPMHT(0, noise=data.noise, drift=drift, tol=0, max_iter=n).fit(*data[:4])
        for n in range(1, 16)
    ]
    posteriors = [log_posterior(model, data, drift) for model in fits]
    assert all(after >= before - 1e-8 for before, after in pairwise(posteriors))
    assert posteriors[-1] > posteriors[0] + 1


def test_with_full_coupling_each_domain_is_updated_with_the_others_weights():
    data = two_domains(steps=4)
    model = COPMHT(1, noise=data.noise, tol=1e-9, max_iter=500).fit(*data[:4])
    for v in (0, 1):
        theirs = model.weights_[1 - v].reshape(4, -1, 5).mean(axis=1)
        np.testing.assert_allclose(model.priors_[v], theirs, atol=1e-4)


def test_without_coupling_the_domains_are_independent():
    data = two_domains(steps=6)
    settings = {"coupling": 0, "tol": 0, "max_iter": 10}
    both = COPMHT(noise=data.noise, **settings).fit(*data[:4])
    alone = COPMHT(noise=data.noise[1], **settings).fit(data.X[1:], data.times[1:], data.seeds[1:])
    np.testing.assert_allclose(both.weights_[1], alone.weights_[0], atol=1e-9)


def mean_iterations(settings):
    tracker, seen = Tracker(settings), set()
    for story, label in busy_stream(0.5, 1500, 6):
        tracker.advance(story.time)
        if label and label not in seen:
            seen.add(label)
            tracker.follow(Follow(name=label, example=story))
        tracker.add(story)
    return np.mean([report.iterations for report in tracker.take_reports()[3:]])


def test_warm_starts_take_fewer_iterations_than_cold_ones(monkeypatch):
    settings = Settings.paper(step=3600, noise=0.15, tolerance=1e-3, max_iterations=200)
    warm = mean_iterations(settings)
    associate = advance_module.Cycle.associate

    def associate_cold(cycle, fresh):
        window = cycle.population.window
        window.weights[:], window.shares[:], window.candidates[:] = 0, 0, -1
        associate(cycle, fresh)

    monkeypatch.setattr(advance_module.Cycle, "associate", associate_cold)
    assert warm < mean_iterations(settings)


def swapping_pair():
    """Two like stories in two like events: each fits best where the other is."""
    stories = np.array([[0.6, 0.8, 0.0], [0.6, 0.8, 0.0]])
    window = Window.of(
        np.ones(2), np.zeros(2, int), np.full(2, NONE), np.ones(2), Blocks(x=stories), 2
    )
    window.candidates[:] = [0, 1]
    window.weights[:] = window.shares[:] = np.eye(2)
    memory = Memory.blank(0.0, 2, window.blocks)
    memory.totals["x"][::2], memory.count[:, 0] = [[12, 0, 16], [12, 0, -15.8]], 20
    memory.mass[:] = 20
    return window, memory


@pytest.mark.parametrize(("damping", "converges"), [(0, False), (DAMPING, True)])
def test_damping_ends_the_swapping_of_two_stories(damping, converges):
    model = replace(model_for(Settings()), damping=damping)
    trace = run_em(model, *swapping_pair(), np.ones(2, bool), 0.05, 50)
    assert (trace[-1].weight_change <= 0.05) == converges


@hypothesis.settings(max_examples=5)
@hypothesis.given(seed=st.integers(0, 10**6))
def test_kept_scores_give_the_weights_that_fresh_ones_would(seed):
    tracker = Tracker(Settings(step=3600))
    for story, _ in busy_stream(0.2, 10_000, 3, seed):
        tracker.advance(story.time)
        tracker.add(story)
    population = tracker._saved.standing.population
    window, kept = population.window, population.window.weights.copy()
    rows = np.flatnonzero(~window.settled)

    update_weights(Scores(model_for(tracker.settings), window, population.memory), rows)

    assert len(rows) > 10
    assert np.abs(window.weights - kept)[rows].max(axis=1).mean() < tracker.settings.tolerance
