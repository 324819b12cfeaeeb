"""Each event at the newest step, both domains together, for decisions outside EM."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from copmht.engine.matrices import Blocks, Floats, Ints, Matrix, squared_norms
from copmht.engine.model import Model
from copmht.engine.priors import recent
from copmht.engine.synthetic import Synthetic
from copmht.life.population import Population, key_block, names

HOURLY, DAILY, FORTNIGHTLY = range(3)  # the memory's time scales


@dataclass
class Profiles:
    totals: Blocks
    count: Floats  # (M,) the stories that the state is worth
    energy: Floats  # (M,) their mean squared length in the key block
    mass: Floats  # (M, time scales) recent stories
    share: Floats  # (M, time scales) of the stream
    home: Ints  # (M,) the domain with most of its stories

    @classmethod
    def of(cls, model: Model, population: Population) -> Self:
        window, memory = population.window, population.memory
        synthetic = Synthetic(window, memory, np.arange(len(memory)))
        home = (memory.count + synthetic.counts.sum(axis=2)).argmax(axis=1)
        cells = synthetic.newest(home[:, None])
        totals, count = model.dynamics.states(synthetic, cells, float(model.sharing > 0))
        mass, seen = recent(synthetic, cells, model.sharing)
        return cls(totals, count, population.energy(), mass, (mass + 0.3) / seen, home)

    @cached_property
    def names(self) -> Matrix:
        return names(self.totals)

    @property
    def words(self) -> Matrix:
        """Totals in the key block: words, unless the stream has none."""
        return self.totals[key_block(self.totals)]

    @property
    def cohesion(self) -> Floats:
        """(M,) the mean dot product of the words of two different stories of the event."""
        squares = squared_norms(self.words), self.count * self.energy
        return np.clip(mean_product(*squares, self.count), 0, 1)


def mean_product(square_of_sum: Floats, sum_of_squares: Floats, count: Floats) -> Floats:
    """The mean dot product of two different vectors of a group."""
    return np.asarray((square_of_sum - sum_of_squares) / np.maximum(count * (count - 1), 1))
