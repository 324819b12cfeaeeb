"""Each event as one direction per block, for quick comparisons outside EM."""

from typing import NamedTuple

import numpy as np

from copmht.engine.dynamics import Dynamics
from copmht.engine.likelihoods import emphasis
from copmht.engine.matrices import Blocks, Floats, Ints, dense, scale_rows, squared_norms, unit_rows
from copmht.engine.memory import Memory
from copmht.engine.synthetic import Cells, Synthetic
from copmht.engine.window import Window


class Profiles(NamedTuple):
    totals: Blocks
    count: Floats


def profiles(
    dynamics: Dynamics,
    window: Window,
    memory: Memory,
    events: Ints,
    domain: int = 0,
    sharing: float = 1,
) -> Profiles:
    """The events' states at the newest step; by default of both domains together."""
    index = np.arange(len(events))
    cells = Cells(index, np.full_like(index, domain), np.full_like(index, len(window.hours) - 1))
    return Profiles(*dynamics.states(Synthetic(window, memory, events), cells, sharing))


def similarity(left: Blocks, right: Blocks) -> Floats:
    """(left, right) the mean cosine over the blocks, as the left side emphasises them."""
    weights = emphasis({name: squared_norms(matrix) for name, matrix in left.items()})
    return sum(  # type: ignore[return-value]
        dense(scale_rows(unit_rows(matrix), weights[name]) @ unit_rows(right[name]).T)
        for name, matrix in left.items()
    )
