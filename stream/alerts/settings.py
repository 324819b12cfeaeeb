"""Who gets which alerts. Light to import."""

from dataclasses import dataclass, field

REASONS = ("new", "surge", "corroborated", "watched")


@dataclass(frozen=True)
class Wanted:
    """A subscriber's filters. An empty one lets everything through."""

    watch: str | None = None
    queries: tuple[str, ...] = ()  # alternatives
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True)
class AlertSettings:
    # These addresses hold secrets, so they are never printed.
    webhooks: tuple[str, ...] = field(default=(), repr=False)
    notify: tuple[str, ...] = field(default=(), repr=False)
    web_url: str | None = None  # of the web view, as the receivers reach it
    stall_after: float = 900.0  # seconds; 0 for never
    stale_after: float = 900.0  # seconds of waiting, after which an alert goes into a digest
