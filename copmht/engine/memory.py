"""What the steps that left the window have left behind: each event's prior."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from copmht.engine.matrices import Blocks, Floats, Ints, membership, zero_rows

UNKNOWN = 1e-3  # the count of a state that nothing is known about
TIME_SCALES = np.array([1.0, 24.0, 336.0])  # hours over which an event's share is remembered


@dataclass
class Memory:
    """A state is kept as a total and a count: mean = total / count, variance = R / count.

    In this form evidence adds up, whether it is a story, a domain or another event.
    """

    hour: float
    count: Floats  # (M, 2)
    totals: Blocks  # row 2 m + domain
    mass: Floats  # (M, 2, time scales) the event's stories, fading
    seen: Floats  # (2, time scales) all stories, fading

    @classmethod
    def blank(cls, hour: float, events: int, like: Blocks) -> Self:
        return cls(
            hour,
            np.full((events, 2), UNKNOWN),
            like.map(lambda matrix: zero_rows(2 * events, matrix)),
            np.zeros((events, 2, len(TIME_SCALES))),
            np.zeros((2, len(TIME_SCALES))),
        )

    def __len__(self) -> int:
        return len(self.count)

    def regroup(self, target: Ints, events: int) -> "Memory":
        """Add each event m to the new event `target[m]`, or drop it if that is negative."""
        members = membership(target, events)
        rows = membership((2 * target[:, None] + np.arange(2)).ravel(), 2 * events)
        mass = members @ self.mass.reshape(len(self), 2 * len(TIME_SCALES))
        return Memory(
            self.hour,
            np.maximum(members @ self.count, UNKNOWN),
            self.totals.map(lambda totals: rows @ totals),
            mass.reshape(-1, 2, len(TIME_SCALES)),
            self.seen,
        )
