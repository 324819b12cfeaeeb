"""States as weighted sums of stories, folding, and the likelihood that leaves a story out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from copmht.engine.dynamics import RandomWalk
from copmht.engine.folding import fold
from copmht.engine.likelihoods import Direction
from copmht.engine.matrices import Blocks, dense, unit_rows
from copmht.engine.memory import Memory
from copmht.engine.scores import KeptScores, score
from copmht.engine.sparse import Sparse
from copmht.engine.synthetic import Synthetic
from copmht.engine.window import NONE, Window
from copmht.models import model_for
from copmht.settings import Settings

EVENTS = 3
seeds = st.integers(0, 10**6)


def random_window(seed, layout=np.asarray, stories=30):
    rng = np.random.default_rng(seed)
    features = rng.random((stories, 8)) * (rng.random((stories, 8)) < 0.5) + np.eye(1, 8)
    window = Window.of(
        np.sort(rng.integers(1, 9, stories)).astype(float),
        rng.integers(2, size=stories),
        np.full(stories, NONE),
        np.ones(stories),
        Blocks(x=layout(unit_rows(features))),
        EVENTS,
    )
    window.candidates[:] = np.arange(EVENTS)
    window.weights[:] = window.shares[:] = rng.dirichlet(np.ones(EVENTS), stories)
    return window, Memory.blank(0.0, EVENTS, window.blocks)


def newest_states(walk, window, memory):
    synthetic = Synthetic(window, memory, np.arange(EVENTS))
    totals, count = walk.states(synthetic, synthetic.newest(np.tile([0, 1], (EVENTS, 1))), 0)
    return dense(totals["x"]), count


@pytest.mark.parametrize("layout", [np.asarray, Sparse.of])
@given(seed=seeds, cut=st.integers(3, 6))
def test_folding_old_steps_leaves_the_newest_state_as_it_was(layout, seed, cut):
    walk, (window, memory) = RandomWalk(0.3), random_window(seed, layout)
    old, new = (window.take(np.flatnonzero(k)) for k in (window.hour <= cut, window.hour > cut))

    folded = newest_states(walk, new, fold(walk, old, memory))

    for actual, expected in zip(folded, newest_states(walk, window, memory), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-9)


@given(seed=seeds)
def test_without_drift_a_state_is_the_weighted_sum_of_its_stories(seed):
    window, memory = random_window(seed)
    totals, _ = newest_states(RandomWalk(0.0), window, memory)
    for event, domain in np.ndindex(EVENTS, 2):
        weights = window.shares[:, event] * (window.domain == domain)
        np.testing.assert_allclose(
            totals[2 * event + domain], weights @ window.blocks["x"], atol=1e-8
        )


@pytest.mark.parametrize(("layout", "power"), [(np.asarray, 1), (Sparse.of, 5 / 8)])
@given(seed=seeds)
def test_direction_is_the_cosine_with_all_the_other_stories(layout, power, seed):
    window, memory = random_window(seed, layout)
    rows, z = np.arange(len(window)), dense(window.blocks["x"])

    _, fast = score(model_for(Settings(drift=0)), window, memory, rows, window.candidates)

    for row, event in np.ndindex(len(window), EVENTS):
        state = ((window.shares[:, event] * (rows != row)) @ z) ** power
        naive = Direction().log_ratio(z[row] @ state / np.linalg.norm(state))
        assert fast[row, event] == pytest.approx(naive, abs=1e-3)


@given(seed=seeds, event=st.integers(0, EVENTS - 1))
def test_a_score_is_kept_until_small_changes_of_its_event_add_up(seed, event):
    window, memory = random_window(seed)
    model, rows = model_for(Settings()), np.arange(len(window))
    scores = KeptScores(model, window, memory)
    before = scores.of(rows).copy()
    window.shares[0] /= 2
    fresh = score(model, window, memory, rows, window.candidates)
    small = np.array([0.002 * window.shares[:, event].sum()])

    assert not scores.shift(np.array([event]), small).any()
    np.testing.assert_array_equal(scores.of(rows), before)
    assert scores.shift(np.array([event]), small).all()
    np.testing.assert_allclose(scores.of(rows), np.where(np.arange(EVENTS) == event, fresh, before))


def test_renumbering_adds_up_the_weights_of_merged_events():
    window, _ = random_window(0)
    before = window.weights.copy()

    assert window.renumber(np.array([0, NONE, 0])).all()

    assert (window.candidates == [0, NONE, NONE]).all()
    np.testing.assert_allclose(window.weights[:, 0], before[:, 0] + before[:, 2])
    assert not window.weights[:, 1:].any()
