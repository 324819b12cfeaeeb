"""How likely each event is before a story is read."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from copmht.engine.likelihoods import Comparison
from copmht.engine.matrices import Floats
from copmht.engine.memory import TIME_SCALES
from copmht.engine.synthetic import Cells, Synthetic

PSEUDO_STORIES = 10  # of clutter, so that the first few stories are not a large share


class Priors(Protocol):
    def __call__(
        self, synthetic: Synthetic, cells: Cells, comparison: Comparison, sharing: float
    ) -> Floats:
        """A logarithm for each item of the comparison."""
        ...


def step_priors(synthetic: Synthetic) -> Floats:
    """(events, 2, T) the mean weight in each step (eq. 19); uniform until it has weights."""
    counts = synthetic.counts + 1e-200
    return np.asarray(counts / counts.sum(axis=0))


class StepPriors:
    """The paper's priors: each step and domain on its own."""

    def __call__(
        self, synthetic: Synthetic, cells: Cells, comparison: Comparison, sharing: float
    ) -> Floats:
        return np.asarray(np.log(step_priors(synthetic)[cells])[comparison.cells])


def faded(synthetic: Synthetic) -> tuple[Floats, Floats]:
    """The stories around each step: each event's (events, 2, T, scales), and all (2, T, scales)."""
    window, memory = synthetic.window, synthetic.memory
    hours, steps = window.hours, len(window.hours)
    nearby = np.exp(np.abs(hours[:, None] - hours)[..., None] / -TIME_SCALES).reshape(steps, -1)
    since = np.exp((memory.hour - hours)[:, None] / TIME_SCALES)
    counts = np.concatenate([synthetic.counts, window.stories_per_step[None]])
    remembered = np.concatenate([memory.mass.take(synthetic.events, axis=0), memory.seen[None]])
    around = (counts.reshape(-1, steps) @ nearby).reshape(*counts.shape, -1)
    around += remembered[..., None, :] * since
    return around[:-1], around[-1]


def recent(synthetic: Synthetic, cells: Cells, sharing: float) -> tuple[Floats, Floats]:
    """(cells, scales) the event's stories around the cell's step, and all stories there."""
    mass, seen = faded(synthetic)
    event, domain, step = cells
    return (
        mass[event, domain, step] + sharing * mass[event, 1 - domain, step],
        (seen + sharing * seen[::-1] + PSEUDO_STORIES)[domain, step],
    )


@dataclass(frozen=True)
class SmoothedPriors:
    """Eq. 19 over neighbouring steps and both domains, as odds against clutter.

    One step of a live stream holds too few stories to tell an event's share.
    """

    strength: float = 2.6
    typical: float = 0.02  # the share at which the prior neither helps nor hinders
    floor: float = 0.003  # lets a dormant event revive

    def __call__(
        self, synthetic: Synthetic, cells: Cells, comparison: Comparison, sharing: float
    ) -> Floats:
        mass, seen = recent(synthetic, cells, sharing)
        others = np.maximum(mass.T.take(comparison.cells, axis=1) - comparison.own_share, 0)
        share = (others / seen.T.take(comparison.cells, axis=1)).sum(axis=0) / len(TIME_SCALES)
        return np.asarray(self.strength * np.log((share + self.floor) / self.typical))
