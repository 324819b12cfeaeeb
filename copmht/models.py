"""The live default and the paper's model, as two settings of the one engine."""

import math

from copmht.engine.dynamics import RandomWalk
from copmht.engine.likelihoods import Direction, Gaussian, Likelihood
from copmht.engine.model import Model
from copmht.engine.priors import SmoothedPriors, StepPriors
from copmht.settings import Settings

MARGIN = 8.0
DAMPING = 0.5


def model_for(settings: Settings, likelihood: Likelihood | None = None) -> Model:
    walk = RandomWalk(settings.drift)
    if settings.model == "paper":
        likelihood = likelihood or Gaussian(settings.noise)
        return Model(
            likelihood, walk, StepPriors(), settings.coupling, exchange=True, clutter=False
        )
    return Model(
        likelihood or Direction(),
        walk,
        SmoothedPriors(),
        settings.coupling,
        exchange=False,
        clutter=True,
        margin=MARGIN if settings.discover else math.inf,  # given events alone are few
        damping=DAMPING,
    )
