"""What a user can set about a tracker."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from msgspec import Struct

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
MAX_WINDOW = 500


class Settings(Struct, frozen=True, kw_only=True):
    """
    step: seconds in one step.
    window: T, the number of steps that EM keeps revising; see `window_steps`.
    coupling: lambda, from 0 (two independent trackers) to 1.
    model: "live" scores directions against clutter; "paper" is Gaussian and has no clutter.
    noise: R of the paper's model, the variance of each feature.
    drift: how much a state's variance grows in an hour, as a share of R.
    discover: whether new events are born, beside the given ones.
    sensitivity: above 1 alerts need less evidence, below 1 more.
    tolerance: EM stops when no weight changes by more than this.
    state_vectors: whether `state` results carry the states themselves.
    """

    step: float = 5 * MINUTE
    window: int | None = None
    coupling: float = 1.0
    model: Literal["live", "paper"] = "live"
    noise: float = 0.003
    drift: float = 2e-5
    discover: bool = True
    sensitivity: float = 1.0
    tolerance: float = 0.05
    max_iterations: int = 50
    state_vectors: bool = False

    def __post_init__(self) -> None:
        ranges = {
            "step": (1, 366 * DAY),
            "window": (1, MAX_WINDOW),
            "coupling": (0, 1),
            "noise": (1e-12, 1e12),
            "drift": (0, 1e3),
            "sensitivity": (0.01, 100),
            "tolerance": (0, 1),
            "max_iterations": (1, 1000),
        }
        for name, (low, high) in ranges.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise ValueError(f"{name} must be between {low:g} and {high:g}, not {value:g}")
        if self.model == "paper" and self.discover:
            raise ValueError("the paper's model has no clutter, so it cannot discover events")

    @property
    def window_steps(self) -> int:
        """T. Unless it is set, about two hours: no fewer than 6 steps and no more than 24.

        >>> Settings().window_steps, Settings(step=HOUR).window_steps
        (24, 6)
        """
        return self.window or min(max(round(2 * HOUR / self.step), 6), 24)

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """CO-PMHT as published: given events only, a Gaussian likelihood, exchanged weights."""
        preset = {"model": "paper", "discover": False, "tolerance": 0.01, "max_iterations": 20}
        values: dict[str, Any] = preset | changes
        return cls(**values)


def step_for(times: Iterable[float]) -> float:
    """A step for a replay: the shortest round one in which a typical story has 60 others.

    >>> step_for(range(0, 86400, 50)) / 60
    60.0
    """
    ordered = sorted(times)
    company = min(60, len(ordered) // 4)
    spans = sorted(b - a for a, b in zip(ordered, ordered[company:], strict=False))
    typical = spans[len(spans) // 2] if spans else 0
    steps = (HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR)
    return next((step for step in steps if step >= typical), DAY)
