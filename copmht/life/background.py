"""Telling events from background: chatter and loose themes, which absorb stories unpublished."""

import numpy as np

from copmht.engine.matrices import Floats, is_sparse, unit_rows
from copmht.life.profiles import DAILY, Profiles

MIN_COHESION = 0.06
MAX_SHARE = 0.15  # more only says that the stream is thin, or holds nothing else
DOUBT = -1.0  # log odds at which a published event turns out to be background

# A logistic model, fitted to components of labelled streams (docs/method.md).
BIAS, BREADTH, LOG_SHARE, CHATTINESS = 4.9, 10.0, 0.9, -20.0


def event_odds(profiles: Profiles) -> Floats:
    """(M,) the log odds that a component is a real event."""
    totals, cohesion = profiles.words, profiles.cohesion
    # One tag or pet word can tie any stories together. An event's stories share more than that.
    top = totals.largest()[0] / profiles.count if is_sparse(totals) else 0
    breadth = np.sqrt(np.maximum(cohesion - top**2, 0))
    # The first coordinate of a meaning runs from reports to chatter (producers.centre).
    meaning = profiles.totals.get("meaning")
    chattiness = 0 if meaning is None else unit_rows(meaning)[:, 0]
    odds = (
        BIAS
        + BREADTH * breadth
        + LOG_SHARE * np.log(np.minimum(profiles.share[:, DAILY], MAX_SHARE))
        + CHATTINESS * chattiness
    )
    return np.asarray(np.minimum(odds, np.log(cohesion / MIN_COHESION + 1e-9) * 3))
