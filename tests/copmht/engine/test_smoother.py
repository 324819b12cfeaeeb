import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

from copmht.engine.smoother import LinearModel, smooth


def textbook(model, mean, covariance, measurements, counts, gaps):
    """Condition the joint Gaussian of the whole path on all measurements at once."""
    F, H, Q, R = model
    steps, d = len(gaps), len(mean)
    reach = np.zeros((steps, d, steps + 1, d))  # of the prior and each step's noise on each state
    for t in range(steps):
        for source in range(t + 2):
            reach[t, :, source] = np.linalg.matrix_power(F, t + 1 - source)
    reach = reach.reshape(steps * d, -1)
    path_mean = reach[:, :d] @ mean
    path = reach @ block_diag(covariance, *(Q * gap for gap in gaps)) @ reach.T
    if len(seen := np.flatnonzero(counts)):
        observe = np.kron(np.eye(steps)[seen], H)
        noise = block_diag(*(R / counts[t] for t in seen))
        gain = path @ observe.T @ np.linalg.inv(observe @ path @ observe.T + noise)
        path_mean = path_mean + gain @ (measurements[seen].ravel() - observe @ path_mean)
        path = path - gain @ observe @ path
    return path_mean.reshape(steps, d), np.einsum("titj->tij", path.reshape(steps, d, steps, d))


def positive(rng, size):
    root = rng.normal(size=(size, size))
    return root @ root.T + 0.2 * np.eye(size)


@given(
    seed=st.integers(0, 10**6),
    d=st.integers(1, 4),
    p=st.integers(1, 3),
    steps=st.integers(1, 6),
    columns=st.integers(1, 3),
)
def test_matches_the_dense_textbook_posterior(seed, d, p, steps, columns):
    rng, events = np.random.default_rng(seed), 2
    F, H = rng.uniform(-1, 1, (d, d)), rng.normal(size=(p, d))
    model = LinearModel(F, H, positive(rng, d), positive(rng, p))
    prior = rng.normal(size=(events, d, columns))
    prior_covariance = np.array([positive(rng, d) for _ in range(events)])
    z = rng.normal(size=(steps, events, p, columns))
    counts = rng.uniform(0.1, 5, (steps, events)) * (rng.random((steps, events)) < 0.7)
    gaps = rng.uniform(0.5, 3, steps)

    means, covariances = smooth(model, prior, prior_covariance, z, counts, gaps)

    for m, k in np.ndindex(events, columns):
        expected = textbook(
            model, prior[m, :, k], prior_covariance[m], z[:, m, :, k], counts[:, m], gaps
        )
        np.testing.assert_allclose(means[:, m, :, k], expected[0], atol=1e-7)
        np.testing.assert_allclose(covariances[:, m], expected[1], atol=1e-7)
