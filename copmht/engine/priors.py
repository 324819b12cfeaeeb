"""How likely each event is before a story is read."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from copmht.engine.likelihoods import Comparison
from copmht.engine.matrices import Floats
from copmht.engine.memory import TIME_SCALES, Memory
from copmht.engine.synthetic import Cells, Synthetic
from copmht.engine.window import Window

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


def stories_per_step(window: Window) -> Floats:
    """(2, T)"""
    steps = len(window.hours)
    counts = np.bincount(window.domain * steps + window.step, window.evidence, 2 * steps)
    return np.asarray(counts, float).reshape(2, steps)


def faded(counts: Floats, remembered: Floats, window: Window, memory: Memory) -> Floats:
    """(..., T, scales) stories around each step, from `counts` (..., T) and the memory's."""
    hours = window.hours
    nearby = np.exp(-np.abs(hours[:, None] - hours)[..., None] / TIME_SCALES)
    since = np.exp((memory.hour - hours)[:, None] / TIME_SCALES)
    return np.asarray(np.tensordot(counts, nearby, 1) + remembered[..., None, :] * since)


def recent(synthetic: Synthetic, cells: Cells, sharing: float) -> tuple[Floats, Floats]:
    """(cells, scales) the event's stories around the cell's step, and all stories there."""
    window, memory = synthetic.window, synthetic.memory
    mass = faded(synthetic.counts, memory.mass[synthetic.events], window, memory)
    seen = faded(stories_per_step(window), memory.seen, window, memory)
    event, domain, step = cells
    return (
        mass[event, domain, step] + sharing * mass[event, 1 - domain, step],
        seen[domain, step] + sharing * seen[1 - domain, step] + PSEUDO_STORIES,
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
        others = np.maximum(mass[comparison.cells] - comparison.own_share[:, None], 0)
        share = (others / seen[comparison.cells]).mean(axis=1)
        return np.asarray(self.strength * np.log((share + self.floor) / self.typical))
