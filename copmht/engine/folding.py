"""The warm start's other half: steps that leave the window become part of the prior."""

import numpy as np

from copmht.engine.dynamics import Dynamics
from copmht.engine.matrices import Matrix, is_sparse
from copmht.engine.memory import Memory
from copmht.engine.priors import faded
from copmht.engine.synthetic import Synthetic
from copmht.engine.window import Window

KEPT_WORDS = 256  # of a sparse state: the rest hardly moves a score, and would grow without end


def fold(dynamics: Dynamics, leaving: Window, memory: Memory) -> Memory:
    """The Kalman filter's state after the leaving steps, which then never count again."""
    synthetic = Synthetic(leaving, memory, np.arange(len(memory)))
    cells = synthetic.newest(np.tile([0, 1], (len(memory), 1)))
    totals, count = dynamics.states(synthetic, cells, sharing=0)
    return Memory(
        float(leaving.hours[-1]),
        count.reshape(-1, 2),
        totals.map(_pruned),
        *(stories[..., -1, :] for stories in faded(synthetic)),
    )


def _pruned(totals: Matrix) -> Matrix:
    if not is_sparse(totals):
        return totals
    kept = totals.data != 0
    for row in np.flatnonzero(totals.sizes > 1.5 * KEPT_WORDS):
        start, end = totals.indptr[row : row + 2]
        heaviest_first = start + np.argsort(-np.abs(totals.data[start:end]), kind="stable")
        kept[heaviest_first[KEPT_WORDS:]] = False
    return totals.only(kept)
