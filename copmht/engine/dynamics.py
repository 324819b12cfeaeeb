"""The second half of the M-step: event states, smoothed over the window (eq. 25)."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from copmht.engine.matrices import Blocks, Floats, dense, fixed_rows, is_sparse
from copmht.engine.smoother import LinearModel, smooth
from copmht.engine.sparse import sum_of_products
from copmht.engine.synthetic import Cells, Synthetic


class States(NamedTuple):
    """Expected measurements H x, one row for each cell: total / count."""

    totals: Blocks
    counts: Floats


class Dynamics(Protocol):
    def states(self, synthetic: Synthetic, cells: Cells, sharing: float) -> States:
        """`sharing` is how much the other domain's state is blended in, where it can be."""
        ...


@dataclass(frozen=True)
class RandomWalk:
    """F = H = I, and Q and R multiples of I: for features of any width, dense or sparse.

    Every smoothed state is then a weighted sum of the prior and the synthetic measurements.
    Smoothing unit vectors in their place gives those weights, at a cost free of the width.
    """

    drift: float  # Q / R, an hour

    def smooth(self, synthetic: Synthetic, since: int) -> tuple[Floats, Floats]:
        """Weights (T - since, events, 2, 1 + T) of the prior and the measurements, and variances
        over R.
        """
        events, _, steps = synthetic.shape
        one, unit = np.ones(()), np.eye(steps + 1)[:, None, None, :]
        weights, variances = smooth(
            LinearModel(F=one, H=one, Q=one * self.drift, R=one),
            prior_mean=unit[0].T.repeat(2 * events, axis=2).T,  # so that numpy loops over events
            prior_covariance=1 / synthetic.prior_counts.reshape(-1, 1, 1),
            measurements=unit[1:],
            counts=synthetic.counts.reshape(-1, steps).T,
            gaps=synthetic.gaps,
            since=since,
        )
        shape = (steps - since, events, 2)
        return weights.reshape(*shape, steps + 1), variances.reshape(shape)

    def states(self, synthetic: Synthetic, cells: Cells, sharing: float) -> States:
        window, memory = synthetic.window, synthetic.memory
        events, _, steps = synthetic.shape
        since = int(cells.step.min(initial=steps - 1))
        place = (cells.step - since) * events + cells.event
        weights, variances = (
            smoothed.reshape(-1, *smoothed.shape[2:]).take(place, axis=0)
            for smoothed in self.smooth(synthetic, since)
        )

        # Each domain's state counts by its precision, and the other one's also by `sharing`.
        blend = np.array([[1, sharing], [sharing, 1]], float).take(cells.domain, axis=0)
        counts = blend / variances  # (cells, 2)
        gains = weights * counts[..., None]

        prior_rows = 2 * synthetic.events[cells.event][:, None] + np.arange(2)
        prior_gains = gains[..., 0] / synthetic.prior_counts.take(cells.event, axis=0)
        of_prior = fixed_rows(prior_rows, prior_gains, 2 * len(memory))
        sources = 2 * steps * cells.event[:, None] + np.arange(2 * steps)
        of_stories = fixed_rows(sources, gains[..., 1:], 2 * steps * events) @ synthetic.averaging
        totals = Blocks()
        for name, features in window.blocks.items():
            wanted = of_stories
            if not is_sparse(features):  # a missing image is still a whole row of zeros
                present = window.energy[name].take(wanted.indices) > 0
                wanted = wanted.with_values(wanted.data * present)
            totals[name] = sum_of_products((of_prior, memory.totals[name]), (wanted, features))
        return States(totals, counts[:, 0] + counts[:, 1])


class LinearDomain(NamedTuple):
    """One domain of `LinearGaussian`: the block it measures, its model and its events' priors."""

    block: str
    model: LinearModel
    prior_means: Floats  # (M, d)
    prior_covariances: Floats  # (M, d, d)

    def smooth(self, synthetic: Synthetic, domain: int) -> tuple[Floats, Floats]:
        """Means (T, events, d) and covariances (T, events, d, d)."""
        measurements = dense(synthetic.averaging @ synthetic.window.blocks[self.block])
        means, covariances = smooth(
            self.model,
            self.prior_means[synthetic.events, :, None],
            self.prior_covariances[synthetic.events],
            measurements.reshape(*synthetic.shape, -1, 1)[:, domain].swapaxes(0, 1),
            synthetic.counts[:, domain].T,
            synthetic.gaps,
        )
        return means[..., 0], covariances


@dataclass(frozen=True)
class LinearGaussian:
    """General F, H, Q and R for each domain: for few dimensions. Only pairs couple the domains."""

    domains: tuple[LinearDomain, ...]

    def states(self, synthetic: Synthetic, cells: Cells, sharing: float) -> States:
        totals = synthetic.window.blocks.map(lambda z: np.zeros((len(cells.event), z.shape[1])))
        for index, domain in enumerate(self.domains):
            if (here := cells.domain == index).any():
                means, _ = domain.smooth(synthetic, index)
                states = means[cells.step[here], cells.event[here]]
                totals[domain.block][here] = states @ domain.model.H.T
        return States(totals, np.ones(len(cells.event)))
