"""Event time: how far each domain of a watch has come."""

import math

from msgspec import Struct, field

from copmht.records import DOMAINS, Domain

WITNESSES = 3  # stories in a row that it takes to believe a jump


class Clock(Struct):
    latest: dict[Domain, float] = field(default_factory=lambda: dict.fromkeys(DOMAINS, -math.inf))
    unconfirmed: dict[Domain, list[float]] = field(default_factory=lambda: {d: [] for d in DOMAINS})
    newest_believed: float = -math.inf  # of stories, not watermarks
    newest: float = -math.inf  # of stories, believed or not

    @property
    def time(self) -> float:
        """What both domains have passed."""
        return min(self.latest.values())

    def behind(self) -> Domain:
        return "news" if self.latest["news"] <= self.latest["social"] else "social"

    def see_story(self, domain: Domain, time: float, jump: float) -> None:
        """A story more than `jump` ahead moves the clock only once others agree with it."""
        self.newest = max(self.newest, time)
        ahead = self.unconfirmed[domain]
        if time <= self.latest[domain] + jump:
            ahead.clear()
            self._believe(domain, time)
            return
        ahead.append(time)
        if len(ahead) == WITNESSES:
            ahead.sort()
            self._believe(domain, ahead.pop(0))
            while ahead and ahead[0] <= self.latest[domain] + jump:
                self._believe(domain, ahead.pop(0))

    def see_watermark(self, domain: Domain, time: float) -> None:
        self.latest[domain] = max(self.latest[domain], time)
        for passed in [t for t in self.unconfirmed[domain] if t <= time]:
            self.unconfirmed[domain].remove(passed)
            self._believe(domain, passed)

    def see_flush(self) -> None:
        time = max(self.newest, *self.latest.values())
        for domain in DOMAINS:
            self.see_watermark(domain, time)

    def _believe(self, domain: Domain, time: float) -> None:
        self.latest[domain] = max(self.latest[domain], time)
        self.newest_believed = max(self.newest_believed, time)
