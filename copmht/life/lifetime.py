"""When a silent event falls dormant, and when it ends."""

import numpy as np
from numpy.typing import NDArray

from copmht.engine.matrices import Floats, Mask
from copmht.settings import HOUR, Settings

EPSILON = 1e-6  # hours; a deadline at the very end of a step belongs to it
DORMANT_HOURS = 24.0
ENDING_HOURS = (5 * 24.0, 180 * 24.0)
PATIENCE = 4  # an event may be silent for this many times as long as it ran
MAX_EVENTS = 10_000  # past this the longest silent ones end early


def deadlines(events: NDArray[np.void], settings: Settings) -> tuple[Floats, Floats]:
    """The hours at which each event falls dormant and ends, unless it gets a story."""
    window = settings.window_steps * settings.step / HOUR
    patience = np.clip(PATIENCE * (events["last"] - events["first"]), *ENDING_HOURS)
    sleeps = events["last"] + max(DORMANT_HOURS, window)
    ends = np.where(events["given"], np.inf, events["last"] + np.maximum(patience, 2 * window))
    return sleeps, ends


def fates(
    events: NDArray[np.void], stories: Floats, hour: float, settings: Settings
) -> tuple[Mask, Mask]:
    """Which events are dormant by now, and which have ended or lost all their stories."""
    sleeps, ends = deadlines(events, settings)
    ended = (ends <= hour + EPSILON) | ((stories < 0.5) & ~events["given"])
    if len(events) > MAX_EVENTS:
        ended[np.argsort(ends, kind="stable")[: len(events) - MAX_EVENTS]] = True
    return sleeps <= hour + EPSILON, ended
