import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.base import clone

from benchmarks import stone_soup
from copmht.estimator import COPMHT
from copmht.simulate import two_domains


def test_one_iteration_agrees_with_stone_soup():
    problem = stone_soup.make_problem(events=3, steps=10, points=8, measured=(0, 2))
    ours, theirs = stone_soup.ours(problem), stone_soup.theirs(problem)
    weights = np.exp(np.hstack(theirs._compute_log_weights()))[1:].T  # row 0 is clutter
    theirs._iterate()

    assert ((weights > 0.05) & (weights < 0.95)).any(), "some points must be in doubt"
    for column, track in enumerate(theirs.tracks):  # a set, so match tracks by their seeds
        event = np.abs(problem.seeds - np.ravel(track[0].mean)).sum(axis=1).argmin()
        np.testing.assert_allclose(ours.weights_[0][:, event], weights[:, column], atol=1e-9)
        states = [np.ravel(state.mean) for state in track[1:]]
        np.testing.assert_allclose(ours.states_[0][:, event], states, atol=1e-7)
        covariances = [state.covar for state in track[1:]]
        np.testing.assert_allclose(ours.covariances_[0][:, event], covariances, atol=1e-7)


def test_tracks_lie_closer_to_the_truth_than_the_points_do():
    problem = stone_soup.make_problem(events=3, steps=10, points=8, measured=(0, 2))
    errors = (stone_soup.ours(problem, iterations=30).states_[0] - problem.truth)[..., [0, 2]]
    assert np.sqrt((errors**2).mean()) < 0.5  # a point's own error is 1.1


def test_coupling_lifts_the_noisy_domain():
    def right(coupling):
        return np.mean(
            [
                COPMHT(coupling, noise=data.noise).fit(*data[:4]).labels_[1] == data.labels
                for data in map(two_domains, range(4))
            ]
        )

    assert right(1.0) > right(0.0) + 0.15


@pytest.mark.parametrize("model", ["paper", "live"])
def test_sparse_input_gives_sparse_states_and_is_left_unchanged(model):
    data = two_domains(steps=5)
    X = [csr_matrix(x) for x in data.X]
    fitted = clone(COPMHT(model=model, noise=data.noise)).fit(X, *data[1:4])

    assert [states.shape for states in fitted.states_] == [(5, 5, 12), (5, 5, 20)]
    assert fitted.covariances_[1].shape == fitted.priors_[1].shape == (5, 5)
    assert len(fitted.trace_) == fitted.n_iter_
    assert np.array_equal(X[0].toarray(), data.X[0])
    if model == "paper":
        from_dense = COPMHT(noise=data.noise).fit(*data[:4])
        np.testing.assert_allclose(fitted.states_[0].toarray(), from_dense.states_[0], atol=1e-8)


def test_a_likelihood_of_ones_own_is_used():
    data = two_domains(steps=3)
    favour = COPMHT(likelihood=lambda comparison: 50.0 * (comparison.events == 2)).fit(*data[:4])
    assert (favour.labels_[0] == 2).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"times": [np.zeros(3, int)] * 2}, "one whole step number"),
        ({"times": [np.arange(400) * 10] * 2}, "more than 500 steps"),
        ({"seeds": [np.zeros((5, 12)), np.zeros((4, 20))]}, r"seeds\[1\] has shape"),
        ({"pairs": [[0, 400]]}, "each pair needs"),
        ({"X": [np.full((400, 12), np.nan)] * 2}, "NaN"),
    ],
)
def test_bad_arguments_are_named(change, message):
    data = two_domains()
    arguments = {"X": data.X, "times": data.times, "seeds": data.seeds, "pairs": data.pairs}
    with pytest.raises(ValueError, match=message):
        COPMHT().fit(**arguments | change)
