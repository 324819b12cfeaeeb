"""One small tracking problem, set up alike for us and for Stone Soup's `PMHTTracker`."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import (
    CombinedLinearGaussianTransitionModel,
    ConstantVelocity,
)
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.smoother.kalman import KalmanSmoother
from stonesoup.tracker.pmht import PMHTTracker
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.updater.kalman import KalmanUpdater

from copmht.engine.matrices import Floats, Ints
from copmht.engine.smoother import LinearModel
from copmht.estimator import COPMHT

START, SECOND = datetime(2020, 1, 1), timedelta(seconds=1)
MOTION = CombinedLinearGaussianTransitionModel([ConstantVelocity(0.01)] * 2)


class Problem(NamedTuple):
    """Targets in a plane at nearly constant velocity: a state is (x, dx, y, dy)."""

    model: LinearModel
    seeds: Floats  # (events, 4)
    truth: Floats  # (steps, events, 4)
    points: Floats
    steps: Ints


def make_problem(events: int, steps: int, points: int, measured: tuple[int, ...]) -> Problem:
    rng = np.random.default_rng(0)
    F, Q = (
        np.asarray(MOTION.matrix(time_interval=SECOND)),
        np.asarray(MOTION.covar(time_interval=SECOND)),
    )
    model = LinearModel(F, np.eye(4)[list(measured)], Q, np.eye(len(measured)) + 0.2)
    path = [rng.normal(size=(events, 4)) * [2 * events, 0.5, 2 * events, 0.5]]
    for _ in range(steps):
        path.append(path[-1] @ F.T + rng.multivariate_normal(np.zeros(4), Q, events))
    truth, step = np.array(path[1:]), np.repeat(np.arange(steps), points)
    noise = rng.multivariate_normal(np.zeros(len(measured)), model.R, len(step))
    z = truth[step, rng.integers(events, size=len(step))] @ model.H.T + noise
    return Problem(model, path[0] + rng.normal(0, 0.1, (events, 4)), truth, z, step)


def ours(problem: Problem, iterations: int = 1) -> COPMHT:
    estimator = COPMHT(linear_models=[problem.model], max_iter=iterations)
    return estimator.fit([problem.points], [problem.steps], [problem.seeds])


def theirs(problem: Problem) -> Any:
    """A tracker that has read the points and is ready for `_iterate`. Clutter is negligible."""
    H, R = problem.model.H, problem.model.R
    sensor = LinearGaussian(ndim_state=4, mapping=tuple(H.argmax(axis=1)), noise_covar=R)
    times = [START + (step + 1) * SECOND for step in range(len(problem.truth))]
    scans = [
        (time, [Detection(z, timestamp=time) for z in problem.points[problem.steps == step]])
        for step, time in enumerate(times)
    ]
    tracker = PMHTTracker(
        detector=scans,
        predictor=KalmanPredictor(MOTION),
        smoother=KalmanSmoother(MOTION),
        updater=KalmanUpdater(sensor),
        meas_range=np.tile([-1e3, 1e3], (len(H), 1)),
        clutter_rate=1e-280,
        batch_len=len(scans),
        overlap_len=0,
        init_priors=[GaussianState(seed, np.eye(4), timestamp=START) for seed in problem.seeds],
        update_log_pi=True,
    )
    iter(tracker)._add_measurements()
    return tracker
