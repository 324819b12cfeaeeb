"""When an event is worth interrupting someone for."""

from math import exp
from typing import Literal

from msgspec import Struct

from copmht.records import Story
from copmht.settings import HOUR

Reason = Literal["new", "surge", "corroborated", "watched"]

NEW_EVIDENCE = 3  # outlets
POST = 0.5  # of an outlet, for a post of the last day or so
# An event that is nearly part of a known one needs more: this much for each unit of log odds.
FACET_ODDS, FACET_EVIDENCE = -3.5, 3
CONFIRMING_WITNESSES = 2
SURGE_WITNESSES = 10  # in about an hour
SURGE_FACTOR = 4  # over the rate of the day before
DEVELOPMENT_WITNESSES = 3
COOLDOWN = {"surge": 6 * HOUR, "watched": HOUR}
SOURCE_REST = 6 * HOUR  # after which a source may speak for an event again
RECENT, USUAL = HOUR, 24 * HOUR  # time constants of the two rates
NEVER = -1e18


class Evidence(Struct):
    """An event's independent witnesses: no copies, and each source once."""

    witnesses: list[int]  # in each domain
    recent: list[float]  # in each domain, fading
    usual: float = 0.0
    posts: float = 0.0  # social witnesses, fading like `usual`
    began: float = -NEVER
    time: float = NEVER  # of the latest witness
    sources: dict[str, float] = {}

    def add(self, story: Story) -> bool:
        """Returns whether the story counted."""
        if story.source is not None:
            if story.time - self.sources.get(story.source, NEVER) < SOURCE_REST:
                return False
            self.sources[story.source] = story.time
        domain = story.domain == "social"
        self._fade_to(story.time)
        self.began = min(self.began, story.time)
        self.witnesses[domain] += 1
        self.recent[domain] += exp((story.time - self.time) / RECENT)
        self.usual += (weight := exp((story.time - self.time) / USUAL))
        self.posts += weight * domain
        return True

    def absorb(self, other: "Evidence") -> None:
        self._fade_to(other.time)
        other._fade_to(self.time)
        for domain in (0, 1):
            self.witnesses[domain] += other.witnesses[domain]
            self.recent[domain] += other.recent[domain]
        self.usual += other.usual
        self.posts += other.posts
        self.began = min(self.began, other.began)
        self.sources = other.sources | self.sources

    def forget_rested_sources(self) -> None:
        if self.sources:
            self.sources = {s: t for s, t in self.sources.items() if self.time - t < SOURCE_REST}

    def rate(self, domain: int, now: float) -> float:
        """Witnesses an hour."""
        return self.recent[domain] * exp(min(0, self.time - now) / RECENT) * HOUR / RECENT

    def surge(self) -> float:
        """The recent rate over the rate before it."""
        age = max(self.time - self.began, RECENT)
        earlier = max(self.usual - sum(self.recent), 1) / (USUAL * (1 - exp(-age / USUAL)))
        return sum(self.recent) / RECENT / earlier

    def _fade_to(self, time: float) -> None:
        if time > self.time:
            fade = exp((self.time - time) / RECENT)
            self.recent = [self.recent[0] * fade, self.recent[1] * fade]
            fade = exp((self.time - time) / USUAL)
            self.usual, self.posts = self.usual * fade, self.posts * fade
            self.time = time


class AlertHistory(Struct):
    """What has been said about an event, so that it is not said twice."""

    count: int = 0
    announced: bool = False
    corroborated: bool = False
    last: float = NEVER
    watched_at: float = NEVER
    watched_witnesses: int = 0
    watched_keywords: list[str] = []

    def absorb(self, other: "AlertHistory") -> None:
        self.announced |= other.announced
        self.corroborated |= other.corroborated
        self.last = max(self.last, other.last)
        self.watched_at = max(self.watched_at, other.watched_at)
        self.watched_witnesses += other.watched_witnesses

    def due(
        self, evidence: Evidence, resemblance: float, now: float, sensitivity: float
    ) -> Reason | None:
        """The alert that new witnesses call for, if any. It is then on record as given."""
        confirmed = min(evidence.witnesses) >= CONFIRMING_WITNESSES / sensitivity
        reason: Reason
        if not self.announced:
            needed = NEW_EVIDENCE + FACET_EVIDENCE * max(min(resemblance, 0) - FACET_ODDS, 0)
            if evidence.witnesses[0] + POST * evidence.posts < needed / sensitivity:
                return None
            reason = "new"
        elif confirmed and not self.corroborated:
            reason = "corroborated"
        elif (
            now - self.last >= COOLDOWN["surge"]
            and sum(evidence.recent) >= SURGE_WITNESSES / sensitivity
            and evidence.surge() >= 1 + (SURGE_FACTOR - 1) / sensitivity
        ):
            reason = "surge"
        else:
            return None
        self.announced, self.last = True, now
        self.corroborated |= confirmed
        return reason

    def development(self, evidence: Evidence, keywords: list[str], now: float) -> bool:
        """Whether a followed event has its first match, or enough news with a fresh keyword."""
        witnesses = sum(evidence.witnesses)
        folded = [word.casefold() for word in keywords]
        if self.watched_at != NEVER and (
            now - self.watched_at < COOLDOWN["watched"]
            or witnesses - self.watched_witnesses < DEVELOPMENT_WITNESSES
            or set(folded) <= set(self.watched_keywords)
        ):
            return False
        self.watched_at, self.watched_witnesses, self.watched_keywords = now, witnesses, folded
        return True
