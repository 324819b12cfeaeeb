"""The parts that EM is run with. `copmht.models` has the two sets in use."""

from dataclasses import dataclass

import numpy as np

from copmht.engine.dynamics import Dynamics
from copmht.engine.likelihoods import Likelihood
from copmht.engine.priors import Priors


@dataclass(frozen=True)
class Model:
    likelihood: Likelihood
    dynamics: Dynamics
    priors: Priors
    coupling: float  # lambda
    exchange: bool  # couple by the paper's rule alone, or else by products and shared states
    clutter: bool
    margin: float = np.inf  # log odds beyond which a candidate is dropped or a story settled
    damping: float = 0.0  # the part of a story's move that is taken back when it turns round

    @property
    def exhaustive(self) -> bool:
        """Whether every event is a candidate of every story."""
        return self.margin == np.inf

    @property
    def sharing(self) -> float:
        return 0.0 if self.exchange else self.coupling
