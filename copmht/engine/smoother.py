"""A Kalman filter and Rauch-Tung-Striebel smoother for many events at once (eq. 25).

A mean has shape (d, k): k columns that share one d x d covariance. A general model has k = 1.
Scalar noise is d = 1 with one column per feature, so its gains are scalars whatever the width.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from copmht.engine.matrices import Floats


class LinearModel(NamedTuple):
    """x(t) = F x(t - 1) + noise of covariance Q; z = H x + noise of covariance R (eq. 1)."""

    F: Floats
    H: Floats
    Q: Floats
    R: Floats


def smooth(
    model: LinearModel,
    prior_mean: Floats,
    prior_covariance: Floats,
    measurements: Floats,
    counts: Floats,
    gaps: Floats,
    since: int = 0,
) -> tuple[Floats, Floats]:
    """Smoothed means (T, M, d, k) and covariances (T, M, d, d), from step `since` on.

    The prior, (M, d, k) and (M, d, d), is one transition before the first step. Measurements are
    (T, M, p, k), each with covariance R / count (eq. 24), so a count of 0 is a missing one.
    Step t gets process noise Q * gaps[t]. Means and measurements may broadcast over M.
    """
    F, H, Q, R = model
    # On 1 x 1 matrices, plain arithmetic gives the same result several times faster.
    scalar = H.size == 1
    dot = np.multiply if scalar else np.matmul
    solve = _divide if scalar else np.linalg.solve

    x, P = prior_mean, prior_covariance
    predicted: deque[tuple[Floats, Floats]] = deque(maxlen=len(gaps) - since)
    filtered = predicted.copy()
    counts = np.ascontiguousarray(counts)[..., None, None]
    for z, count, gap in zip(measurements, counts, gaps, strict=True):
        x, P = dot(F, x), dot(dot(F, P), F.T) + Q * gap
        predicted.append((x, P))
        HP = dot(H, P)
        weighted = count * HP
        gain = solve(dot(weighted, H.T) + R, weighted).mT  # P H' (H P H' + R / count)^-1
        x, P = x + dot(gain, z - dot(H, x)), P - dot(gain, HP)
        filtered.append((x, P))

    means, covariances = [x], [P]
    filtered.pop()
    for (x, P), (x_next, P_next) in zip(reversed(filtered), reversed(predicted), strict=False):
        gain = solve(P_next, dot(F, P)).mT  # P F' P_next^-1
        means.append(x + dot(gain, means[-1] - x_next))
        covariances.append(P + dot(dot(gain, covariances[-1] - P_next), gain.mT))
    return np.array(means[::-1]), np.array(covariances[::-1])


def _divide(a: Floats, b: Floats) -> Floats:
    return b / a
